package servicetest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
)

func TestEachOutcomeMatchesOneSentinelEvenFromTheJournal(t *testing.T) {
	outcomes := map[error]pt.Reply{
		runs.ErrPaused:         pt.Call("merge", `{}`),
		agent.ErrRefused:       pt.Respond(provider.Response{Stop: provider.StopRefusal}),
		agent.ErrInvalidOutput: pt.Say("not JSON"),
		agent.ErrStuck:         pt.Call("look", `{}`),
		runs.ErrBudget:         pt.Say(`{"Approved":true}`),
		provider.ErrRateLimit:  pt.Fail(&provider.Error{Kind: provider.ErrRateLimit}),
		provider.ErrQuota:      pt.Fail(&provider.Error{Kind: provider.ErrQuota}),
		context.Canceled:       pt.Call("push", `{}`),
	}
	for want, reply := range outcomes {
		ctx, cancel := context.WithCancel(t.Context())
		loop := loopOf(pt.Always(reply), saying("look", "the same"),
			toolOf("merge", func(ctx context.Context) (string, error) { return "", runs.Approve(ctx, runs.Question{Name: "merge"}) }),
			toolOf("push", func(context.Context) (string, error) { cancel(); return "", nil }))
		manager, opts := inMemory(), runs.Options{Name: "review", ID: "a"}
		if errors.Is(want, runs.ErrBudget) {
			opts.Budget.Tokens = 1
		}
		_, err := runs.Execute(ctx, manager, opts, agent.Request{Prompt: "Go."}, func(ctx context.Context, req agent.Request) (*agent.Result, error) {
			_, res, err := agent.Ask[struct{ Approved bool }](ctx, loop, req)
			return res, err
		})
		cancel()
		records := load(t, manager, "a").Records
		for _, got := range []error{err, records[len(records)-1].Error} {
			for sentinel := range outcomes {
				assert.Equal(t, errors.Is(sentinel, want), errors.Is(got, sentinel), "is %q %q?", got, sentinel)
			}
			assert.Equal(t, errors.Is(want, provider.ErrRateLimit), provider.Temporary(got), got)
		}
	}
}

func TestAPanicInTheServicesCodeEndsAtMostItsRun(t *testing.T) {
	places := []string{"tool", "middleware", "validator", "token"}
	kinds := []metrics.Kind{
		metrics.RunStart, metrics.FlowStart, metrics.StepStart, metrics.AgentStart, metrics.Turn, metrics.ModelStart, metrics.TextDelta,
		metrics.ModelEnd, metrics.ToolStart, metrics.ToolEnd, metrics.AgentEnd, metrics.StepEnd, metrics.FlowEnd, metrics.RunEnd,
	}
	for _, kind := range kinds {
		places = append(places, string(kind))
	}
	// The tenant's name is the place at which its run panics.
	trap := func(ctx context.Context, place string) {
		if metrics.TenantFrom(ctx) == place {
			panic(place)
		}
	}
	model, _ := served(t, provider.Config{Token: func(ctx context.Context) (provider.Secret, error) { trap(ctx, "token"); return "key", nil }},
		func(req imitation.Request) imitation.Reply {
			if len(req.Results) > 0 {
				return imitation.Reply{Text: []string{"Done."}}
			}
			return imitation.Reply{Calls: []provider.ToolCall{{ID: "a", Name: "look", Arguments: `{}`}, {ID: "b", Name: "look", Arguments: `{}`}}}
		})
	loop := loopOf(model, toolOf("look", func(ctx context.Context) (string, error) { trap(ctx, "tool"); return "", nil }))
	loop.Middleware = []agent.Middleware{func(ctx context.Context, _ *agent.Session) error { trap(ctx, "middleware"); return nil }}
	flow, err := workflow.Define("review", func(in workflow.Node[[]string]) workflow.Node[[]string] {
		return workflow.Each(in, "branch", func(ctx context.Context, prompt string) (string, error) {
			text, _, err := agent.Ask(ctx, loop, agent.Request{Prompt: prompt}, func(ctx context.Context, _ string) error { trap(ctx, "validator"); return nil })
			return text, err
		})
	})
	require.NoError(t, err)
	manager := inMemory()
	manager.Observer = metrics.ObserverFunc(func(ctx context.Context, e metrics.Event) { trap(ctx, string(e.Kind)) })

	for _, place := range places {
		t.Run(place, func(t *testing.T) {
			_, err := flow.Execute(metrics.WithTenant(t.Context(), place), manager, runs.Options{ID: place}, []string{"a", "b"})
			if place == "tool" {
				assert.NoError(t, err, "the model is told, and goes on")
			} else {
				assert.ErrorIs(t, err, runs.ErrPanic)
			}
			for _, id := range []string{place, fmt.Sprint("after-", place)} {
				out, err := flow.Execute(t.Context(), manager, runs.Options{ID: id}, []string{"a", "b"})
				require.NoError(t, err, "the run can be resumed, and others work")
				assert.Equal(t, []string{"Done.", "Done."}, out)
			}
		})
	}
}
