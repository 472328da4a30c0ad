package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const plan = `{"todos":[{"content":"read","status":"%s"},{"content":"write","status":"pending"}]}`

func planning() *agent.Loop {
	return newLoop(providertest.ByTurn(
		providertest.Call("write_todos", fmt.Sprintf(plan, "in_progress")), providertest.Call("write_todos", fmt.Sprintf(plan, "completed")),
		providertest.Call("write_todos", fmt.Sprintf(plan, "nearly")), providertest.Say("done"),
	), nil, middleware.TodoList())
}

func TestTodoListIsInTheResultAndTheProgress(t *testing.T) {
	res, trace := run(t, planning())
	assert.Equal(t, []middleware.Todo{{Content: "read", Status: middleware.Completed}, {Content: "write", Status: middleware.Pending}}, middleware.Todos(res))
	assert.Equal(t, []string{"to-do 1/2 [>] read", "to-do 2/2 [ ] write", "to-do 1/2 [x] read"}, texts(trace, metrics.Progress))
	assertResumes(t, planning)

	loop := summarizing(providertest.Always(reader(12, 1, providertest.Say("notes"))), 300, middleware.SummarizationOptions{TriggerTokens: 600, KeepMessages: 2})
	later, err := loop.Run(t.Context(), agent.Request{History: res.History, Prompt: task})
	require.NoError(t, err)
	assert.Less(t, len(later.History), 15)
	assert.Equal(t, middleware.Todos(res), middleware.Todos(&agent.Result{Messages: later.History}), "the list outlives summaries")
}

// selecting has the tools a to g, and a selector that gives these replies.
func selecting(replies ...providertest.Reply) *agent.Loop {
	var tools []tool.Tool
	for _, name := range "abcdefg" {
		tools = append(tools, tool.New(tool.Spec{Name: string(name), Description: "A tool."}, func(context.Context, struct{}) (string, error) { return "ok", nil }))
	}
	selector, worker := providertest.ByTurn(replies...), providertest.ByTurn(providertest.Call("g", "{}"), providertest.Say("done"))
	return newLoop(providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.Output != nil {
			return selector.Generate(ctx, req)
		}
		return worker.Generate(ctx, req)
	}), tools, middleware.ToolSelector(middleware.ToolSelectorOptions{AlwaysInclude: []string{"G"}}))
}

func TestSelectorRetriesAndThenFallsBack(t *testing.T) {
	say := providertest.Say
	for name, c := range map[string]struct {
		replies          []providertest.Reply
		offered, warning string
	}{
		"valid":    {[]providertest.Reply{say(`{"tools":["c","a","c","g"]}`)}, "acg", ""},
		"too many": {[]providertest.Reply{say(`{"tools":["f","e","d","c","b","a"]}`)}, "bcdefg", "first 5"},
		"mended":   {[]providertest.Reply{say(`{"tools":["z"]}`), say(`{"tools":["b"]}`)}, "bg", `no tool "z"`},
		"empty":    {[]providertest.Reply{say(`{}`), say(`{"tools":[]}`)}, "abcdefg", "all 7 tools are offered"},
		"down":     {[]providertest.Reply{providertest.Fail(provider.ErrUnavailable)}, "abcdefg", "all 7 tools are offered"},
	} {
		loop := selecting(c.replies...)
		_, trace := run(t, loop)
		requests, offered := loop.Provider.(*providertest.Scripted).Requests(), ""
		require.Len(t, requests, len(c.replies)+2, name)
		for _, spec := range requests[len(requests)-1].Tools {
			offered += spec.Name
		}
		assert.Equal(t, c.offered, offered, name)
		assert.Contains(t, strings.Join(texts(trace, metrics.Warning), "\n"), c.warning, name)
		assertResumes(t, func() *agent.Loop { return selecting(c.replies...) })
	}
}

// retrying calls a tool once, which fails with these errors in turn. It notes each attempt's idempotency key.
func retrying(spec tool.Spec, args string, keys *[]string, failures ...error) *agent.Loop {
	spec.Name, spec.Description = "flaky", "Fails."
	flaky := tool.New(spec, func(ctx context.Context, _ pageArgs) (string, error) {
		if *keys = append(*keys, runs.IdempotencyKey(ctx)); len(*keys) <= len(failures) {
			return "", failures[len(*keys)-1]
		}
		return "ok", nil
	})
	model := providertest.ByTurn(providertest.Call("flaky", args), providertest.Say("done"))
	return newLoop(model, []tool.Tool{flaky}, middleware.ToolRetry(middleware.ToolRetryOptions{}))
}

var errBusy = errors.New("busy")

func TestRetryBacksOffUnderOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var keys []string
		trace := &metrics.Trace{}
		loop := retrying(tool.Spec{Idempotent: true}, `{"n":1}`, &keys, errBusy, errBusy, errBusy, errBusy)
		res, err := newDurable().execute(metrics.WithObserver(t.Context(), trace), loop)
		require.NoError(t, err)
		assert.Equal(t, []string{"busy"}, results(res))
		assert.Equal(t, []string{keys[0], keys[0], keys[0], keys[0]}, keys)
		require.Len(t, trace.Events(metrics.Retry), 3)
		for i, e := range trace.Events(metrics.Retry) {
			assert.InEpsilon(t, time.Second<<i, e.Duration, 0.25)
		}
	})
}

