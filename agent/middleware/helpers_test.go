package middleware_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const task = "Read every page."

type pageArgs struct {
	N int `json:"n"`
}

func pageTool(size int) tool.Tool {
	return tool.New(tool.Spec{Name: "page", Description: "Reads a page.", ReadOnly: true},
		func(_ context.Context, in pageArgs) (string, error) {
			return fmt.Sprint(in.N, strings.Repeat("x", size)), nil
		})
}

func isSummary(req *provider.Request) bool {
	return strings.HasPrefix(req.System, "You keep the notes")
}

// reader plays a model that reads pages in rounds. It keeps its place by its last call.
func reader(rounds, perRound int, summary providertest.Reply) providertest.Reply {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if isSummary(req) {
			return summary(ctx, req)
		}
		if err := agent.CheckHistory(req.Messages); err != nil {
			return nil, err
		}
		last := 0
		for _, message := range req.Messages {
			for _, call := range message.Calls() {
				_, _ = fmt.Sscanf(call.Arguments, `{"n":%d}`, &last)
			}
		}
		if last >= rounds*perRound {
			return providertest.Say("done")(ctx, req)
		}
		var calls []provider.ToolCall
		for n := last + 1; n <= last+perRound; n++ {
			calls = append(calls, provider.ToolCall{ID: fmt.Sprint("c", n), Name: "page", Arguments: fmt.Sprintf(`{"n":%d}`, n)})
		}
		return providertest.Calls(calls...)(ctx, req)
	}
}

func newLoop(model provider.Provider, tools []tool.Tool, list ...agent.Middleware) *agent.Loop {
	return &agent.Loop{Prompt: "Work.", Provider: model, Tools: tools, MaxTurns: 50, Middleware: list}
}

func run(t *testing.T, loop *agent.Loop) (*agent.Result, *metrics.Trace) {
	trace := &metrics.Trace{}
	res, err := loop.Run(metrics.WithObserver(t.Context(), trace), agent.Request{Prompt: task})
	require.NoError(t, err)
	return res, trace
}

func texts(trace *metrics.Trace, kind metrics.Kind) (all []string) {
	for _, e := range trace.Events(kind) {
		all = append(all, e.Text)
	}
	return all
}

func results(res *agent.Result) (all []string) {
	for _, message := range res.Messages {
		for _, result := range message.Results() {
			all = append(all, result.Text)
		}
	}
	return all
}

// durable is one run that a test starts again and again.
type durable struct{ runs.Manager }

func newDurable() *durable {
	return &durable{runs.Manager{Store: runs.NewMemoryStore(), Observer: &metrics.Trace{}}}
}

// replies counts what the model has really answered, over all resumes.
func (d *durable) replies() (count int) {
	for _, e := range d.Observer.(*metrics.Trace).Events(metrics.ModelEnd) {
		if !e.Replayed && e.Err == nil {
			count++
		}
	}
	return count
}

func (d *durable) execute(ctx context.Context, loop *agent.Loop) (*agent.Result, error) {
	return runs.Execute(ctx, &d.Manager, runs.Options{Name: "test", ID: "run"}, agent.Request{Prompt: task}, loop.Run)
}

func (d *durable) assertReplays(t *testing.T, loop *agent.Loop, want *agent.Result) {
	journal, err := d.Store.Read(t.Context(), "run")
	require.NoError(t, err)
	offline := *loop
	offline.Provider = providertest.Script() // Its window differs too.
	got, err := runs.Replay(t.Context(), journal, offline.Run)
	require.NoError(t, err)
	assert.Equal(t, want.History, got.History)
}

// stopAfter returns a context that is cancelled once that many calls have really been made.
func stopAfter(t *testing.T, calls int32) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	var made atomic.Int32
	return metrics.WithObserver(ctx, metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
		if (e.Kind == metrics.ModelEnd || e.Kind == metrics.ToolEnd || e.Kind == metrics.CallEnd) && !e.Replayed && made.Add(1) == calls {
			cancel()
		}
	}))
}

// assertResumes stops a run after each of its calls in turn. It must end as one that was never stopped, with
// no reply paid for twice, and replay.
func assertResumes(t *testing.T, build func() *agent.Loop) {
	whole := newDurable()
	want, err := whole.execute(t.Context(), build())
	require.NoError(t, err)
	for calls := int32(1); ; calls++ {
		d, loop := newDurable(), build()
		got, err := d.execute(stopAfter(t, calls), loop)
		finished := err == nil
		if !finished {
			require.ErrorIs(t, err, context.Canceled)
			got, err = d.execute(t.Context(), loop)
			require.NoError(t, err, "stopped after %d calls", calls)
		}
		require.Equal(t, want.Messages, got.Messages, "stopped after %d calls", calls)
		require.Equal(t, want.History, got.History)
		require.Equal(t, whole.replies(), d.replies())
		d.assertReplays(t, loop, want)
		if finished {
			require.Greater(t, calls, int32(2))
			return
		}
	}
}
