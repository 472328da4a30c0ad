package agent_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/media/mediatest"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func sourceText(n, size int) string {
	line := fmt.Sprintf("\tif err := step%05d(ctx, \"name\"); err != nil { return nil, err }\n", n)
	return strings.Repeat(line, size/len(line)+1)[:size]
}

func bytesIn(t testing.TB, dir string) (size int64) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestARunStoresAHistoryAndAFileOnce(t *testing.T) {
	store, picture := runs.NewFileStore(t.TempDir()), mediatest.PNG(300, 300)
	req := agent.Request{Prompt: "And this?", Files: []provider.File{{MediaType: "image/png", Data: picture}}}
	for n := range 100 {
		role := []provider.Role{provider.RoleUser, provider.RoleAssistant}[n%2]
		req.History = append(req.History, provider.Message{Role: role, Parts: []provider.Part{{Text: sourceText(n, 1000)}}})
	}
	loop := &agent.Loop{Prompt: "Look.", Provider: roomy{providertest.Always(providertest.Say("A picture."))}}
	manager, opts := &runs.Manager{Store: store}, runs.Options{Name: "chat", ID: "r"}
	fresh, err := runs.Execute(t.Context(), manager, opts, req, loop.Run)
	require.NoError(t, err)
	assert.Less(t, bytesIn(t, store.Dir("r")), int64(150_000+4*len(picture)))

	journal, err := store.Read(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(journal), base64.StdEncoding.EncodeToString(picture)))
	recalled, err := runs.Execute(t.Context(), manager, opts, req, loop.Run)
	require.NoError(t, err)
	assert.Equal(t, fresh, recalled)
	response, err := store.ReadFile(t.Context(), "r", "response.md")
	require.NoError(t, err)
	assert.Contains(t, string(response), `"text": "A picture."`)
}

func TestARunStoresTheArgumentsOfACallOnce(t *testing.T) {
	type args struct{ Path, Text string }
	want, written := args{"a.go", "é<\\\"" + sourceText(1, 100_000)}, []args{}
	write := tool.New(tool.Spec{Name: "write", Description: "Writes."}, func(_ context.Context, in args) (string, error) {
		written = append(written, in)
		return "done", nil
	})
	arguments, err := json.MarshalIndent(want, "", "\t")
	require.NoError(t, err)
	loop := loopOf(roomy{providertest.ByTurn(providertest.Call("write", string(arguments)), providertest.Say("Done."))}, write)
	loop.Middleware = []agent.Middleware{middleware.Approval("write")}
	manager, opts := memoryRuns(), runs.Options{Name: "job", ID: "r"}
	_, err = runs.Execute(t.Context(), manager, opts, agent.Request{Prompt: "Go."}, loop.Run)
	require.ErrorIs(t, err, runs.ErrPaused)
	run, err := manager.Load(t.Context(), "r")
	require.NoError(t, err)
	assert.JSONEq(t, string(arguments), string(run.Pauses[0].Tool.Arguments))
	require.NoError(t, manager.Answer(t.Context(), "r", run.Pauses[0].ID, runs.Decision{Approved: true}))
	_, err = runs.Resume(t.Context(), manager, opts, loop.Run)
	require.NoError(t, err)

	journal, err := manager.Store.Read(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, strings.Count(want.Text, "step00001"), bytes.Count(journal, []byte("step00001")))
	_, err = runs.Replay(t.Context(), journal, loop.Run)
	require.NoError(t, err)
	assert.Equal(t, []args{want}, written)
}

// roomy is a model that sees pictures, and whose window never fills.
type roomy struct{ provider.Provider }

func (r roomy) Info() provider.Info {
	info := r.Provider.Info()
	info.ContextWindow, info.Images = 1<<30, true
	return info
}

// forgetful does not keep its requests, as a scripted model does.
type forgetful struct {
	roomy
	reply providertest.Reply
}

func (f forgetful) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return f.reply(ctx, req)
}

// largeRun is an agent's run that is nearly all results of one tool.
type largeRun struct {
	turns, perTurn int
	result         func(n int) tool.Result
}

func largeText(results int) largeRun {
	return largeRun{results / 16, 16, func(n int) tool.Result { return tool.Result{Text: sourceText(n, 16<<10)} }}
}

// largeJSON has results that are many small objects, as a typed tool returns them.
func largeJSON(results int) largeRun {
	return largeRun{results / 16, 16, func(n int) tool.Result {
		text := []byte(`{"rows":[`)
		for row := 0; len(text) < 16<<10; row++ {
			text = fmt.Appendf(text, `{"path":"pkg%d/file%d.go","text":"%s"},`, n, row, strings.Repeat("some text ", 7))
		}
		return tool.Result{Text: string(text) + "{}]}"}
	}}
}

func largePictures(count, side int) largeRun {
	return largeRun{count, 1, func(n int) tool.Result {
		noise, data := image.NewGray(image.Rect(0, 0, side, side)), bytes.NewBuffer(make([]byte, 0, side*(side+8)))
		_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(noise.Pix)
		_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(data, noise)
		return tool.Result{Files: []tool.File{{MediaType: "image/png", Data: data.Bytes()}}}
	}}
}

