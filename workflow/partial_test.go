package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
)

// shouting has a step for each word, and a partial result that tells how far each node got.
func shouting(t *testing.T, options workflow.StepOptions, shout func(context.Context, string) (string, error)) *workflow.Flow[string, string] {
	return define(t, func(in text) text {
		list := words(in)
		var inner text
		skipped := workflow.If(in, "never", is(""), func(in text) text {
			inner = workflow.Then(in, "inner", same)
			return inner
		})
		options.Concurrency = 1
		loud := workflow.Each(workflow.After(list, skipped), "shout", shout).With(options)
		last := workflow.Then(loud, "print", func(_ context.Context, all []string) (string, error) { return fmt.Sprint(all), nil })
		return last.Partial(func(p workflow.Progress) string {
			return fmt.Sprintf("%s|%s|%s|%s", fmt.Sprint(list.SoFar(p)), fmt.Sprint(loud.SoFar(p)), fmt.Sprintln(inner.SoFar(p)), fmt.Sprintln(last.SoFar(p)))
		})
	})
}

func TestPartialResultHasTheWorkThatFinished(t *testing.T) {
	for name, stop := range map[string]func(context.Context, context.CancelFunc) error{
		"failure":      func(context.Context, context.CancelFunc) error { return errBroken },
		"cancellation": func(ctx context.Context, cancel context.CancelFunc) error { cancel(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			m, c := newManager(), &calls{}
			flow := shouting(t, workflow.StepOptions{}, func(ctx context.Context, word string) (string, error) {
				if c.note(word) == 1 && word == "b" {
					return "half", stop(ctx, cancel)
				}
				return word + "!", nil
			})
			out, err := flow.Execute(ctx, m, runs.Options{ID: "r"}, "a b c")
			require.Error(t, err)
			require.Equal(t, "[a b c] true|[a!] false| false\n| false\n", out)

			out, err = execute(t, m, flow, "a b c")
			require.NoError(t, err)
			require.Equal(t, "[a! b! c!]", out)
			require.Equal(t, []string{"a", "b", "b", "c"}, c.sorted())
		})
	}
}

func TestContinueAfterStartsTheOtherItemsAndRetriesOnResume(t *testing.T) {
	m, c := newManager(), &calls{}
	flow := shouting(t, workflow.StepOptions{ContinueAfter: errBroken}, func(_ context.Context, word string) (string, error) {
		switch first := c.note(word) == 1; {
		case first && (word == "a" || word == "c"):
			return "", errBroken
		case first && word == "d":
			return "", errors.New("down")
		}
		return word + "!", nil
	})
	out, err := execute(t, m, flow, "a b c d e")
	require.EqualError(t, err, "step shout: item 4: down\nitem 1: broken (and 1 more)")
	require.Contains(t, out, "|[b!] false|")

	out, err = execute(t, m, flow, "a b c d e")
	require.NoError(t, err)
	require.Equal(t, "[a! b! c! d! e!]", out)
	require.Equal(t, []string{"a", "a", "b", "c", "c", "d", "d", "e"}, c.sorted())
}

func TestPartialIsChecked(t *testing.T) {
	_, err := workflow.Define("flow", func(in text) text {
		first := workflow.Then(in, "first", same).Partial(func(workflow.Progress) string { return "" })
		return workflow.Then(first, "second", same).With(workflow.StepOptions{ContinueAfter: errBroken}).Partial(nil)
	})
	require.ErrorIs(t, err, workflow.ErrInvalid)
	for _, fault := range []string{"only for the node that is the flow's result", "Partial needs a function", "ContinueAfter"} {
		require.ErrorContains(t, err, fault)
	}

	_, err = define(t, func(in text) text {
		return (&calls{}).flaky(in, "step", 1).Partial(func(workflow.Progress) string { panic("oops") })
	}).Run(t.Context(), "")
	require.ErrorIs(t, err, errBroken)
	require.ErrorAs(t, err, new(*runs.PanicError))
}
