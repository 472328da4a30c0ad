package workspace_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func sh(ctx context.Context, ws *workspace.Workspace, script string) (shell.Result, error) {
	return ws.Run(ctx, shell.Command{Args: []string{"sh", "-ec", script}, Env: []string{"PATH=" + os.Getenv("PATH")}})
}

func TestScratchCopyHasUncommittedWorkAndDiffsOnlyItsOwn(t *testing.T) {
	needUnix(t)
	dir := repository(t, files{"a": "1\n", "dirty": "old\n", "deleted": "d", "dir/x": "x", "file": "f", ".gitignore": "build/\ndeps/\n"})
	write(t, dir, files{"dirty": "mine\n", "untracked": "u", "link": "-> a", ".env": "KEY=1", "build/out": "o", "deps/lib": "l"})
	require.NoError(t, os.Remove(filepath.Join(dir, "deleted")))
	ws, before := open(t, dir, workspace.Options{}), state(t, dir, fs.ModePerm)

	scratch, err := ws.Scratch(t.Context(), workspace.ScratchOptions{Include: []string{"deps"}})
	require.NoError(t, err)
	want := state(t, dir, 0o100)
	for _, name := range []string{".env", "build", "build/out"} {
		delete(want, name)
	}
	require.Equal(t, want, state(t, scratch.Dir(), 0o100))

	apply(t, scratch, edit("dirty", "mine", "ours"))
	res, err := sh(t.Context(), scratch, `echo 2 >a; chmod -x untracked; printf '\0\1' >bin; mkdir build; echo o >build/new
		rm -r dir file link; echo d >dir; mkdir file; echo f >file/f; echo l >link`)
	require.NoError(t, err)
	require.Zero(t, res.ExitCode, res.Output)
	diff, err := scratch.Diff(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "bin", "dir", "dir/x", "dirty", "file", "file/f", "link", "untracked"}, diff.Paths())
	assert.Contains(t, diff.Patch, "-mine\n+ours\n")
	require.Equal(t, before, state(t, dir, fs.ModePerm))

	_, err = ws.ApplyDiff(t.Context(), diff)
	require.NoError(t, err)
	applied := state(t, dir, 0o100)
	_, err = ws.Undo(t.Context(), diff)
	require.NoError(t, err)
	require.Equal(t, before, state(t, dir, fs.ModePerm))
	gitApply(t, dir, diff.Patch)
	assert.Equal(t, applied, state(t, dir, 0o100))

	require.NoError(t, ws.Close())
	assert.NoDirExists(t, scratch.Dir())
}

func TestScratchCopiesOfPlainFoldersSubdirectoriesAndCopies(t *testing.T) {
	repo := repository(t, files{"go.mod": "m", "svc/a": "1"})
	for _, dir := range []string{write(t, t.TempDir(), files{"a": "1"}), filepath.Join(repo, "svc"), write(t, filepath.Join(repo, "new"), files{"a": "1"})} {
		ws := open(t, dir, workspace.Options{Protect: []string{"frozen"}})
		ctx, err := ws.Join(t.Context())
		require.NoError(t, err)
		first, err := ws.Scratch(ctx, workspace.ScratchOptions{})
		require.NoError(t, err)
		apply(t, first, edit("a", "1", "2"))
		second, err := first.Scratch(ctx, workspace.ScratchOptions{})
		require.NoError(t, err)
		require.NoError(t, first.Close())

		opened, err := second.Ref().Open(ctx)
		require.NoError(t, err)
		assert.Equal(t, "2", content(t, opened.Dir(), "a"))
		assert.ErrorIs(t, opened.Writable("frozen"), workspace.ErrProtected)
		diff, err := opened.Diff(ctx)
		require.NoError(t, err)
		assert.True(t, diff.Empty())
		_, err = first.Ref().Open(ctx)
		assert.ErrorContains(t, err, "was closed")
	}
}

func TestIncludedFilesMayBeLargeAndSecretsAreNamed(t *testing.T) {
	needUnix(t)
	large := strings.Repeat("x", 200)
	dir := repository(t, files{".gitignore": "deps/\n"})
	write(t, dir, files{"deps/tool": large, "deps/bin/tool": "-> ../tool", "deps/ca.pem": "k"})
	var warnings string
	ctx := metrics.WithObserver(t.Context(), metrics.ObserverFunc(func(_ context.Context, e metrics.Event) { warnings += e.Text }))
	scratch, err := open(t, dir, workspace.Options{MaxFileBytes: 100}).Scratch(ctx, workspace.ScratchOptions{Include: []string{"deps"}})
	require.NoError(t, err)
	want := state(t, dir, 0o100)
	delete(want, "deps/ca.pem")
	assert.Equal(t, want, state(t, scratch.Dir(), 0o100))
	assert.Contains(t, warnings, "left out of the scratch copy: deps/ca.pem")
}
