package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestTheNextCopyRemovesWhatAKilledProcessLeft(t *testing.T) {
	needUnix(t)
	if origin := os.Getenv("KILL_WITH_CLONE_OF"); origin != "" {
		clone, err := workspace.Clone(t.Context(), origin, workspace.Options{})
		require.NoError(t, err)
		_, err = clone.Scratch(t.Context(), workspace.ScratchOptions{})
		require.NoError(t, err)
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	origin, temp := repository(t, files{"a": "1"}), t.TempDir()
	others := files{"tenon-clone-1/a": "no owner", "tenon-clone-2-other/a": "another machine's", "tenon-clone-2-other.owner/a": ""}
	t.Setenv("TMPDIR", write(t, temp, others))
	checkouts := func() []string {
		found, err := filepath.Glob(filepath.Join(temp, "*", ".git"))
		require.NoError(t, err)
		return found
	}
	before := state(t, temp, 0)

	live, err := workspace.Clone(t.Context(), origin, workspace.Options{})
	require.NoError(t, err)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "KILL_WITH_CLONE_OF="+origin)
	require.Error(t, child.Run())
	require.Len(t, checkouts(), 3, "the child leaves two, and spares that of a live process")

	_, err = live.Scratch(t.Context(), workspace.ScratchOptions{})
	require.NoError(t, err)
	assert.Len(t, checkouts(), 2)
	assert.Equal(t, "1", content(t, live.Dir(), "a"))
	require.NoError(t, live.Close())
	assert.Equal(t, before, state(t, temp, 0))
}

func TestCopiesMadeAtOnceSpareEachOther(t *testing.T) {
	ws := openTree(t, files{"a": "1"})
	defer tempDirForClones(t)()
	var makers sync.WaitGroup
	for range 8 {
		makers.Go(func() {
			for range 5 {
				scratch, err := ws.Scratch(t.Context(), workspace.ScratchOptions{})
				if assert.NoError(t, err) {
					runtime.Gosched()
					assert.FileExists(t, filepath.Join(scratch.Dir(), "a"))
					assert.NoError(t, scratch.Close())
				}
			}
		})
	}
	makers.Wait()
}
