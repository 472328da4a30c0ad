package workflow_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
)

type outcomes = workflow.Node[[]workflow.Outcome[string]]

func TestEachStopsAtAFailureAndResumesAtThatItem(t *testing.T) {
	var c calls
	flow := define(t, func(in text) workflow.Node[[]string] {
		return workflow.EachWith(c.step(in, "s"), words(in), "try", func(_ context.Context, shared, item string) (string, error) {
			if c.note(item) == 1 && item == "b" {
				return "", errBroken
			}
			return item + "/" + shared, nil
		}).With(workflow.StepOptions{Concurrency: 1})
	})
	m := newManager()
	_, err := execute(t, m, flow, "a b c")
	require.EqualError(t, err, "step try: item 2: broken")
	out, err := execute(t, m, flow, "a b c")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/a b cs", "b/a b cs", "c/a b cs"}, out)
	assert.Equal(t, []string{"s", "a", "b", "b", "c"}, c.names)

	out, err = flow.Run(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, []string{}, out)
}

func TestOutcomesKeepFailuresButNotPauses(t *testing.T) {
	var c calls
	flow := define(t, func(in text) outcomes {
		return workflow.TryEach(words(in), "try", func(ctx context.Context, item string) (string, error) {
			switch c.note(item); item {
			case "poor":
				return "half", fmt.Errorf("%w, and %w", runs.ErrBudget, errBroken)
			case "ask":
				return ask(ctx, item)
			}
			return item, nil
		})
	})
	m := newManager()
	_, err := execute(t, m, flow, "fine poor ask ask")
	require.ErrorIs(t, err, runs.ErrPaused)
	assert.Equal(t, 2, answerAll(t, m, false))
	out, err := execute(t, m, flow, "fine poor ask ask")
	require.NoError(t, err)
	assert.Equal(t, []string{"ask", "ask", "ask", "ask", "fine", "poor"}, c.sorted())

	for i, want := range []error{nil, runs.ErrBudget, runs.ErrDenied, runs.ErrDenied} {
		_, err := out[i].Get()
		assert.ErrorIs(t, err, want)
	}
	fresh, err := flow.Run(t.Context(), "fine poor")
	require.NoError(t, err)
	assert.Equal(t, fresh, out[:2], "a resumed outcome equals a fresh one")
	assert.Equal(t, "half", out[1].Value)
}

func TestACancellationIsNoOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	flow := define(t, func(in text) outcomes {
		return workflow.TryEachWith(in, words(in), "try", func(ctx context.Context, _, item string) (string, error) {
			cancel()
			return item, ctx.Err()
		})
	})
	m := newManager()
	_, err := flow.Execute(ctx, m, runs.Options{ID: "r"}, "a b")
	require.ErrorIs(t, err, context.Canceled)
	out, err := flow.Resume(t.Context(), m, runs.Options{ID: "r"})
	require.NoError(t, err)
	assert.Equal(t, []workflow.Outcome[string]{{Value: "a"}, {Value: "b"}}, out)
}

func TestRepeatResumesAtItsRoundAndFailsAtItsBound(t *testing.T) {
	var c calls
	flow := define(t, func(in text) text {
		return workflow.Repeat(in, "grow", 3, func(ctx context.Context, in string) (string, error) {
			current, _ := workflow.Current(ctx)
			assert.Equal(t, in, current.Input)
			if c.note(current.String()) == 1 && current.Index == 2 {
				return "", errBroken
			}
			return in + "x", nil
		}, func(_ int, value string) bool { return value == "xxx" })
	})
	m := newManager()
	_, err := execute(t, m, flow, "")
	require.EqualError(t, err, "step grow: round 2: broken")
	out, err := execute(t, m, flow, "")
	require.NoError(t, err)
	assert.Equal(t, "xxx", out)
	assert.Equal(t, []string{"grow[1]", "grow[2]", "grow[2]", "grow[3]"}, c.names)

	out, err = flow.Run(t.Context(), "y")
	assert.ErrorIs(t, err, workflow.ErrRepeatLimit)
	assert.Equal(t, "yxxx", out)
}

func TestAResumedOutcomeMatchesEverySentinel(t *testing.T) {
	errWrapping := fmt.Errorf("badly %w", errBroken)
	flow := define(t, func(in text) outcomes {
		return workflow.TryEach(words(in), "try", func(ctx context.Context, item string) (string, error) {
			if item == "ask" {
				return ask(ctx, item)
			}
			return "", errWrapping
		}).With(workflow.StepOptions{MaxAttempts: 2, FirstWait: 1})
	})
	m := newManager()
	_, err := execute(t, m, flow, "fail ask")
	require.ErrorIs(t, err, runs.ErrPaused)
	answerAll(t, m, true)
	out, err := execute(t, m, flow, "fail ask")
	require.NoError(t, err)
	_, err = out[0].Get()
	assert.ErrorIs(t, err, errWrapping)
	assert.ErrorIs(t, err, errBroken)
}
