package middleware_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

type renamed struct{ provider.Provider }

func (r renamed) Info() provider.Info {
	info := r.Provider.Info()
	info.Model = "successor"
	return info
}

func TestARunWaitingForApprovalSurvivesADeploy(t *testing.T) {
	call := func(name, arguments string) provider.ToolCall {
		return provider.ToolCall{Name: name, Arguments: arguments}
	}
	reader := func(name string, readOnly bool) tool.Tool {
		return tool.New(tool.Spec{Name: name, Description: "Reads.", ReadOnly: readOnly}, func(context.Context, pageArgs) (string, error) { return "read", nil })
	}
	ghost := tool.New(tool.Spec{Name: "ghost", Description: "Acts."}, func(context.Context, struct{}) (string, error) {
		t.Error("a call that was answered before the deploy ran")
		return "", nil
	})
	for name, change := range map[string]func(*agent.Loop){
		"a prompt and a tool": func(l *agent.Loop) { l.Prompt, l.Tools = "Work fast.", append(l.Tools, pageTool(0)) },
		"a description": func(l *agent.Loop) {
			l.Tools[1] = tool.New(tool.Spec{Name: "read", Description: "Other.", ReadOnly: true}, func(context.Context, pageArgs) (string, error) { return "", nil })
		},
		"a schema": func(l *agent.Loop) {
			l.Tools[1] = tool.New(tool.Spec{Name: "read", Description: "Reads."}, func(context.Context, struct{}) (string, error) { return "", nil })
		},
		"removed tools": func(l *agent.Loop) {
			l.Tools, l.Middleware = l.Tools[:1], []agent.Middleware{middleware.ApprovalIf(above(100), "pay")}
		},
		"a tool that the model had made up": func(l *agent.Loop) {
			l.Tools, l.Middleware = append(l.Tools, ghost), []agent.Middleware{middleware.ApprovalIf(above(100), "pay", "wipe", "ghost")}
		},
		"the model": func(l *agent.Loop) { l.Provider = renamed{l.Provider} },
		"a looser approval": func(l *agent.Loop) {
			l.Prompt, l.Middleware = "Go.", []agent.Middleware{middleware.ApprovalIf(above(9000))}
		},
		"no approval":         func(l *agent.Loop) { l.Prompt, l.Middleware = "Go.", nil },
		"a stricter approval": func(l *agent.Loop) { l.Prompt, l.Middleware = "Go.", []agent.Middleware{middleware.Approval("*")} },
	} {
		t.Run(name, func(t *testing.T) {
			var paid []int
			model := pt.ByTurn(
				pt.Calls(call("read", `{"n":1.0}`), call("ghost", `{}`), call("pay", `{"n":5}`), call("read", `{"n":2}`), call("wipe", `{"n":101}`)),
				pt.Call("pay", `{"n":500}`), pt.Say("done"))
			d := newDurable()
			loop := newLoop(model, []tool.Tool{payTool(&paid), reader("read", true), reader("wipe", false)}, middleware.ApprovalIf(above(100), "pay", "wipe"))
			for _, approved := range []bool{false, true} {
				_, err := d.execute(t.Context(), loop)
				var paused *runs.PausedError
				require.ErrorAs(t, err, &paused)
				require.NoError(t, d.Answer(t.Context(), "run", paused.Pauses[0].ID, runs.Decision{Approved: approved}))
			}
			change(loop)

			_, err := runs.Resume(t.Context(), &d.Manager, runs.Options{ID: "run", Strict: true}, loop.Run)
			require.ErrorIs(t, err, runs.ErrDiverged)
			res, err := d.execute(t.Context(), loop)
			require.NoError(t, err)
			assert.Equal(t, "done", res.Text)
			assert.Equal(t, []int{5, 500}, paid)
			assert.Contains(t, results(res), "not run: approval was denied")
			require.Len(t, model.Requests(), 3)
			assert.Equal(t, loop.Prompt, model.Requests()[2].System)
			assert.Len(t, model.Requests()[2].Tools, len(loop.Tools))
			warnings := texts(d.Observer.(*metrics.Trace), metrics.Warning)
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], "finished calls are kept")
		})
	}
}

