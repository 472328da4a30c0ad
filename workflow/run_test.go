package workflow_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
)

func TestAJoinRunsOnceWhetherALongerBranchRanOrWasSkipped(t *testing.T) {
	for in, want := range map[string][]string{"go": {"goa gob1b2 true", "a", "b1", "b2", "j"}, "no": {"noa  false", "a", "j"}} {
		var c calls
		flow := define(t, func(in text) text {
			b := workflow.If(in, "wanted", is("go"), func(in text) text { return c.step(c.step(in, "b1"), "b2") })
			return workflow.Join2(c.step(in, "a"), b, "j", func(_ context.Context, a string, b workflow.Maybe[string]) (string, error) {
				c.note("j")
				value, ok := b.Get()
				return fmt.Sprintf("%s %s %t", a, value, ok), nil
			})
		})
		out, err := execute(t, newManager(), flow, in)
		require.NoError(t, err)
		assert.Equal(t, want, append([]string{out}, c.sorted()...))
	}
}

func TestBranchesNest(t *testing.T) {
	var c calls
	step := func(name string) func(text) text { return func(in text) text { return c.step(in, name) } }
	flow := define(t, func(in text) text {
		return workflow.IfElse(in, "first", is("1"), step("a"), func(in text) text {
			return workflow.IfElse(in, "second", is("2"), step("b"), func(in text) text { return in })
		})
	})
	for in, want := range map[string]string{"1": "1a", "2": "2b", "3": "3"} {
		out, err := flow.Run(t.Context(), in)
		require.NoError(t, err)
		assert.Equal(t, want, out)
	}
	assert.Equal(t, []string{"a", "b"}, c.sorted())
}

func TestStepsAndItemsShareTheConcurrencyLimit(t *testing.T) {
	for _, limit := range []struct{ flow, items, want int }{{1, 0, 1}, {3, 0, 3}, {0, 0, 8}, {0, 2, 3}} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var atWork, most int
			change := func(by int) { mu.Lock(); defer mu.Unlock(); atWork += by; most = max(most, atWork) }
			work := func(_ context.Context, in string) (string, error) {
				change(1)
				defer change(-1)
				time.Sleep(time.Second)
				return in, nil
			}
			flow := define(t, func(in text) workflow.Node[[]string] {
				items := workflow.Each(words(in), "item", work).With(workflow.StepOptions{Concurrency: limit.items})
				return workflow.After(items, workflow.Then(in, "beside", work))
			})
			out, err := flow.With(workflow.Options{Concurrency: limit.flow}).Run(t.Context(), "a b c d e f g h i j")
			require.NoError(t, err)
			assert.Equal(t, "[a b c d e f g h i j]", fmt.Sprint(out))
			assert.Equal(t, limit.want, most)
		})
	}
}

func TestATimeoutIsRetriedWithBackoffAndTheSameKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := map[string]int{}
		flow := define(t, func(in text) text {
			return workflow.Then(in, "slow", func(ctx context.Context, _ string) (string, error) {
				keys[runs.IdempotencyKey(ctx)]++
				<-ctx.Done()
				return "", ctx.Err()
			}).With(workflow.StepOptions{Timeout: time.Minute, MaxAttempts: 3})
		})
		m, start := newManager(), time.Now()
		_, err := execute(t, m, flow, "")
		require.ErrorIs(t, err, workflow.ErrTimeout)
		assert.ErrorContains(t, err, "step slow: 3 attempts failed")
		assert.Equal(t, 3*time.Minute+3*time.Second, time.Since(start))
		run, err := m.Load(t.Context(), "r")
		require.NoError(t, err)
		assert.Equal(t, runs.Failed, run.Status)

		_, err = execute(t, m, flow, "")
		require.ErrorIs(t, err, workflow.ErrTimeout)
		require.Len(t, keys, 1)
		for _, attempts := range keys {
			assert.Equal(t, 6, attempts, "a resume has all the attempts again")
		}
	})
}

func TestFatalErrorsAreNotRetried(t *testing.T) {
	for _, fatal := range []error{runs.ErrBudget, runs.ErrPaused, runs.ErrDenied, tool.Fatal(errBroken)} {
		var c calls
		flow := define(t, func(in text) text {
			return workflow.Then(in, "a", func(context.Context, string) (string, error) { c.note("a"); return "", fatal }).
				With(workflow.StepOptions{MaxAttempts: 4})
		})
		_, err := flow.Run(t.Context(), "")
		assert.ErrorIs(t, err, fatal)
		assert.Len(t, c.names, 1)
	}
}

