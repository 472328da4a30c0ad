package thread_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/internal/testkit/killtest"
	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
	"github.com/tenon-go/tenon/runs/viewer"
)

// meter is a user's own store. It counts operations, and calls afterWrite once each write has been made.
type meter struct {
	runs.Store
	reads, writes, bytes atomic.Int64
	afterWrite           func(count int64, name string) error
}

func (m *meter) reset() { m.reads.Store(0); m.writes.Store(0); m.bytes.Store(0) }

func (m *meter) Read(ctx context.Context, id string) ([]byte, error) {
	m.reads.Add(1)
	return m.Store.Read(ctx, id)
}

func (m *meter) ReadFile(ctx context.Context, id, name string) ([]byte, error) {
	m.reads.Add(1)
	return m.Store.ReadFile(ctx, id, name)
}

func (m *meter) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	lease, err := m.Store.Acquire(ctx, id)
	if err != nil {
		return nil, err
	}
	return &meteredLease{lease, m, id}, nil
}

type meteredLease struct {
	runs.Lease
	meter *meter
	id    string
}

func (l *meteredLease) wrote(name string, data []byte, err error) error {
	if l.id != "t" && (name == "run.log" || name == "state.json") { // A run writes these on a timer.
		return err
	}
	l.meter.bytes.Add(int64(len(data)))
	if count := l.meter.writes.Add(1); err == nil && l.meter.afterWrite != nil {
		return l.meter.afterWrite(count, name)
	}
	return err
}

func (l *meteredLease) Append(ctx context.Context, record []byte, durable bool) error {
	return l.wrote("", record, l.Lease.Append(ctx, record, durable))
}

func (l *meteredLease) WriteFile(ctx context.Context, name string, data []byte) error {
	return l.wrote(name, data, l.Lease.WriteFile(ctx, name, data))
}

func (l *meteredLease) AppendFile(ctx context.Context, name string, data []byte) error {
	return l.wrote(name, data, l.Lease.AppendFile(ctx, name, data))
}

func TestAHundredMessagesStoreAndCostOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	dir, kilobyte := t.TempDir(), strings.Repeat("some text ", 100)
	store := &meter{Store: runs.NewFileStore(dir)}
	script := providertest.Always(providertest.Say(kilobyte))
	script.Model.ContextWindow = 200_000
	work := map[int][3]int64{}
	for number := 1; number <= 100; number++ {
		store.reset()
		chat := open(store, script)
		chat.Poll = time.Hour // Looking for a stop costs by the second, and not by the message.
		send(t, chat, kilobyte)
		work[number] = [3]int64{store.reads.Load(), store.writes.Load(), store.bytes.Load()}
	}
	require.Len(t, lastRequest(script).Messages, 199)
	assert.Equal(t, work[10][0], work[100][0], "reads")
	assert.Equal(t, work[10][1], work[100][1], "writes")
	assert.InEpsilon(t, work[10][2], work[100][2], 0.03, "bytes written to the thread and to the reply's run")

	const block = 4096
	var blocks int64
	require.NoError(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			blocks += (info.Size() + block - 1) / block
		}
		return err
	}))
	ratio := float64(blocks*block) / float64(200*len(kilobyte))
	assert.Less(t, ratio, 2.0)
	t.Logf("%.2f times the transcript; reads, writes and bytes of message 10: %v, of message 100: %v", ratio, work[10], work[100])
}

func noise(t *testing.T, seed uint64) provider.File {
	gray := image.NewGray(image.Rect(0, 0, 48, 48))
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(gray.Pix)
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, gray))
	file, err := provider.NewFile("a.png", data.Bytes())
	require.NoError(t, err)
	return file
}

// Past the most files that a request may carry, each message rewrites the start of the history.
func TestEarlierFilesAreNotWrittenAgainNorKeptInEachRun(t *testing.T) {
	t.Parallel()
	store := &meter{Store: runs.NewMemoryStore()}
	script := providertest.Always(providertest.Say("A picture."))
	script.Model.Images, script.Model.ContextWindow = true, 10_000_000
	chat := open(store, script)
	chat.KeepRuns = true
	written := map[int]int64{}
	var turn *thread.Turn
	for number := 1; number <= media.MaxFiles+5; number++ {
		store.reset()
		var err error
		turn, err = chat.Send(t.Context(), thread.Message{Text: fmt.Sprint("Look at ", number), Files: []provider.File{noise(t, uint64(number))}}, nil)
		require.NoError(t, err)
		written[number] = store.bytes.Load()
	}
	require.Empty(t, lastRequest(script).Messages[0].Files())
	assert.InEpsilon(t, written[2], written[media.MaxFiles], 0.03)
	assert.InEpsilon(t, written[2], written[turn.Number], 0.15)

	shown := httptest.NewRecorder()
	for call := range 4 {
		viewer.New(chat.Runs, viewer.Options{}).ServeHTTP(shown, httptest.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("/?run=%s&call=%d", turn.Run, call), nil))
	}
	for _, text := range []string{"A picture.", "Sent: user", "Sent: stored messages", fmt.Sprint("Look at ", turn.Number)} {
		assert.Positive(t, strings.Count(shown.Body.String(), text), text)
	}
}

