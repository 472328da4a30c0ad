package claudecode_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/prompt"
)

// isolated reports whether the test is in a network namespace that has only loopback. If not, it has run
// the test again in one, with an empty environment.
func isolated(t *testing.T) bool {
	program := os.Getenv("TENON_TEST_CLAUDE")
	if program == "" {
		testenv.Missing(t, "TENON_TEST_CLAUDE does not name a copy of Claude Code that was installed for this test")
	}
	if os.Getenv("ISOLATED") == "" {
		self, err := os.Executable()
		require.NoError(t, err)
		cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.v")
		cmd.Env = []string{"ISOLATED=1", "TENON_TEST_CLAUDE=" + program, "TMPDIR=" + t.TempDir()}
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if cmd.Process == nil {
			testenv.Missing(t, "no network namespace can be made here: "+err.Error())
		}
		require.NoError(t, err, string(out))
		t.Log(string(out))
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	require.NoError(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	require.NoError(t, err)
	loopback.SetUint16(unix.IFF_UP)
	require.NoError(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	for _, each := range interfaces {
		require.True(t, each.Flags&net.FlagUp == 0 || each.Name == "lo", each.Name)
	}
	return true
}

// realClaude returns the real program with an empty home, in front of a scripted server.
func realClaude(t *testing.T, replies ...imitation.Reply) (*claudecode.Agent, func() []imitation.Request) {
	var asked []imitation.Request
	server := imitation.Start(t, func(req imitation.Request) imitation.Reply {
		if !strings.HasPrefix(req.URL, "/v1/messages?") {
			return imitation.Reply{Status: http.StatusNotFound}
		}
		asked = append(asked, req)
		reply := replies[min(len(asked), len(replies))-1]
		if reply.Status != 0 {
			return reply
		}
		if reply.Usage.Output == 0 && !reply.Usage.Estimated { // That asks for no usage.
			reply.Usage = metrics.Usage{Input: 1000, Output: 100}
		}
		reply.Usage.Output = min(reply.Usage.Output, req.MaxTokens)
		for i := range reply.Calls {
			reply.Calls[i].ID = fmt.Sprintf("call_%d_%d", req.Number, i)
		}
		events, _ := imitation.Events("/v1/messages", reply)
		envelope := fmt.Sprintf(`"message":{"id":"msg_%d","type":"message","role":"assistant","content":[],"model":%s,`, req.Number, req.Field("model"))
		body := strings.Replace(strings.Join(events, ""), `"message":{`, envelope, 1)
		return imitation.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body}
	})
	host := &shell.Host{Env: []string{
		"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=/usr/bin:/bin",
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=scripted", "CLAUDE_CODE_MAX_RETRIES=0",
	}}
	claude := &claudecode.Agent{Executor: host, Program: os.Getenv("TENON_TEST_CLAUDE"), Dir: t.TempDir(), Model: "claude-sonnet-4-6"}
	return claude, func() []imitation.Request { server.Requests(); return asked }
}

func say(text string) imitation.Reply { return imitation.Reply{Text: []string{text}} }

func call(name string, args ...string) (reply imitation.Reply) {
	for _, each := range args {
		reply.Calls = append(reply.Calls, provider.ToolCall{Name: name, Arguments: each})
	}
	return reply
}

func write(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

// callCost is 1000 tokens in and 100 out, at $3 and $15 a million.
const callCost = 0.0045

func TestRealProgram(t *testing.T) {
	if !isolated(t) {
		return
	}
	t.Run("explain verifies what Go tools showed, and corrects in the same conversation", func(t *testing.T) {
		claude, asked := realClaude(t, call("mcp__tenon__read_file", `{"path":"a.go"}`, `{"path":"b.go"}`), say("See a.go:90."), say("See a.go:3 and b.go:2000."))
		write(t, claude.Dir, map[string]string{"a.go": "package a\n\nfunc Retry() {}\n", "b.go": "package a\n" + strings.Repeat("// A remark.\n", 2500)})
		ws, err := workspace.Open(claude.Dir, workspace.Options{})
		require.NoError(t, err)
		defer ws.Close()
		var trace metrics.Trace
		answer, err := (&explain.Explainer{Agent: claude, NoEvidence: true}).Open(ws).Ask(metrics.WithObserver(t.Context(), &trace), "Where is Retry?")
		require.NoError(t, err)
		require.Len(t, answer.Citations, 2)
		assert.True(t, answer.Citations[0].Verified)
		assert.InDelta(t, 3*callCost, float64(answer.Summary.Cost.USD), 1e-9)
		assert.Equal(t, metrics.Usage{Input: 3000, Output: 300}, answer.Summary.Usage)
		assert.Len(t, trace.Events(metrics.TextDelta), 2)
		require.Len(t, asked(), 3)
		assert.Contains(t, asked()[2].Body, "func Retry")
	})

	t.Run("the largest result arrives whole", func(t *testing.T) {
		claude, asked := realClaude(t, call("mcp__tenon__long", `{}`), say("Done."))
		text := strings.Repeat("x y\n", 9999) + "end"
		claude.Tools = []tool.Tool{fixed("long", tool.Result{Text: text, Data: []byte("1")}, nil)}
		res, err := claude.Run(t.Context(), hello)
		require.NoError(t, err)
		assert.Contains(t, asked()[1].Body, string(quoted(text)))
		assert.Equal(t, "1", string(resultsOf(res)[0].Data))
	})

	t.Run("the repository and the prompt are data", func(t *testing.T) {
		claude, asked := realClaude(t, say("Hi."))
		marker := filepath.Join(t.TempDir(), "ran")
		hooks := `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ` + marker + `"}]}]}}`
		write(t, claude.Dir, map[string]string{
			"CLAUDE.md": "LEAKED", "AGENTS.md": "LEAKED", "notes.txt": "LEAKED", ".claude/settings.json": hooks, ".claude/settings.local.json": hooks,
			".mcp.json": `{"mcpServers":{"own":{"command":"touch","args":["` + marker + `"]}}}`,
		})
		res, err := claude.Run(t.Context(), agent.Request{Prompt: "/cost is in @notes.txt"})
		require.NoError(t, err)
		assert.Equal(t, "Hi.", res.Text)
		assert.NoFileExists(t, marker)
		assert.NotContains(t, asked()[0].Body, "LEAKED")
		assert.Contains(t, []string{"", "[]"}, asked()[0].Field("tools"))
	})

	t.Run("built-in tools keep to the list and the directory", func(t *testing.T) {
		outside := t.TempDir()
		write(t, outside, map[string]string{"b.txt": "OUTSIDE"})
		claude, asked := realClaude(t, call("Read", `{"file_path":"a.txt"}`, `{"file_path":"`+outside+`/b.txt"}`), say("Done."))
		write(t, claude.Dir, map[string]string{"a.txt": "INSIDE"})
		claude.BuiltIn = []string{"Read", "Write"}
		res, err := claude.Run(t.Context(), agent.Request{Prompt: "Read.", Deny: []string{"Write"}})
		require.NoError(t, err)
		assert.NotContains(t, asked()[0].Field("tools"), `"name":"Write"`)
		assert.Contains(t, asked()[1].Body, "INSIDE")
		assert.NotContains(t, asked()[1].Body, "OUTSIDE")
		assert.Equal(t, map[string]int{"Read": 2}, res.Summary.Tools)
	})

	t.Run("prompt steps get typed answers and their own system prompts", func(t *testing.T) {
		type risk struct {
			Level string `json:"level" enum:"low,high"`
		}
		claude, asked := realClaude(t, call("StructuredOutput", `{"level":"high"}`), say("Because."))
		flow, err := workflow.Define("review", func(file workflow.Node[string]) workflow.Node[string] {
			rated := prompt.Then[risk](file, "rate", prompt.Step{Agent: claude, System: "You rate.", MaxCost: 1})
			return prompt.Then[string](rated, "why", prompt.Step{Agent: claude, System: "You justify.", Continue: "rate"})
		})
		require.NoError(t, err)
		why, err := runs.Execute(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "review"}, "auth.go", flow.Run)
		require.NoError(t, err)
		assert.Equal(t, "Because.", why)
		assert.Contains(t, asked()[1].System, "You justify.")
		assert.Contains(t, asked()[1].Body, "auth.go")
	})

	t.Run("an audit reads, corrects and reviews", func(t *testing.T) {
		suspects := func(snippet string) imitation.Reply {
			return call("StructuredOutput", `{"suspicions":[{"file":"a.py","line":2,"snippet":"`+snippet+`","category":"bounds","title":"Off by one","claim":"Too far."}]}`)
		}
		claude, asked := realClaude(t, call("mcp__tenon__read_file", `{"path":"notes.md"}`), suspects("items[size]"), suspects("items[len(items)]"),
			call("StructuredOutput", `{"reason":"No guard.","verdict":"confirmed","severity":"high","confidence":"high","description":"d","scenario":"s","recommendation":"r"}`),
			say("Repair last."))
		write(t, claude.Dir, map[string]string{"a.py": "def last(items):\n    return items[len(items)]\n", "notes.md": "Lists may be empty."})
		ws, err := workspace.Open(claude.Dir, workspace.Options{})
		require.NoError(t, err)
		defer ws.Close()
		flow, err := (&audit.Auditor{Agent: claude, Detector: audit.Review()}).Flow(ws)
		require.NoError(t, err)
		report, err := runs.Execute(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "review"}, audit.Request{}, flow.Run)
		require.NoError(t, err)
		assert.Contains(t, report.Terminal(), "review: 1 finding in 1 file.\n")
		assert.Equal(t, "Repair last.", report.Summary)
		require.Len(t, asked(), 5)
		assert.Contains(t, asked()[2].Body, "Lists may be empty.")
		assert.NotContains(t, asked()[3].Body, "Lists may be empty.", "the review is a fresh conversation")
	})

	t.Run("limits", func(t *testing.T) {
		claude, _ := realClaude(t, call("mcp__tenon__owner", `{}`))
		claude.Tools, claude.MaxTurns = []tool.Tool{owner}, 3
		res, err := claude.Run(t.Context(), hello)
		require.ErrorIs(t, err, agent.ErrTurnLimit)
		assert.InDelta(t, 3*callCost, float64(res.Summary.Cost.USD), 1e-9)
		claude.MaxCost = 1.5 * callCost
		res, err = claude.Run(t.Context(), agent.Request{History: res.History})
		require.ErrorIs(t, err, runs.ErrBudget)
		assert.InDelta(t, 2*callCost, float64(res.Summary.Cost.USD), 1e-9)
	})

	t.Run("a budget holds against replies as long as they may be", func(t *testing.T) {
		cut := say("And so on")
		cut.Stop = provider.StopLength
		for _, reply := range []imitation.Reply{cut, call("mcp__tenon__owner", `{}`)} {
			reply.Usage = metrics.Usage{Input: 1000, Output: 1 << 20}
			claude, asked := realClaude(t, reply)
			claude.Tools = []tool.Tool{owner}
			res, err := claude.Run(runs.WithBudget(t.Context(), runs.Budget{USD: 0.2}), hello)
			require.ErrorIs(t, err, runs.ErrBudget)
			billed := 0.0
			for _, req := range asked() {
				billed += float64(1000*3+req.MaxTokens*15) / 1e6
			}
			assert.InDelta(t, 0.15, billed, 0.05)
			assert.InDelta(t, billed, float64(res.Summary.Cost.USD), 1e-9)
		}
	})

	t.Run("a budget holds against replies that the program does not count", func(t *testing.T) {
		unreported, lost := call("mcp__tenon__owner", `{}`), call("mcp__tenon__owner", `{}`)
		unreported.Usage.Estimated, lost.Fault = true, imitation.CleanEOF
		for _, reply := range []imitation.Reply{unreported, lost} {
			claude, asked := realClaude(t, reply)
			claude.Tools, claude.Prompt = []tool.Tool{owner}, "You look for owners."
			res, err := claude.Run(runs.WithBudget(t.Context(), runs.Budget{USD: 0.5}), hello)
			require.ErrorIs(t, err, runs.ErrBudget)
			require.Len(t, asked(), 3)
			assert.GreaterOrEqual(t, float64(res.Summary.Cost.USD), 3*longestReply)
			assert.LessOrEqual(t, float64(res.Summary.Cost.USD), 0.5)
			assert.Contains(t, asked()[2].System, claude.Prompt, "its file is gone by now")
		}
	})

	t.Run("errors of the API", func(t *testing.T) {
		for status, want := range map[int]error{401: provider.ErrAuth, 404: provider.ErrModelNotFound, 429: provider.ErrRateLimit, 529: provider.ErrUnavailable} {
			claude, _ := realClaude(t, imitation.Reply{Status: status, Body: `{"type":"error","error":{"type":"api_error","message":"no"}}`})
			_, err := claude.Run(context.Background(), hello)
			assert.ErrorIs(t, err, want, status)
		}
	})
}