func TestHooksSurroundEachAttempt(t *testing.T) {
	var c calls
	hook := func(name string) workflow.Hook {
		return workflow.Hook{
			Before: func(_ context.Context, a workflow.Attempt) error {
				c.note(fmt.Sprintf("%s< %v #%d %v", name, a, a.Number, a.Input))
				return nil
			},
			After: func(_ context.Context, _ workflow.Attempt, out any, err error) error {
				c.note(fmt.Sprintf("%s> %v %v", name, out, err))
				return nil
			},
		}
	}
	flow := define(t, func(in text) workflow.Node[[]string] {
		return workflow.Each(workflow.Collect(c.flaky(in, "a", 1).With(workflow.StepOptions{MaxAttempts: 2, FirstWait: 1})), "b", same)
	})
	_, err := flow.With(workflow.Options{Hooks: []workflow.Hook{hook("1")}}).With(workflow.Options{Hooks: []workflow.Hook{hook("2")}}).Run(t.Context(), "x")
	require.NoError(t, err)
	assert.Equal(t, []string{
		"1< a #1 x", "2< a #1 x", "a", "2>  broken", "1>  broken",
		"1< a #2 x", "2< a #2 x", "a", "2> xa <nil>", "1> xa <nil>",
		"1< b[1] #1 xa", "2< b[1] #1 xa", "2> xa <nil>", "1> xa <nil>",
	}, c.names)
}

func TestAHookCanFailAStep(t *testing.T) {
	var c calls
	flow := define(t, func(in text) text { return c.step(in, "a") })
	for ran, hook := range []workflow.Hook{
		{Before: func(context.Context, workflow.Attempt) error { return errBroken }},
		{After: func(context.Context, workflow.Attempt, any, error) error { return errBroken }},
	} {
		_, err := flow.With(workflow.Options{Hooks: []workflow.Hook{hook}}).Run(t.Context(), "")
		assert.ErrorIs(t, err, errBroken)
		assert.Len(t, c.names, ran)
	}
}

func TestAPanicOrAnExitEndsOneRun(t *testing.T) {
	misbehave := func(_ context.Context, in string) (string, error) {
		switch in {
		case "panic":
			panic("boom")
		case "exit":
			runtime.Goexit()
		}
		return in, nil
	}
	for _, flow := range []*workflow.Flow[string, []string]{
		define(t, func(in text) workflow.Node[[]string] { return workflow.Each(words(in), "a", misbehave) }),
		define(t, func(in text) workflow.Node[[]string] { return words(workflow.Then(in, "a", misbehave)) }),
	} {
		_, err := flow.Run(t.Context(), "panic")
		var caught *runs.PanicError
		require.ErrorAs(t, err, &caught)
		assert.Contains(t, caught.Stack(), "run_test.go")
		_, err = flow.Run(t.Context(), "exit")
		assert.ErrorContains(t, err, "exited")
		_, err = flow.Run(t.Context(), "fine")
		assert.NoError(t, err)
	}
}

func TestCancelOnFailureAwaitsTheSiblingsAndReportsOnlyTheFailure(t *testing.T) {
	started := make(chan struct{})
	var returned atomic.Bool
	flow := define(t, func(in text) workflow.Node[[]string] {
		return workflow.Collect(
			workflow.Then(in, "slow", func(ctx context.Context, _ string) (string, error) {
				defer returned.Store(true)
				close(started)
				<-ctx.Done()
				return "", ctx.Err()
			}),
			workflow.Then(in, "bad", func(context.Context, string) (string, error) { <-started; return "", errBroken }))
	})
	_, err := execute(t, newManager(), flow.With(workflow.Options{CancelOnFailure: true}), "")
	assert.EqualError(t, err, "step bad: broken")
	assert.True(t, returned.Load())
}

func TestEventsNameStepsItemsAndSkips(t *testing.T) {
	flow := define(t, func(in text) workflow.Node[[]string] {
		skipped := workflow.If(in, "never", is(""), func(in text) text { return workflow.Then(in, "fix", same) })
		return workflow.Each(words(workflow.After(in, skipped)), "try", same)
	})
	var trace metrics.Trace
	_, err := flow.Run(metrics.WithObserver(t.Context(), &trace), "a")
	require.NoError(t, err)
	var seen []string
	for _, e := range trace.Events(metrics.StepEnd, metrics.Progress) {
		seen = append(seen, e.Name+":"+e.Text)
	}
	assert.Equal(t, []string{"never:", "fix:step fix is skipped", "words:", "try[1]:", "try:"}, seen)
}
