package claudecode_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv("STAND_IN"); dir != "" {
		os.Exit(act(dir))
	}
	// No test may find a Claude Code that belongs to whoever runs it.
	os.Setenv("PATH", os.DevNull)
	goleak.VerifyTestMain(m)
}

// launch is what the stand-in was started with.
type launch struct {
	Args, Env           []string
	Dir, Prompt, System string
}

func (l launch) flag(name string) string {
	for _, arg := range l.Args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	return ""
}

// act is the stand-in program. It prints the lines of its next script, but obeys "call TOOL ARGS", "hang"
// and "die". Events that a tab joins are printed together.
func act(dir string) int {
	prompt, _ := io.ReadAll(os.Stdin)
	l := launch{Args: os.Args[1:], Env: os.Environ(), Prompt: string(prompt)}
	system, _ := os.ReadFile(l.flag("--system-prompt-file"))
	l.System = string(system)
	l.Dir, _ = os.Getwd()
	earlier, _ := filepath.Glob(filepath.Join(dir, "launch-*"))
	data, _ := json.Marshal(l)
	_ = os.WriteFile(filepath.Join(dir, fmt.Sprint("launch-", len(earlier))), data, 0o600)

	script, _ := os.ReadFile(filepath.Join(dir, fmt.Sprint("script-", len(earlier))))
	for i, line := range strings.Split(string(script), "\n") {
		switch words := strings.SplitN(line, " ", 3); words[0] {
		case "call":
			id := fmt.Sprint("call", len(earlier), "-", i)
			fmt.Println(uses(id, id, "mcp__tenon__"+words[1], words[2]))
			result, err := callOverMCP(l, words[1], words[2])
			if err != nil {
				result.Text = err.Error()
			}
			fmt.Println(returns(id, result.Text, err != nil))
		case "hang":
			time.Sleep(time.Minute)
		case "die":
			fmt.Fprintln(os.Stderr, "out of memory")
			return 3
		default:
			fmt.Println(strings.ReplaceAll(line, "\t", "\n"))
		}
	}
	return 0
}

func callOverMCP(l launch, name, args string) (tool.Result, error) {
	var config struct {
		Servers map[string]struct {
			URL     string
			Headers map[string]string
		} `json:"mcpServers"`
	}
	_ = json.Unmarshal([]byte(os.ExpandEnv(l.flag("--mcp-config"))), &config)
	server := config.Servers["tenon"]
	token := runs.Secret(strings.TrimPrefix(server.Headers["Authorization"], "Bearer "))
	client, err := mcp.Dial(context.Background(), mcp.Endpoint{URL: server.URL, Token: token}, mcp.Options{})
	if err != nil {
		return tool.Result{}, err
	}
	defer client.Close()
	at := slices.IndexFunc(client.Tools(), func(t tool.Tool) bool { return t.Spec().Name == "mcp__"+name })
	if at < 0 {
		return tool.Result{}, fmt.Errorf("no tool %s", name)
	}
	return client.Tools()[at].Call(context.Background(), []byte(args))
}

type standIn struct {
	*claudecode.Agent
	t   *testing.T
	dir string
}

// script is the lines of one launch.
type script []string

func newStandIn(t *testing.T, scripts ...script) standIn {
	dir := t.TempDir()
	for i, lines := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("script-", i)), []byte(strings.Join(lines, "\n")), 0o600))
	}
	self, err := os.Executable()
	require.NoError(t, err)
	host := &shell.Host{Env: []string{"STAND_IN=" + dir, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}}
	return standIn{&claudecode.Agent{Executor: host, Program: self}, t, dir}
}

func (s standIn) launches() (all []launch) {
	files, _ := filepath.Glob(filepath.Join(s.dir, "launch-*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(s.t, err)
		var l launch
		require.NoError(s.t, json.Unmarshal(data, &l))
		all = append(all, l)
	}
	return all
}

func id(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func begins(n int) string {
	return fmt.Sprintf(`{"type":"system","subtype":"init","session_id":%q,"mcp_servers":[{"name":"tenon","status":"connected"}]}`, id(n))
}

const startsReply = `{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":70,"output_tokens":1}}}}`

func endsReply(output int, stop string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":%d}}}`, stop, output)
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text)
	return data
}

func says(text string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":"last","content":[{"type":"text","text":%s}]}}`, quoted(text))
}

func uses(reply, call, name, args string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":%q,"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}}`, reply, call, name, args)
}

func returns(call, text string, failed bool) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"is_error":%t,"content":%s}]}}`, call, failed, quoted(text))
}

// ends is a result that cost $0.25, in a conversation that has cost $9.
func ends(fields string) string {
	return `{"type":"result","total_cost_usd":9,"model_usage_since_last_result":{"big":{"inputTokens":100,"outputTokens":20,"costUSD":0.125},` +
		`"small":{"inputTokens":1,"cacheReadInputTokens":5,"costUSD":0.125}},` + fields + `}`
}

func answers(n int, text string, before ...string) script {
	return slices.Concat(script{begins(n), startsReply}, before, script{says(text), endsReply(20, "end_turn"), ends(fmt.Sprintf(`"subtype":"success","result":%s`, quoted(text)))})
}
