package workspace_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/killtest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

func crashTree(t *testing.T) string {
	return write(t, t.TempDir(), files{"a": "1", "gone/b": "2", "c": "3"})
}

func crashOps() []op {
	return []op{edit("a", "1", "9"), remove("gone/b"), rename("c", "new/dir/c"), create("z", "z")}
}

// crashSteps is four to stage and one more for the rename, the log, five to install, finish and clear.
const crashSteps = 13

func atStep(n int, do func() error) func(string) error {
	return func(string) error {
		if n--; n == 0 {
			return do()
		}
		return nil
	}
}

func TestAFailureAtAnyStepRollsBack(t *testing.T) {
	full := errors.New("disk full")
	for step := 1; step < crashSteps; step++ {
		ws := open(t, crashTree(t), workspace.Options{})
		before := state(t, ws.Dir(), fs.ModePerm)
		ws.BeforeStep(atStep(step, func() error { return full }))
		_, err := ws.Apply(t.Context(), crashOps()...)
		require.ErrorIs(t, err, full)
		assert.Equal(t, before, state(t, ws.Dir(), fs.ModePerm), "step %d", step)
	}
}

func TestAFailedRollbackListsWhatChanged(t *testing.T) {
	ws := open(t, crashTree(t), workspace.Options{})
	before := state(t, ws.Dir(), fs.ModePerm)
	ws.BeforeStep(func(name string) error {
		if name == "install z" || name == "restore a" {
			return errors.New("broken")
		}
		return nil
	})
	_, err := ws.Apply(t.Context(), crashOps()...)
	require.ErrorContains(t, err, "z: broken\nthese files are still changed")
	assert.True(t, strings.HasSuffix(err.Error(), "\na: broken"), err)

	ws.BeforeStep(nil)
	apply(t, ws)
	assert.Equal(t, before, state(t, ws.Dir(), fs.ModePerm), "the next transaction finishes the rollback")
}

func applyInRun(ctx context.Context, ws *workspace.Workspace, store string) error {
	_, err := runs.Execute(ctx, &runs.Manager{Store: runs.NewFileStore(store)}, runs.Options{Name: "crash", ID: "crash"}, crashOps(),
		func(ctx context.Context, ops []op) (workspace.Diff, error) { return ws.Apply(ctx, ops...) })
	return err
}

func TestAKillAtAnyStepIsAllOrNothing(t *testing.T) {
	if step, err := strconv.Atoi(os.Getenv("KILL_AT_STEP")); err == nil {
		ws := open(t, os.Getenv("KILL_IN"), workspace.Options{})
		ws.BeforeStep(atStep(step, killtest.Now))
		require.NoError(t, applyInRun(t.Context(), ws, os.Getenv("KILL_RUNS")))
		return
	}
	whole := open(t, crashTree(t), workspace.Options{})
	before := state(t, whole.Dir(), fs.ModePerm)
	apply(t, whole, crashOps()...)
	after := state(t, whole.Dir(), fs.ModePerm)

	for step := 1; step <= crashSteps; step++ {
		dir, store := crashTree(t), t.TempDir()
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "KILL_AT_STEP="+strconv.Itoa(step), "KILL_IN="+dir, "KILL_RUNS="+store)
		require.Error(t, child.Run())
		require.DirExists(t, filepath.Join(dir, ".tenon"), "step %d was not reached", step)

		ws, want := open(t, dir, workspace.Options{}), before
		require.NoError(t, ws.Recover(t.Context()))
		got := state(t, dir, fs.ModePerm)
		if step >= crashSteps-1 { // Every file is in place.
			want = after
		}
		assert.Equal(t, want, got, "step %d", step)
		require.NoError(t, applyInRun(t.Context(), ws, store), "step %d", step)
		assert.Equal(t, after, state(t, dir, fs.ModePerm), "resumed after step %d", step)
	}
}

func TestAnIntentThatCameWithTheRepositoryIsNotObeyed(t *testing.T) {
	intent := `{"dir":"/elsewhere","files":[{"path":"a","after":{"hash":"` + workspace.Hash([]byte("1")) + `","mode":493}}]}`
	ws := openTree(t, files{"a": "1", ".tenon/transaction/intent.json": intent})
	_, err := ws.Apply(t.Context(), create("b", ""))
	require.ErrorContains(t, err, "was not written for this directory")
	assert.Equal(t, "1", content(t, ws.Dir(), "a"))
}