func TestAStoreThatFailsAtAnyWriteLosesAndRepeatsNothing(t *testing.T) {
	for failAt, reached := int64(1), true; reached; failAt++ {
		sound := runs.NewMemoryStore()
		failing := &meter{Store: sound, afterWrite: func(count int64, _ string) error {
			if count >= failAt {
				return errors.New("the disk is gone")
			}
			return nil
		}}
		for _, store := range []runs.Store{failing, sound} {
			for _, text := range []string{"a", "b"} {
				if _, err := open(store, providertest.Always(echo)).Send(t.Context(), thread.Message{ID: text, Text: text}, nil); err != nil {
					require.Same(t, failing, store, "write %d: %v", failAt, err)
					break
				}
			}
		}
		reached = failing.writes.Load() >= failAt
		chat := open(sound, providertest.Always(echo))
		require.Equal(t, []string{"a", "re a", "b", "re b"}, transcript(t, chat), "write %d", failAt)
		_, err := chat.Resume(t.Context(), nil)
		require.NoError(t, err)
		states, err := chat.Runs.List(t.Context())
		require.NoError(t, err)
		require.Len(t, states, 1, "write %d", failAt)
		require.Equal(t, runs.Done, states[0].Status)
	}
}

func TestAnEncryptedThreadSurvivesATornAppend(t *testing.T) {
	dir := t.TempDir()
	files := runs.NewFileStore(dir)
	store, err := runs.Encrypt(files, bytes.Repeat([]byte{7}, 32))
	require.NoError(t, err)
	send(t, open(store, providertest.Always(echo)), "first words")
	tearing := &meter{Store: store, afterWrite: func(_ int64, name string) error {
		if !strings.HasPrefix(name, "results/turns-") {
			return nil
		}
		path := filepath.Join(files.Dir("t"), name)
		info, err := os.Stat(path)
		if err == nil {
			err = os.Truncate(path, info.Size()-20)
		}
		return errors.Join(err, errors.New("the disk is full"))
	}}
	script := providertest.Script(echo, echo)
	_, err = open(tearing, script).Send(t.Context(), thread.Message{Text: "second words"}, nil)
	require.ErrorIs(t, err, runs.ErrStore)
	assert.NotContains(t, string(readAll(t, dir)), "words")

	chat := open(store, script)
	send(t, chat, "third")
	assert.Equal(t, []string{"first words", "re first words", "second words", "re second words", "third", "re third"}, transcript(t, chat))
}

func TestAThreadIsFoundShownAndErasedWithItsTenant(t *testing.T) {
	dir, ctx := t.TempDir(), metrics.WithTenant(t.Context(), "acme")
	chat := approving(runs.NewFileStore(dir), new(atomic.Int32))
	chat.Labels = map[string]string{"user": "ada"}
	for _, text := range []string{"first words", "second words"} {
		_, err := chat.Send(ctx, thread.Message{Text: text}, nil)
		require.NoError(t, err)
	}
	_, err := chat.Send(t.Context(), thread.Message{Text: "mail"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)

	page, err := chat.Runs.Find(ctx, runs.Query{Name: thread.RunName, Tenant: "acme", Labels: chat.Labels, Statuses: []runs.Status{runs.Queued}})
	require.NoError(t, err)
	require.Len(t, page.Runs, 1)

	shown := httptest.NewRecorder() // The viewer reads the files without this package.
	viewer.New(chat.Runs, viewer.Options{}).ServeHTTP(shown, httptest.NewRequestWithContext(ctx, http.MethodGet, "/?run=t", nil))
	assert.Regexp(t, `(?s)re first words.*re second words.*mail`, shown.Body.String())

	turns := filepath.Join(dir, "t", "results", "turns-1.jsonl")
	stored, err := os.ReadFile(turns)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(turns, []byte(strings.ReplaceAll(string(stored), "re first", "re worst")), 0o600))
	shown = httptest.NewRecorder()
	viewer.New(chat.Runs, viewer.Options{}).ServeHTTP(shown, httptest.NewRequestWithContext(ctx, http.MethodGet, "/?run=t", nil))
	assert.NotContains(t, shown.Body.String(), "re worst", "damaged text is shown as good")

	erased, err := chat.Runs.Erase(ctx, "acme")
	require.NoError(t, err)
	assert.Len(t, erased, 2)
	assert.NotContains(t, string(readAll(t, dir)), "words")
}

