package workflow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type text = workflow.Node[string]

var errBroken = errors.New("broken")

func define[In, Out any](t testing.TB, build func(workflow.Node[In]) workflow.Node[Out]) *workflow.Flow[In, Out] {
	t.Helper()
	flow, err := workflow.Define("flow", build)
	require.NoError(t, err)
	return flow
}

func newManager() *runs.Manager { return &runs.Manager{Store: runs.NewMemoryStore()} }

func execute[Out any](t *testing.T, m *runs.Manager, flow *workflow.Flow[string, Out], in string) (Out, error) {
	return flow.Execute(t.Context(), m, runs.Options{ID: "r"}, in)
}

// calls notes which functions ran.
type calls struct {
	mu    sync.Mutex
	names []string
}

// note returns how often name has been noted.
func (c *calls) note(name string) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.names = append(c.names, name)
	for _, noted := range c.names {
		if noted == name {
			count++
		}
	}
	return count
}

func (c *calls) sorted() []string { return slices.Sorted(slices.Values(c.names)) }

// step adds a step that appends its name to its input.
func (c *calls) step(from text, name string) text { return c.flaky(from, name, 0) }

// flaky is step, failing that many times first.
func (c *calls) flaky(from text, name string, failures int) text {
	return workflow.Then(from, name, func(_ context.Context, in string) (string, error) {
		if c.note(name) <= failures {
			return "", errBroken
		}
		return in + name, nil
	})
}

func same[T any](_ context.Context, in T) (T, error) { return in, nil }

func words(in text) workflow.Node[[]string] {
	return workflow.Then(in, "words", func(_ context.Context, in string) ([]string, error) { return strings.Fields(in), nil })
}

func is(want string) func(context.Context, string) (bool, error) {
	return func(_ context.Context, in string) (bool, error) { return in == want, nil }
}

func ask(ctx context.Context, in string) (string, error) {
	return in, runs.Approve(ctx, runs.Question{Name: "ok", Text: in + "?"})
}

// answerAll returns how many pauses there were.
func answerAll(t *testing.T, m *runs.Manager, approved bool) int {
	run, err := m.Load(t.Context(), "r")
	require.NoError(t, err)
	for _, pause := range run.Pauses {
		require.NoError(t, m.Answer(t.Context(), "r", pause.ID, runs.Decision{Approved: approved}))
	}
	return len(run.Pauses)
}
