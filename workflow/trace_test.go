package workflow_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
)

// spans names each span by the path from the caller's, and keeps its start and its end.
type spans struct {
	mu           sync.Mutex
	starts, ends map[string]metrics.Event
}

type spanKey struct{}

func spanOf(ctx context.Context) string { return ctx.Value(spanKey{}).(string) }

func (s *spans) Start(ctx context.Context, e metrics.Event) context.Context {
	if e.Kind == metrics.RunStart || e.Kind == metrics.CallStart {
		return ctx
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	path := spanOf(ctx) + "/" + e.Name
	s.starts[path] = e
	return context.WithValue(ctx, spanKey{}, path)
}

func (s *spans) Observe(ctx context.Context, e metrics.Event) {
	switch e.Kind {
	case metrics.FlowEnd, metrics.StepEnd, metrics.AgentEnd, metrics.ModelEnd, metrics.ToolEnd:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ends[spanOf(ctx)] = e
	}
}

func TestATracerNestsSpansInARunAndOutsideOne(t *testing.T) {
	const secret = "canary-0000-demo"
	where := tool.New(tool.Spec{Name: "where", ReadOnly: true}, func(ctx context.Context, _ struct{}) (string, error) { return spanOf(ctx), nil })
	model := pt.ByTurn(pt.Call("where", `{}`), pt.Say("Done with "+secret))
	model.Model.Name, model.Model.Model = "vendor", "m"
	loop := &agent.Loop{Name: "worker", Prompt: "Work.", Provider: model, Tools: []tool.Tool{where}}
	flow, err := workflow.Define("review", func(in text) text {
		return workflow.Then(in, "look", func(ctx context.Context, in string) (string, error) {
			res, err := loop.Run(ctx, agent.Request{Prompt: in})
			return res.Messages[2].Results()[0].Text, err
		})
	})
	require.NoError(t, err)
	inRun := func(ctx context.Context, in string) (string, error) {
		return flow.Execute(ctx, &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{ID: "X"}, in)
	}

	for id, run := range map[string]func(context.Context, string) (string, error){"": flow.Run, "X": inRun} {
		seen := &spans{starts: map[string]metrics.Event{}, ends: map[string]metrics.Event{}}
		ctx := runs.WithSecrets(metrics.WithTenant(context.WithValue(t.Context(), spanKey{}, "caller"), "acme"), secret)
		out, err := run(metrics.WithObserver(metrics.WithObserver(ctx, seen), &metrics.Trace{}), "Go.")
		require.NoError(t, err)

		const worker = "caller/review/look/worker"
		assert.Equal(t, worker+"/where", out)
		assert.Len(t, seen.starts, 5)
		for path, start := range seen.starts {
			end := seen.ends[path]
			assert.Equal(t, []string{start.Name, "acme", id}, []string{end.Name, end.Tenant, end.RunID}, path)
		}
		start, end := seen.starts[worker+"/m"], seen.ends[worker+"/m"]
		assert.Equal(t, []string{"look", "vendor", "end"}, []string{start.Step, start.Provider, end.Stop})
		assert.Contains(t, string(start.Content()), `{"system":"Work.","messages":[{"role":"user","parts":[{"text":"Go."}]},`)
		assert.JSONEq(t, `{"role":"assistant","parts":[{"text":"Done with [REDACTED]"}]}`, string(end.Content()))
		assert.NotEmpty(t, seen.starts[worker+"/where"].CallID)
		assert.Positive(t, seen.ends["caller/review"].Usage.Total())
	}
}
