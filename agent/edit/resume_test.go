package edit_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/killtest"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

// A killed run has changed conf under a check that reads only the file other.
type killed struct {
	*project
	store  runs.Store
	checks int
}

func killAfter(t *testing.T, position string) *killed {
	in := func(dir string) *killed {
		k := &killed{project: projectIn(t, dir, nil), store: runs.NewFileStore(filepath.Join(dir, runs.DefaultDir))}
		k.onCheck = func() error { k.checks++; return nil }
		return k
	}
	return in(killtest.Child(t, func(dir string) {
		k := in(dir)
		k.write(files{"conf": "port = 80\n", "other": "good"})
		k.store = killtest.AfterCall(k.store, position)
		_, err := k.resume(proposes(replace("conf", "80", "81")))
		require.NoError(t, err)
	}))
}

func (k *killed) job(replies ...providertest.Reply) func(context.Context, string) (*edit.Result, error) {
	editor := &edit.Editor{Provider: providertest.Script(replies...), Check: holds("other", "good")}
	return func(ctx context.Context, instruction string) (*edit.Result, error) {
		return editor.Open(k.ws).Execute(ctx, instruction, "conf")
	}
}

func (k *killed) resume(replies ...providertest.Reply) (*edit.Result, error) {
	return runs.Execute(k.Context(), &runs.Manager{Store: k.store}, runs.Options{Name: "edit", ID: "one"}, "Use 81.", k.job(replies...))
}

func (k *killed) replay() (*edit.Result, error) {
	journal, err := k.store.Read(k.Context(), "one")
	require.NoError(k, err)
	return runs.Replay(k.Context(), journal, k.job())
}

func TestAVerdictOnTheSameTreeIsKept(t *testing.T) {
	k := killAfter(t, "check/1")
	result, err := k.resume()
	require.NoError(t, err)
	assert.Equal(t, edit.Applied, result.Status)
	assert.Zero(t, k.checks)
}

func TestAResumeChecksAChangedTreeAgain(t *testing.T) {
	k := killAfter(t, "check/1")
	k.write(files{"other": "bad"})
	result, err := k.resume(proposes(replace("conf", "80", "81"), replace("other", "bad", "good")))
	require.NoError(t, err)
	assert.Equal(t, 2, result.Attempts, "the failure went back for repair, and the first reply was not paid for again")
	assert.Equal(t, "good", k.read("other"))

	replayed, err := k.replay()
	require.NoError(t, err)
	assert.Equal(t, result.Patch, replayed.Patch)
	assert.Equal(t, 3, k.checks, "one of them is the new baseline")
}

func TestAnAppliedChangeIsCheckedAgainToo(t *testing.T) {
	k := killAfter(t, "apply-diff/1")
	k.write(files{"other": "bad"})
	result, err := k.resume()
	require.ErrorIs(t, err, edit.ErrCheckFailed)
	assert.Contains(t, result.Terminal(), "Changed conf. The check failed")
	_, err = k.replay()
	require.ErrorIs(t, err, edit.ErrCheckFailed)

	k.write(files{"other": "good again"})
	result, err = k.resume()
	require.NoError(t, err)
	assert.Contains(t, result.Terminal(), "Changed conf. The check passed.")
	assert.Equal(t, "port = 81\n", k.read("conf"))
}
