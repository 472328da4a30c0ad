package runs_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

// looks makes a call that holds while *world stays the same, and then one whose input is what it saw.
func (f *fixture) looks(world *string) body {
	return func(ctx context.Context) error {
		seen, err := runs.Redo(ctx, runs.Call{Name: "look"},
			func(_ context.Context, seen string) (bool, error) { return seen == *world, nil },
			func(context.Context) (string, error) { f.made = append(f.made, "look"); return *world, nil })
		if err != nil {
			return err
		}
		return inOrder(f.call("same", runs.Once), func(ctx context.Context) error {
			return f.do(ctx, runs.Call{Name: "follows", Input: seen})
		}, f.call("judges it", runs.Once))(ctx)
	}
}

func TestRedoRepeatsOnlyWhatFollowsFromAnOutdatedResult(t *testing.T) {
	f, world := inMemory(t), "a"
	job := f.looks(&world)
	require.NoError(t, f.run(job))

	f.opts.Stale = func(context.Context) (bool, error) { return true, nil }
	require.NoError(t, f.run(job))
	assert.Empty(t, f.made)
	for _, world = range []string{"b", "a"} {
		require.NoError(t, f.run(job))
		assert.Equal(t, []string{"look", "follows", "judges it"}, f.made)
	}

	world = "c"
	require.NoError(t, f.replay(job))
	assert.Empty(t, f.made)
}

func TestAnObjectionLeavesAFinishedRunAsItIs(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.run(f.call("a", runs.Once)))
	before := f.journal()
	f.opts.Stale = func(context.Context) (bool, error) { return false, errBroken }
	require.ErrorIs(t, f.run(f.call("a", runs.Once)), errBroken)
	assert.Equal(t, before, f.journal())
}

func TestAReplayDoesWithoutAnOptionalCall(t *testing.T) {
	f := inMemory(t)
	require.NoError(t, f.run(inOrder()))
	require.NoError(t, f.replay(func(ctx context.Context) error { return f.do(ctx, runs.Call{Name: "new", Optional: true}) }))
	assert.Empty(t, f.made)
	require.ErrorIs(t, f.replay(f.call("new", runs.Once)), runs.ErrDiverged)
}