// loop calls atLastTurn before the model gives its answer.
func (r largeRun) loop(atLastTurn func()) *agent.Loop {
	type args struct{ N int }
	read := tool.New(tool.Spec{Name: "read", Description: "Reads.", ReadOnly: true},
		func(_ context.Context, in args) (tool.Result, error) { return r.result(in.N), nil })
	model := forgetful{roomy{providertest.Script()}, func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		turn := len(req.Messages) / 2
		if turn == r.turns {
			atLastTurn()
			return providertest.Say("Done.")(ctx, req)
		}
		var calls []provider.ToolCall
		for n := turn * r.perTurn; len(calls) < r.perTurn; n++ {
			calls = append(calls, provider.ToolCall{ID: fmt.Sprint("c", n), Name: "read", Arguments: fmt.Sprintf(`{"N":%d}`, n)})
		}
		return providertest.Calls(calls...)(ctx, req)
	}}
	return &agent.Loop{Prompt: "Read.", Provider: model, Tools: []tool.Tool{read}, MaxTurns: r.turns + 2}
}

func contentOf(messages []provider.Message) (size float64) {
	for _, message := range messages {
		for _, result := range message.Results() {
			size += float64(len(result.Text))
			for _, file := range result.Files {
				size += float64(len(file.Data))
			}
		}
	}
	return size
}

// stages finishes, loads and resumes the run, each inside a call of measure. It returns the size of the tool's
// results, and that of the run on disk.
func (r largeRun) stages(t testing.TB, measure func(stage string, work func()), atLastTurn func()) (content, disk float64) {
	store, opts := runs.NewFileStore(t.TempDir()), runs.Options{Name: "large", ID: "r"}
	manager := &runs.Manager{Store: store}
	measure("finish", func() {
		loop := r.loop(func() {
			require.NoError(t, os.Mkdir(store.Dir("killed"), 0o700))
			copyFile(t, filepath.Join(store.Dir("r"), "journal.jsonl"), filepath.Join(store.Dir("killed"), "journal.jsonl"))
			atLastTurn()
		})
		res, err := runs.Execute(t.Context(), manager, opts, agent.Request{Prompt: "Go."}, loop.Run)
		require.NoError(t, err)
		content = contentOf(res.Messages)
	})
	measure("load", func() {
		run, err := manager.Load(t.Context(), "r")
		require.NoError(t, err)
		require.Greater(t, float64(len(run.Output)), content)
	})
	for _, resume := range [][2]string{{"resume", "killed"}, {"recall", "r"}} {
		measure(resume[0], func() {
			res, err := runs.Resume(t.Context(), manager, runs.Options{ID: resume[1]}, r.loop(atLastTurn).Run)
			require.NoError(t, err)
			require.Equal(t, content, contentOf(res.Messages))
		})
	}
	return content, float64(bytesIn(t, store.Dir("r")))
}

func copyFile(t testing.TB, from, to string) {
	source, err := os.Open(from)
	require.NoError(t, err)
	target, err := os.Create(to)
	require.NoError(t, err)
	_, err = io.Copy(target, source)
	require.NoError(t, errors.Join(err, source.Close(), target.Close()))
}

// heap returns the bytes that are in use, and all that were ever allocated.
func heap() (live, allocated float64) {
	runtime.GC()
	runtime.GC() // A sync.Pool takes two.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc), float64(stats.TotalAlloc)
}

// Go lets the heap grow to twice what is live, so a peak of 6 times the content allows 3 times at the last turn.
// The other bounds count all that is allocated after that turn, or in a stage that has none.
func TestALargeRunIsHeldAFewTimesAtMost(t *testing.T) {
	if testing.Short() {
		t.Skip("it counts allocations, to which the race detector adds")
	}
	for name, run := range map[string]largeRun{"text": largeText(256), "JSON": largeJSON(256), "pictures": largePictures(16, 500)} {
		t.Run(name, func(t *testing.T) {
			var held, before, since float64
			allocated := map[string]float64{}
			content, disk := run.stages(t, func(stage string, work func()) {
				before, since = heap()
				work()
				_, total := heap()
				allocated[stage] = total - since
			}, func() {
				var live float64
				live, since = heap()
				held = max(held, live-before)
			})
			require.Greater(t, content, 4e6)
			assert.Less(t, disk/content, 1.5)
			assert.Less(t, held/content, 3.0)
			for stage, most := range map[string]float64{"finish": 2, "resume": 2, "load": 6, "recall": 6} {
				assert.Less(t, allocated[stage]/content, most, stage)
			}
		})
	}
}

// Run it alone, since it reports the peaks of the whole process, as multiples of the tool's results.
func BenchmarkLargeRun(b *testing.B) {
	b.Run("text", func(b *testing.B) { benchmarkLarge(b, largeText(4096)) })
	b.Run("pictures", func(b *testing.B) { benchmarkLarge(b, largePictures(20, 1400)) })
}

func benchmarkLarge(b *testing.B, run largeRun) {
	for b.Loop() {
		peaks := map[string]float64{}
		content, disk := run.stages(b, func(stage string, work func()) { peaks[stage] = peakBytes(b, work) }, func() {})
		b.ReportMetric(disk/content, "x-disk")
		for stage, peak := range peaks {
			b.ReportMetric(peak/content, "x-memory-"+stage)
		}
	}
}

// peakBytes is the most that the process had resident during work.
func peakBytes(b *testing.B, work func()) float64 {
	runtime.GC()
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Skip("only Linux can reset the peak: ", err)
	}
	work()
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	kB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kB * 1024
}
