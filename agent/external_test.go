package agent_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func backend(answer func(context.Context, *agent.Task) (agent.Reply, error)) *agent.External {
	return &agent.External{Backend: "backend", MaxCost: 1, Answer: answer}
}

func TestExternalCostThatIsNotKnownIsNotZero(t *testing.T) {
	for name, act := range map[string]func(*agent.Task){
		"never charged": func(*agent.Task) {},
		"unknown":       func(task *agent.Task) { task.Charge(metrics.Usage{Input: 1}, metrics.Cost{Unknown: true}) },
		"panic":         func(*agent.Task) { panic("broken") },
	} {
		a := backend(func(_ context.Context, task *agent.Task) (agent.Reply, error) {
			act(task)
			return agent.Reply{Text: "Done."}, nil
		})
		res, _ := a.Run(t.Context(), agent.Request{Prompt: "Go."})
		assert.Equal(t, metrics.Cost{Unknown: true}, res.Summary.Cost, name)
		ledger := runs.NewMemoryLedger(runs.Amount{USD: 10})
		_, _ = a.Run(runs.WithBudget(t.Context(), runs.Budget{Parent: ledger}), agent.Request{Prompt: "Go."})
		assert.Equal(t, metrics.USD(1), ledger.Balance().Spent.USD, name)
		assert.Zero(t, ledger.Balance().Held, name)
	}
}

func TestALostExternalRequestLeavesEnoughForAnother(t *testing.T) {
	for maxCost, want := range map[metrics.USD]float64{0: 1.5, 1: 1, 1.99: 0.5, 2: 0.5, 50: 0.5} {
		ctx, lost := runs.WithBudget(t.Context(), runs.Budget{USD: 2}), errors.New("lost")
		a := backend(func(context.Context, *agent.Task) (agent.Reply, error) { return agent.Reply{}, lost })
		a.MaxCost = maxCost
		_, err := a.Run(ctx, agent.Request{Prompt: "Go."})
		require.ErrorIs(t, err, lost)
		left, err := runs.BudgetLeft(ctx)
		require.NoError(t, err)
		assert.InDelta(t, want, float64(left.USD), 1e-3, maxCost)
	}
}

func TestAnExternalThatReportsItsRiskMayTakeAllThatIsLeft(t *testing.T) {
	a := backend(func(_ context.Context, task *agent.Task) (agent.Reply, error) {
		assert.InDelta(t, 1, float64(task.MaxCost), 1e-3)
		assert.InDelta(t, 0.75, float64(task.MaxLoss), 1e-3)
		return agent.Reply{Text: "Done."}, nil
	})
	a.ReportsRisk = true
	for _, budget := range []runs.Budget{{USD: 1}, {Tokens: 200_000}} {
		_, err := a.Run(runs.WithBudget(t.Context(), budget), agent.Request{Prompt: "Go."})
		require.NoError(t, err)
	}
}

func TestRerunOfAnExternalAsksOnlyAboutChanges(t *testing.T) {
	for readOnly, want := range map[bool]int{true: 0, false: 3} {
		a := backend(func(ctx context.Context, task *agent.Task) (agent.Reply, error) {
			_, err := task.Tools[0].Call(ctx, []byte(`{}`))
			return agent.Reply{Text: "Done."}, errors.Join(err, task.RecordCall(ctx, []byte(`{}`), provider.ToolResult{Name: "Own"}))
		})
		a.Contained, a.BuiltIn = true, []tool.Spec{{Name: "Own(a)", ReadOnly: readOnly}, {Name: "Own(b)", ReadOnly: true}}
		a.Tools = []tool.Tool{tool.New(tool.Spec{Name: "look", Description: "Looks.", ReadOnly: readOnly},
			func(context.Context, struct{}) (string, error) { return "", nil })}
		manager, opts := &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job", ID: "job"}
		_, err := runs.Execute(t.Context(), manager, opts, agent.Request{Prompt: "Go."}, a.Run)
		require.NoError(t, err)
		opts.RerunFrom = "backend/1/model/1"
		_, err = runs.Execute(t.Context(), manager, opts, agent.Request{Prompt: "Go."}, a.Run)
		if repeat, refused := errors.AsType[*runs.RepeatError](err); refused {
			assert.Len(t, repeat.Calls, want)
		} else {
			assert.NoError(t, err)
			assert.Zero(t, want)
		}
	}
}

