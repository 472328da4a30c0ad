package servicetest_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func descriptors() int {
	entries, _ := os.ReadDir("/proc/self/fd")
	return len(entries)
}

// processesIn counts those that work in dir, orphans included.
func processesIn(dir string) (count int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir) {
			count++
		}
	}
	return count
}

// Each wait here would last for minutes, so to end in context.Canceled is to have been cut short.
func TestCancelKeepsTheWorkAndLeavesNothingBehind(t *testing.T) {
	for during, second := range map[string]imitation.Reply{
		"stream":  {Text: []string{"Half a"}, Fault: imitation.Silence},
		"backoff": {Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3000"}}},
		"shell":   calling("shell", `{"command":"sleep 3000 & touch started; sleep 3000"}`),
		"mcp":     calling("mcp__hang", `{}`),
	} {
		t.Run(during, func(t *testing.T) {
			config := provider.Config{APIKey: "key-of-the-service", Timeout: time.Hour, Retry: provider.RetryPolicy{MaxWait: time.Hour}}
			model, _ := served(t, config, imitation.InOrder(calling("look", `{}`), second))
			dir, manager := t.TempDir(), &runs.Manager{Store: runs.NewFileStore(t.TempDir())}
			ws := open(t, dir, workspace.Options{Executor: shell.HostFromEnv()})
			loop := loopOf(model, saying("look", "finished work"))
			loop.Middleware = []agent.Middleware{middleware.Shell(ws, middleware.ShellOptions{Unconfined: true, Timeout: time.Hour})}
			goroutines, before := goleak.IgnoreCurrent(), descriptors()

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
					if _, err := os.Stat(filepath.Join(dir, "started")); err == nil {
						assert.Positive(t, processesIn(dir))
						cancel()
					}
				}
			}()
			res, err := review(on(on(ctx, metrics.TextDelta, cancel), metrics.Retry, cancel), manager, "a",
				agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
					if during == "mcp" {
						self, _ := os.Executable()
						command := shell.Command{Args: []string{self}, Dir: dir, Env: []string{mcpServerVariable + "=1", "GORACE=atexit_sleep_ms=0"}}
						client, err := mcp.Start(ctx, ws.Host(), command, mcp.Options{CallTimeout: time.Hour})
						require.NoError(t, err)
						defer client.Close()
						req.Tools = client.Tools()
					}
					return loop.Run(ctx, req)
				}))

			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, "finished work", toolResults(res)[0].Text)
			assert.GreaterOrEqual(t, float64(res.Summary.Cost.USD), 0.1)
			run := load(t, manager, "a")
			assert.Equal(t, runs.Interrupted, run.Status)
			assert.Equal(t, res.Summary.Cost, run.Summary.Cost)
			require.NoError(t, ws.Close())
			goleak.VerifyNone(t, goroutines)
			assert.Eventually(t, func() bool { return descriptors() < before && processesIn(dir) == 0 }, 30*time.Second, 10*time.Millisecond,
				"the workspace's own descriptor is gone too")
		})
	}
}
