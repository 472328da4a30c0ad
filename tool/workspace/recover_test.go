package workspace_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/killtest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// An interruption is a repository in which a run was killed after it had begun to remove gone and later, and
// then to replace a, b, c and d.
type interruption struct {
	*testing.T
	dir, runs string
}

func interrupt(t *testing.T, step string) interruption {
	at := func(dir string) interruption {
		return interruption{t, filepath.Join(dir, "repo"), filepath.Join(dir, "runs")}
	}
	return at(killtest.Child(t, func(dir string) {
		i := at(dir)
		git(t, write(t, i.dir, files{"a": "1", "b": "1", "c": "1", "d": "1", "gone": "1", "later": "1"}), "init", "-q")
		commit(t, i.dir, nil)
		ws := open(t, i.dir, workspace.Options{})
		ws.BeforeStep(func(name string) error {
			if name == step {
				return killtest.Now()
			}
			return nil
		})
		require.NoError(t, i.run(ws))
	}))
}

func (i interruption) run(ws *workspace.Workspace) error {
	_, err := runs.Execute(i.Context(), &runs.Manager{Store: runs.NewFileStore(i.runs)}, runs.Options{Name: "job", ID: "job"}, 0,
		func(ctx context.Context, _ int) (workspace.Diff, error) {
			return ws.Apply(ctx, edit("a", "1", "2"), edit("b", "1", "2"), edit("c", "1", "2"), edit("d", "1", "2"), remove("gone"), remove("later"))
		})
	return err
}

func (i interruption) contents() (all string) {
	for _, name := range []string{"a", "b", "c", "d", "gone", "later"} {
		data, err := os.ReadFile(filepath.Join(i.dir, name))
		if err != nil {
			data = []byte("-")
		}
		all += string(data)
	}
	return all
}

func warningsOf(ctx context.Context, said *string) context.Context {
	return metrics.WithObserver(ctx, metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
		if e.Kind == metrics.Warning {
			*said += e.Text
		}
	}))
}

func (i interruption) recover() (said string) {
	require.NoError(i, open(i, i.dir, workspace.Options{}).Recover(warningsOf(i.Context(), &said)))
	assert.NoDirExists(i, filepath.Join(i.dir, ".tenon"))
	return said
}

func TestReadingRecoversNothing(t *testing.T) {
	i := interrupt(t, "install c")
	before := state(t, i.dir, fs.ModePerm)
	ws := open(t, i.dir, workspace.Options{})
	_, err := runs.Execute(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "read"}, 0, func(ctx context.Context, _ int) (int, error) {
		ctx, err := ws.Join(ctx)
		require.NoError(t, err)
		_, err = ws.Preview(ctx, edit("c", "1", "3"))
		require.NoError(t, err)
		scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{})
		require.NoError(t, err)
		_, err = scratch.Apply(ctx, edit("c", "1", "3"))
		return 0, err
	})
	require.NoError(t, err)
	assert.Equal(t, before, state(t, i.dir, fs.ModePerm))

	assert.Contains(t, i.recover(), "these files were put back: a, b, gone, later")
	assert.Equal(t, "111111", i.contents())
}

func TestRecoveryLeavesWhatWasDoneByHand(t *testing.T) {
	i := interrupt(t, "install c")
	write(t, i.dir, files{"b": "2", "c": "2"})
	later := time.Now().Add(time.Minute) // The clock of a file system may be coarse.
	require.NoError(t, os.Chtimes(filepath.Join(i.dir, "b"), later, later))
	assert.Contains(t, i.recover(), "put back: a, gone, later; these were finished, changed or committed since, and stay: b, c")
	assert.Equal(t, "122111", i.contents())
}

func TestRecoveryLeavesWhatWasRemovedByHand(t *testing.T) {
	i := interrupt(t, "install later")
	require.NoError(t, os.Remove(filepath.Join(i.dir, "later")))
	i.recover()
	assert.Equal(t, "11111-", i.contents())
}

func TestRecoveryLeavesWhatWasCommitted(t *testing.T) {
	i := interrupt(t, "install c")
	git(t, i.dir, "commit", "-qm", "a part", "a", "gone")
	assert.Contains(t, i.recover(), "put back: b, later; these were finished, changed or committed since, and stay: a, gone")
	assert.Equal(t, "2111-1", i.contents())
}

func TestAChangeThatWasFinishedAndCommittedStays(t *testing.T) {
	i := interrupt(t, "install c")
	commit(t, i.dir, files{"c": "2", "d": "2"})
	require.ErrorIs(t, i.run(open(t, i.dir, workspace.Options{})), workspace.ErrConflict)
	assert.Empty(t, git(t, i.dir, "status", "--short"))
}

func TestAResumeAcceptsAChangeThatWasFinishedByHand(t *testing.T) {
	i := interrupt(t, "install c")
	write(t, i.dir, files{"c": "2", "d": "2"})
	ws := open(t, i.dir, workspace.Options{})
	ws.BeforeStep(func(name string) error {
		assert.Equal(t, "clear", name, "no file is written")
		return nil
	})
	require.NoError(t, i.run(ws))
	assert.Equal(t, "2222--", i.contents())
}

func TestARerunUndoesNothingThatWasCommitted(t *testing.T) {
	j := newJob(t, jobRepository(t))
	j.begin()
	commit(t, j.source, nil)
	_, err := j.execute("edit")
	require.ErrorIs(t, err, workspace.ErrConflict)
	assert.Empty(t, git(t, j.source, "status", "--short"))
}