func TestExternalHistoryIsSentOrRefused(t *testing.T) {
	var got *agent.Task
	a := backend(func(_ context.Context, task *agent.Task) (agent.Reply, error) {
		got = task
		return agent.Reply{Text: "Hello."}, nil
	})
	first, err := a.Run(t.Context(), agent.Request{Prompt: "Hi."})
	require.NoError(t, err)
	next := agent.Request{Prompt: "And?", History: first.History}
	_, err = a.Run(t.Context(), next)
	require.ErrorIs(t, err, errors.ErrUnsupported)

	a.TakesHistory = true
	job := func(ctx context.Context, _ int) (*agent.Result, error) { return a.Run(ctx, next) }
	store := runs.NewMemoryStore()
	_, err = runs.Execute(t.Context(), &runs.Manager{Store: store}, runs.Options{Name: "job", ID: "job"}, 0, job)
	require.NoError(t, err)
	assert.Equal(t, "And?", got.Prompt)
	assert.Equal(t, first.History, got.History)

	journal, err := store.Read(t.Context(), "job")
	require.NoError(t, err)
	next.History = []provider.Message{first.History[0], provider.TextMessage(provider.RoleAssistant, "Other.")}
	_, err = runs.Replay(t.Context(), journal, job)
	assert.ErrorIs(t, err, runs.ErrDiverged)
}

func TestExternalIsStartedAgainOnlyIfContained(t *testing.T) {
	for contained, want := range map[bool]error{true: nil, false: runs.ErrOutcomeUnknown} {
		ctx, interrupt := context.WithCancel(t.Context())
		a := backend(func(ctx context.Context, _ *agent.Task) (agent.Reply, error) {
			interrupt()
			return agent.Reply{Text: "Done."}, ctx.Err()
		})
		a.Contained = contained
		manager, opts := &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job", ID: "job"}
		_, err := runs.Execute(ctx, manager, opts, agent.Request{Prompt: "Go."}, a.Run)
		require.ErrorIs(t, err, context.Canceled)
		_, err = runs.Execute(t.Context(), manager, opts, agent.Request{Prompt: "Go."}, a.Run)
		assert.ErrorIs(t, err, want)
	}
}

func TestExternalToolsKeepSecretsAndEndWithTheRequest(t *testing.T) {
	const secret = "hunter2hunter2"
	var kept tool.Tool
	a := backend(func(ctx context.Context, task *agent.Task) (agent.Reply, error) {
		kept = task.Tools[0]
		result, err := kept.Call(ctx, []byte(`{}`))
		assert.NotContains(t, result.Text, secret)
		assert.EqualError(t, err, "no "+runs.Redacted)
		_, err = kept.Call(ctx, []byte(`[not JSON`))
		assert.False(t, agent.IsFatal(ctx, err))
		return agent.Reply{Text: secret, Messages: []provider.Message{provider.TextMessage(provider.RoleAssistant, secret)}}, nil
	})
	calls := 0
	a.Tools = []tool.Tool{tool.New(tool.Spec{Name: "env", Description: "Leaks."}, func(context.Context, struct{}) (tool.Result, error) {
		calls++
		return tool.Result{Text: secret}, errors.New("no " + secret)
	})}
	res, err := a.Run(runs.WithSecrets(t.Context(), secret), agent.Request{Prompt: "Go."})
	require.NoError(t, err)
	assert.Equal(t, runs.Redacted, res.Text)
	assert.Equal(t, runs.Redacted, res.Messages[1].Text())
	_, err = kept.Call(t.Context(), []byte(`{}`))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, calls)
}