func TestAChangedToolResultDivergesAndAChangedPromptFailsAReplay(t *testing.T) {
	var paid []int
	model := pt.ByTurn(pt.Call("page", `{"n":1}`), pt.Call("pay", `{"n":500}`))
	d, loop := newDurable(), newLoop(model, []tool.Tool{payTool(&paid), pageTool(0)}, middleware.Approval("pay"))
	_, err := d.execute(t.Context(), loop)
	require.ErrorIs(t, err, runs.ErrPaused)

	loop.Prompt = "Work fast."
	journal, err := d.Store.Read(t.Context(), "run")
	require.NoError(t, err)
	_, err = runs.Replay(t.Context(), journal, loop.Run)
	require.ErrorIs(t, err, runs.ErrDiverged)

	loop.Middleware = append(loop.Middleware, agent.WrapTool(func(next agent.ToolFunc) agent.ToolFunc {
		return func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			result, err := next(ctx, call)
			result.Text += "!"
			return result, err
		}
	}))
	_, err = d.execute(t.Context(), loop)
	require.ErrorIs(t, err, runs.ErrDiverged)
	assert.ErrorContains(t, err, "message 3 (tool)")
}

func TestARenamedAgentDoesNotPayAgain(t *testing.T) {
	var paid []int
	d, model := newDurable(), pt.ByTurn(pt.Call("page", `{"n":1}`), pt.Call("pay", `{"n":5}`), pt.Call("pay", `{"n":500}`))
	loop := newLoop(model, []tool.Tool{payTool(&paid), pageTool(0)}, middleware.ApprovalIf(above(100), "pay"))
	_, err := d.execute(t.Context(), loop)
	require.ErrorIs(t, err, runs.ErrPaused)
	loop.Name = "renamed"
	_, err = d.execute(t.Context(), loop)
	require.ErrorIs(t, err, runs.ErrRepeat)
	assert.Equal(t, []int{5}, paid)
}

func TestTwoApproversAskOnce(t *testing.T) {
	var paid []int
	d := newDurable()
	loop := newLoop(pt.ByTurn(pt.Call("pay", `{"n":500}`), pt.Say("done")), []tool.Tool{payTool(&paid)}, middleware.Approval("page"), middleware.Approval("pay"))
	_, err := d.execute(t.Context(), loop)
	var paused *runs.PausedError
	require.ErrorAs(t, err, &paused)
	require.NoError(t, d.Answer(t.Context(), "run", paused.Pauses[0].ID, runs.Decision{Approved: true}))
	res, err := d.execute(t.Context(), loop)
	require.NoError(t, err)
	assert.Equal(t, []int{500}, paid)
	d.assertReplays(t, loop, res)
}

func TestEachAttemptInsideARetryIsAskedAboutOnce(t *testing.T) {
	attempts := 0
	flaky := tool.New(tool.Spec{Name: "pay", Description: "Pays.", Idempotent: true}, func(context.Context, struct{}) (string, error) {
		if attempts++; attempts == 1 {
			return "", errors.New("offline")
		}
		return "paid", nil
	})
	d, retry := newDurable(), middleware.ToolRetry(middleware.ToolRetryOptions{FirstWait: time.Millisecond})
	loop := newLoop(pt.ByTurn(pt.Call("pay", `{}`), pt.Say("done")), []tool.Tool{flaky}, retry, middleware.Approval("pay"), middleware.Approval("*"))
	for range 2 {
		_, err := d.execute(t.Context(), loop)
		var paused *runs.PausedError
		require.ErrorAs(t, err, &paused)
		require.NoError(t, d.Answer(t.Context(), "run", paused.Pauses[0].ID, runs.Decision{Approved: true}))
	}
	res, err := d.execute(t.Context(), loop)
	require.NoError(t, err)
	assert.Equal(t, []string{"paid"}, results(res))
}
