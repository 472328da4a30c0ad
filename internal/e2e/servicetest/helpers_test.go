package servicetest_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/workspace"
)

const mcpServerVariable = "BE_AN_MCP_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(mcpServerVariable) != "" {
		server := &mcp.Server{Tools: []tool.Tool{toolOf("hang", func(ctx context.Context) (string, error) {
			_ = os.WriteFile("started", nil, 0o600)
			<-ctx.Done()
			return "", ctx.Err()
		})}}
		_ = server.ServeStdio(context.Background(), os.Stdin, os.Stdout)
		return
	}
	goleak.VerifyTestMain(m)
}

func toolOf(name string, fn func(context.Context) (string, error)) tool.Tool {
	return tool.New(tool.Spec{Name: name, Description: "Does it.", ReadOnly: true}, func(ctx context.Context, _ struct{}) (string, error) { return fn(ctx) })
}

func saying(name, text string) tool.Tool {
	return toolOf(name, func(context.Context) (string, error) { return text, nil })
}

func loopOf(p provider.Provider, tools ...tool.Tool) *agent.Loop {
	return &agent.Loop{Name: "reviewer", Prompt: "Review.", Provider: p, Tools: tools}
}

func inMemory() *runs.Manager { return &runs.Manager{Store: runs.NewMemoryStore()} }

// review runs an agent as the run id.
func review(ctx context.Context, m *runs.Manager, id string, a agent.Agent) (*agent.Result, error) {
	return runs.Execute(ctx, m, runs.Options{Name: "review", ID: id}, agent.Request{Prompt: "Go."}, a.Run)
}

func load(t *testing.T, m *runs.Manager, id string) *runs.Run {
	t.Helper()
	run, err := m.Load(t.Context(), id)
	require.NoError(t, err)
	return run
}

// on returns a context that calls fn at each event of a kind.
func on(ctx context.Context, kind metrics.Kind, fn func()) context.Context {
	return metrics.WithObserver(ctx, metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
		if e.Kind == kind {
			fn()
		}
	}))
}

func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func git(t testing.TB, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "git"), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Env = dir, strings.NewReader(stdin), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func repository(t *testing.T, files map[string]string) string {
	dir := folder(t, files)
	git(t, dir, "", "init", "-q")
	git(t, dir, "", "add", "-A")
	git(t, dir, "", "commit", "-qm", "Start")
	return dir
}

func open(t testing.TB, dir string, opts workspace.Options) *workspace.Workspace {
	ws, err := workspace.Open(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.Close() })
	return ws
}

// toolResults returns what the model was told of its calls, in order.
func toolResults(res *agent.Result) (results []provider.ToolResult) {
	for _, message := range res.Messages {
		results = append(results, message.Results()...)
	}
	return results
}