const (
	senderVariable    = "THREAD_TEST_SENDER"
	messagesPerSender = 6
)

func openStore(t *testing.T, place string) runs.Store {
	if !strings.HasPrefix(place, "postgres://") {
		return runs.NewFileStore(place)
	}
	pool, err := pgxpool.New(t.Context(), place)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	store, err := postgres.Open(t.Context(), pool, postgres.Options{LeaseTTL: 500 * time.Millisecond})
	require.NoError(t, err)
	return store
}

// sendUntilKilled sends all its messages from the first, as a client that has lost its place would.
func sendUntilKilled(t *testing.T, name, killAt, place string) {
	fatal, err := strconv.ParseInt(killAt, 10, 64)
	require.NoError(t, err)
	chat := open(&meter{Store: openStore(t, place), afterWrite: func(count int64, _ string) error {
		if count == fatal {
			return killtest.Now()
		}
		return nil
	}}, providertest.Always(echo))
	chat.Poll = 10 * time.Millisecond
	for i := 0; i < messagesPerSender; {
		text := fmt.Sprint(name, i)
		turn, err := chat.Send(t.Context(), thread.Message{ID: text, Text: text}, nil)
		if errors.Is(err, postgres.ErrLeaseLost) { // A busy machine can outlast so short a lease.
			continue
		}
		require.NoError(t, err)
		require.Equal(t, "re "+text, turn.Text())
		i++
	}
}

func TestTwoProcessesWithKillsLoseAndRepeatNoMessage(t *testing.T) {
	if args := strings.SplitN(os.Getenv(senderVariable), " ", 3); len(args) == 3 {
		sendUntilKilled(t, args[0], args[1], args[2])
		return
	}
	t.Parallel()
	self := "-test.run=^" + t.Name() + "$"
	for kind, makePlace := range map[string]func(*testing.T) string{
		"files":      func(t *testing.T) string { return t.TempDir() },
		"PostgreSQL": func(t *testing.T) string { return pgtest.Start(t).NewDatabase(t) },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			place := makePlace(t)
			chat := open(openStore(t, place), nil)
			var senders sync.WaitGroup
			var kills atomic.Int32
			for name, points := range map[string][]int{"a": {2, 13, 7, 19, 16, 0}, "b": {5, 11, 18, 3, 20, 0}} {
				senders.Go(func() {
					for _, killAt := range points {
						child := exec.CommandContext(t.Context(), os.Args[0], self)
						child.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d %s", senderVariable, name, killAt, place))
						if out, err := child.CombinedOutput(); err != nil {
							assert.Empty(t, string(out), "a process that is killed prints nothing")
							kills.Add(1)
						}
					}
				})
			}
			senders.Wait()
			assert.GreaterOrEqual(t, kills.Load(), int32(8))

			all, next := transcript(t, chat), map[string]int{}
			require.Len(t, all, 2*2*messagesPerSender)
			for i := 0; i < len(all); i += 2 {
				name := all[i][:1]
				want := fmt.Sprint(name, next[name])
				assert.Equal(t, []string{want, "re " + want}, all[i:i+2])
				next[name]++
			}
		})
	}
}

func TestAnExternalAgentsRunHasNoCopyOfTheHistory(t *testing.T) {
	chat := open(runs.NewMemoryStore(), nil)
	chat.KeepRuns = true
	chat.Agent = &agent.External{Backend: "other", TakesHistory: true, Answer: func(_ context.Context, task *agent.Task) (agent.Reply, error) {
		return agent.Reply{Text: fmt.Sprint(len(task.History), " before")}, nil
	}}
	send(t, chat, "the first words")
	turn := send(t, chat, "the second words")
	assert.Equal(t, "2 before", turn.Text())
	journal, err := chat.Runs.Store.Read(t.Context(), turn.Run)
	require.NoError(t, err)
	assert.Contains(t, string(journal), "the second words")
	assert.NotContains(t, string(journal), "the first words")
}
