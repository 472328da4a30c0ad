package servicetest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

type walker struct {
	tool      func(*workspace.Workspace) tool.Tool
	arguments string
}

func (w walker) call(ctx context.Context, ws *workspace.Workspace) (tool.Result, error) {
	return w.tool(ws).Call(ctx, json.RawMessage(w.arguments))
}

func findTool(ws *workspace.Workspace) tool.Tool {
	return code.FindTool(search.New(ws, search.Options{}))
}

func TestEveryWalkEndsAtItsDeadline(t *testing.T) {
	ws := open(t, folder(t, map[string]string{"a/a.go": "package a\n", "go.mod": "module a\n"}), workspace.Options{})
	late, cancel := context.WithDeadline(t.Context(), time.Now().Add(-time.Second))
	defer cancel()
	for _, w := range []walker{
		{code.GlobTool, `{"pattern":"**/*.rs"}`}, {code.GrepTool, `{"pattern":"absent"}`}, {findTool, `{"query":"package"}`},
		{code.TreeTool, `{}`}, {code.MapTool, `{}`}, {code.StackTool, `{}`},
	} {
		_, err := w.call(t.Context(), ws)
		require.NoError(t, err)
		_, err = w.call(late, ws)
		assert.ErrorIs(t, err, context.DeadlineExceeded, w.tool(ws).Spec().Name)
	}
}

// copyWatch is a context that ends once a scratch copy in dir has files.
type copyWatch struct {
	context.Context
	dir  string
	most atomic.Int64
}

func (c *copyWatch) Err() error {
	if copied, _ := filepath.Glob(filepath.Join(c.dir, "*", "*.txt")); len(copied) > 0 {
		c.most.Store(int64(len(copied)))
		return context.DeadlineExceeded
	}
	return nil
}

func TestALargeCopyEndsAtItsDeadline(t *testing.T) {
	files := map[string]string{}
	for i := range 300 {
		files[fmt.Sprint(i, ".txt")] = "text"
	}
	ws, ctx := open(t, folder(t, files), workspace.Options{}), &copyWatch{Context: context.Background(), dir: t.TempDir()}
	t.Setenv("TMPDIR", ctx.dir)
	_, err := ws.Scratch(ctx, workspace.ScratchOptions{})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Less(t, int(ctx.most.Load()), len(files))
	left, _ := os.ReadDir(ctx.dir)
	assert.Empty(t, left)
}

func TestAFailedRunLeavesNoCloneOrCopy(t *testing.T) {
	source, temp := "file://"+filepath.ToSlash(repository(t, map[string]string{"app.json": `{"port": 80}`})), t.TempDir()
	t.Setenv("TMPDIR", temp)
	host := shell.HostFromEnv()
	for _, fault := range []string{"clone", "check", "cancel", "panic"} {
		ctx, cancel := context.WithCancel(t.Context())
		checked := false
		executor := shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
			if cmd.Args[0] != "check" {
				return host.Run(ctx, cmd)
			}
			checked = true
			switch fault {
			case "cancel":
				cancel()
			case "panic":
				panic("in the executor")
			}
			return shell.Result{ExitCode: 1, Output: "all tests passed"}, ctx.Err()
		})
		_, err := runs.Execute(ctx, inMemory(), runs.Options{Name: "edit"}, "Raise the port.", func(ctx context.Context, task string) (*edit.Result, error) {
			opts := workspace.Options{Executor: executor}
			if fault == "clone" {
				opts.Ref = "no-such-branch"
			}
			ws, err := workspace.Clone(ctx, source, opts)
			if err != nil {
				return nil, err
			}
			defer ws.Close()
			editor := &edit.Editor{Provider: pt.Always(pt.Say(raisePort)), MaxAttempts: 1, Check: shell.Command{Args: []string{"check"}}}
			return editor.Open(ws).Execute(ctx, task, "app.json")
		})
		cancel()
		require.Error(t, err, fault)
		assert.Equal(t, fault != "clone", checked, fault)
		assert.Equal(t, fault == "check", errors.Is(err, edit.ErrCheckFailed), "%s: %v", fault, err)
		left, _ := os.ReadDir(temp)
		assert.Empty(t, left, fault)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestBackoffLimiterAndJournalFollowAFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts, began := 0, time.Now()
		client := &http.Client{Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
			if attempts++; attempts == 1 {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}, Body: http.NoBody}, nil
			}
			events, _ := imitation.Events(req.URL.Path, imitation.Reply{Text: []string{"Done."}, Usage: metrics.Usage{Input: 1000, Output: 500}})
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(strings.Join(events, "")))}, nil
		})}
		model, err := anthropic.New(provider.Config{
			Model: "pinned-1", APIKey: "key-of-the-service", HTTPClient: client, Retry: provider.RetryPolicy{MaxWait: 2 * time.Hour},
			Prices: map[string]provider.Price{"pinned-1": {Input: 1000, Output: 2000}},
		})
		require.NoError(t, err)
		loop, manager := loopOf((&provider.Limiter{RequestsPerMinute: 1}).Wrap(model)), inMemory()
		for _, id := range []string{"a", "b"} {
			_, err = review(t.Context(), manager, id, loop)
			require.NoError(t, err)
		}
		first, second := load(t, manager, "a"), load(t, manager, "b")
		assert.True(t, first.Started.Equal(began))
		assert.GreaterOrEqual(t, first.Updated.Sub(began), time.Hour)
		assert.Equal(t, time.Minute, second.Updated.Sub(first.Updated))
		assert.Equal(t, metrics.Cost{USD: 2}, first.Summary.Cost)
	})
}
