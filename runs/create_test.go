package runs_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

func TestCreateQueuesOneRunForAResume(t *testing.T) {
	ctx, manager := t.Context(), &runs.Manager{Store: runs.NewFileStore(t.TempDir())}
	opts := runs.Options{Name: "shout", ID: "a", Repository: "repo", Budget: runs.Budget{Tokens: 9}}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { assert.NoError(t, runs.Create(ctx, manager, opts, "hello")) })
	}
	group.Wait()
	assert.ErrorIs(t, runs.Create(ctx, manager, opts, "other"), runs.ErrDiverged)
	assert.ErrorIs(t, runs.Create(ctx, manager, runs.Options{Name: "shout", ID: "a"}, "hello"), runs.ErrDiverged)
	assert.ErrorIs(t, runs.Create(ctx, manager, runs.Options{Name: "shout"}, "hello"), runs.ErrInvalid)

	run, err := manager.Load(ctx, "a")
	require.NoError(t, err)
	assert.Equal(t, runs.Queued, run.Status)
	assert.Len(t, run.Records, 1)
	states, err := manager.List(ctx)
	require.NoError(t, err)
	require.Len(t, states, 1)
	assert.Equal(t, runs.Queued, states[0].Status)

	out, err := runs.Resume(ctx, manager, runs.Options{ID: "a"}, func(ctx context.Context, in string) (string, error) {
		run, err := manager.Load(ctx, "a")
		require.NoError(t, err)
		assert.Equal(t, runs.Running, run.Status)
		assert.Equal(t, runs.Amount{Tokens: 9}, run.Limit)
		return strings.ToUpper(in), runs.Create(ctx, manager, opts, in)
	})
	require.NoError(t, err)
	assert.Equal(t, "HELLO", out)
}
