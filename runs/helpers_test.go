package runs_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/runs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

type body = func(context.Context) error

// fixture runs code as the run "r", and notes the calls that were really made.
type fixture struct {
	*testing.T
	*runs.Manager
	opts runs.Options

	mu   sync.Mutex
	made []string
}

func inMemory(t *testing.T) *fixture { return onStore(t, runs.NewMemoryStore()) }

func onStore(t *testing.T, store runs.Store) *fixture {
	return &fixture{T: t, Manager: &runs.Manager{Store: store}, opts: runs.Options{Name: "job", ID: "r"}}
}

func onDisk(t *testing.T) (f *fixture, dir string) {
	store := runs.NewFileStore(t.TempDir())
	return onStore(t, store), store.Dir("r")
}

func asJob(code body) func(context.Context, string) (string, error) {
	return func(ctx context.Context, _ string) (string, error) { return "result", code(ctx) }
}

func (f *fixture) run(code body) error { return f.runIn(f.Context(), code) }

func (f *fixture) runIn(ctx context.Context, code body) error {
	f.made = nil
	_, err := runs.Execute(ctx, f.Manager, f.opts, "input", asJob(code))
	return err
}

func (f *fixture) replay(code body) error {
	f.made = nil
	_, err := runs.Replay(f.Context(), f.journal(), asJob(code))
	return err
}

// do makes a call whose function is code, if there is any.
func (f *fixture) do(ctx context.Context, call runs.Call, code ...body) error {
	_, err := runs.Do(ctx, call, func(ctx context.Context) (string, error) {
		f.mu.Lock()
		f.made = append(f.made, call.Name)
		f.mu.Unlock()
		return call.Name, inOrder(code...)(ctx)
	})
	return err
}

func (f *fixture) call(name string, effect runs.Effect, code ...body) body {
	return func(ctx context.Context) error { return f.do(ctx, runs.Call{Name: name, Effect: effect}, code...) }
}

func (f *fixture) step(name string, needs []string, code ...body) body {
	return func(ctx context.Context) error {
		return f.do(ctx, runs.Call{Name: name, Effect: runs.Composite, Kind: runs.KindStep, Needs: needs}, code...)
	}
}

func (f *fixture) load() *runs.Run {
	run, err := f.Load(f.Context(), "r")
	require.NoError(f, err)
	return run
}

func (f *fixture) journal() []byte {
	journal, err := f.Store.Read(f.Context(), "r")
	require.NoError(f, err)
	return journal
}

// crashedAfter returns a fixture whose journal ends with the first record that last accepts.
func (f *fixture) crashedAfter(last func(runs.Record) bool) *fixture {
	crashed := inMemory(f.T)
	lease, err := crashed.Store.Acquire(f.Context(), "r")
	require.NoError(f, err)
	for _, line := range bytes.Split(f.journal(), []byte("\n"))[:slices.IndexFunc(f.load().Records, last)+1] {
		require.NoError(f, lease.Append(f.Context(), line, true))
	}
	require.NoError(f, lease.Release(f.Context()))
	return crashed
}

func began(position string) func(runs.Record) bool {
	return func(r runs.Record) bool { return r.Type == runs.RecordBegin && r.Position == position }
}

func inOrder(code ...body) body {
	return func(ctx context.Context) error {
		for _, next := range code {
			if err := next(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func together(code ...body) body {
	return func(ctx context.Context) error {
		var group sync.WaitGroup
		errs := make([]error, len(code))
		for i, branch := range code {
			ctx := runs.Scope(ctx, string(rune('a'+i)))
			group.Go(func() { errs[i] = branch(ctx) })
		}
		group.Wait()
		return errors.Join(errs...)
	}
}

func fail(err error) body { return func(context.Context) error { return err } }

func failOnce(err error) body {
	return func(context.Context) (first error) {
		first, err = err, nil
		return first
	}
}

func ignoring(code body) body {
	return func(ctx context.Context) error {
		_ = code(ctx)
		return nil
	}
}

func approve(name string) body {
	return func(ctx context.Context) error { return runs.Approve(ctx, runs.Question{Name: name, Text: name + "?"}) }
}
