package workspace_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestAStateHoldsUntilAFileChanges(t *testing.T) {
	for name, c := range map[string]struct {
		change     files
		tree, file bool
	}{
		"the same bytes":  {files{"a": "1"}, true, true},
		"an ignored file": {files{"out/x": "1"}, true, true},
		"the named file":  {files{"a": "2"}, false, false},
		"a missing file":  {files{"missing": ""}, false, false},
		"another file":    {files{"dir/b": "2"}, false, true},
		"a new link":      {files{"link": "-> a"}, false, true},
	} {
		ws := openTree(t, files{"a": "1", "dir/b": "1", ".gitignore": "out\n", ".env": "A=1"})
		tree, err := ws.State(t.Context(), workspace.Tree)
		require.NoError(t, err)
		named, err := ws.State(t.Context(), "a", "missing", ".env")
		require.NoError(t, err)
		assert.Equal(t, workspace.State{"a": workspace.Hash([]byte("1")), "missing": "", ".env": ""}, named)

		write(t, ws.Dir(), c.change)
		for want, state := range map[*bool]workspace.State{&c.tree: tree, &c.file: named, new(false): nil} {
			holds, err := ws.Holds(t.Context(), state)
			require.NoError(t, err)
			assert.Equal(t, *want, holds, name)
		}
	}
}

func TestAFinishedRunIsHeldAgainstTheFiles(t *testing.T) {
	ws, manager, entered := open(t, repository(t, files{"a": "1", "b": "1", "other": "1"}), workspace.Options{}), &runs.Manager{Store: runs.NewMemoryStore()}, 0
	repeat := func(stale func(context.Context) (bool, error)) error {
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: "job", Stale: stale}, 0, func(ctx context.Context, _ int) (workspace.Diff, error) {
			entered++
			if _, err := runs.Redo(ctx, runs.Call{Name: "look"}, ws.Holds, func(ctx context.Context) (workspace.State, error) { return ws.State(ctx, workspace.Tree) }); err != nil {
				return workspace.Diff{}, err
			}
			return ws.Apply(ctx, edit("a", "1", "2"), rename("b", "c"))
		})
		return err
	}
	takeBack := func() {
		git(t, ws.Dir(), "checkout", ".")
		require.NoError(t, os.Remove(filepath.Join(ws.Dir(), "c")))
	}
	require.NoError(t, repeat(ws.Stale))
	require.NoError(t, repeat(ws.Stale))
	assert.Equal(t, 1, entered, "the run's own changes do not count")

	takeBack()
	require.ErrorContains(t, repeat(ws.Stale), "not as the run left them: a, b, c.")
	require.NoError(t, repeat(ws.Reapply))
	assert.Equal(t, "2", content(t, ws.Dir(), "a"))
	assert.Equal(t, 1, entered)

	write(t, ws.Dir(), files{"new": "1"})
	require.NoError(t, repeat(ws.Reapply))
	require.NoError(t, repeat(ws.Reapply))
	assert.Equal(t, 2, entered)

	takeBack()
	write(t, ws.Dir(), files{"other": "2"})
	require.ErrorIs(t, repeat(ws.Reapply), workspace.ErrConflict, "no verdict covers the change on this tree")
	assert.Equal(t, "1", content(t, ws.Dir(), "a"))
}