func TestRetryLeavesAloneWhatCannotSucceed(t *testing.T) {
	for name, c := range map[string]struct {
		spec tool.Spec
		args string
		err  error
	}{
		"not idempotent": {tool.Spec{}, `{"n":1}`, errBusy},
		"sub-agent":      {tool.Spec{ReadOnly: true, Composite: true}, `{"n":1}`, errBusy},
		"fatal":          {tool.Spec{ReadOnly: true}, `{"n":1}`, tool.Fatal(errBusy)},
		"budget":         {tool.Spec{ReadOnly: true}, `{"n":1}`, runs.ErrBudget},
		"missing file":   {tool.Spec{ReadOnly: true}, `{"n":1}`, fs.ErrNotExist},
		"arguments":      {tool.Spec{ReadOnly: true}, `{"n":"one"}`, nil},
	} {
		trace := &metrics.Trace{}
		_, _ = retrying(c.spec, c.args, new([]string), c.err).Run(metrics.WithObserver(t.Context(), trace), agent.Request{Prompt: task})
		assert.Len(t, trace.Events(metrics.ToolEnd), 1, name)
	}
}

func TestRetryResumesWithoutWaitingAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		build := func() *agent.Loop {
			return retrying(tool.Spec{ReadOnly: true}, `{"n":1}`, new([]string), errBusy, errBusy)
		}
		assertResumes(t, build)

		d, loop := newDurable(), build()
		_, err := d.execute(stopAfter(t, 5), loop)
		require.ErrorIs(t, err, context.Canceled)
		resumed := time.Now()
		res, err := d.execute(t.Context(), loop)
		require.NoError(t, err)
		d.assertReplays(t, loop, res)
		assert.Equal(t, []string{"ok"}, results(res))
		assert.Zero(t, time.Since(resumed))
	})
}

func TestSeveralApprovalsWaitAndADenialGoesBack(t *testing.T) {
	for _, readOnly := range []bool{false, true} {
		sent := make(chan int, 9)
		send := tool.New(tool.Spec{Name: "send", Description: "Sends.", ReadOnly: readOnly},
			func(_ context.Context, in pageArgs) (string, error) { sent <- in.N; return "sent", nil })
		call := func(name string, n int) provider.ToolCall {
			return provider.ToolCall{Name: name, Arguments: fmt.Sprintf(`{"n":%d}`, n)}
		}
		model := providertest.ByTurn(providertest.Calls(call("send", 1), call("page", 2), call("send", 3), call("send", 4)), providertest.Say("done"))
		d, loop := newDurable(), newLoop(model, []tool.Tool{send, pageTool(0)}, middleware.Approval("Sen*", "sned"))

		trace := &metrics.Trace{}
		_, err := loop.Run(metrics.WithObserver(t.Context(), trace), agent.Request{Prompt: task})
		assert.ErrorIs(t, err, runs.ErrNoRun)
		assert.Equal(t, []string{`"sned" is to be approved, but this agent has no such tool`}, texts(trace, metrics.Warning))
		assert.Empty(t, sent)

		for waiting := 3; waiting > 0; waiting-- {
			_, err := d.execute(t.Context(), loop)
			require.ErrorIs(t, err, runs.ErrPaused)
			state, err := d.Load(t.Context(), "run")
			require.NoError(t, err)
			require.Len(t, state.Pauses, waiting)
			pause := state.Pauses[waiting-1]
			require.NoError(t, d.Answer(t.Context(), "run", pause.ID, runs.Decision{Approved: pause.Detail != `{"n":3}`, Reason: "not that"}))
		}
		res, err := d.execute(t.Context(), loop)
		require.NoError(t, err)
		assert.Equal(t, []string{"sent", "2", "not run: approval was denied: not that", "sent"}, results(res))
		assert.Len(t, sent, 2)
		assert.Len(t, model.Requests(), 1+2)
		d.assertReplays(t, loop, res)
	}
}

func TestUnusableOptionsFailTheRequest(t *testing.T) {
	for i, m := range []agent.Middleware{
		middleware.Approval("["), middleware.FileSearch(nil), middleware.Shell(nil, middleware.ShellOptions{}),
		middleware.Summarization(middleware.SummarizationOptions{KeepMessages: -1}), middleware.ToolRetry(middleware.ToolRetryOptions{FirstWait: -1}),
		middleware.ToolSelector(middleware.ToolSelectorOptions{MaxTools: -1}), middleware.ContextEditing(middleware.ContextEditingOptions{BatchTokens: -1}),
	} {
		_, err := newLoop(providertest.Script(), nil, m).Run(t.Context(), agent.Request{Prompt: task})
		assert.ErrorIs(t, err, agent.ErrInvalid, i)
	}
	assert.Empty(t, middleware.Config{}.For(nil))
}
