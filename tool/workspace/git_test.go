package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestGitRunsNothingThatTheRepositoryConfigures(t *testing.T) {
	library := repository(t, files{"s.txt": "old\n", ".gitattributes": "*.txt filter=inner\n"})
	dir := repository(t, files{"a.txt": "old\n", ".gitattributes": "*.txt filter=My.Filter diff=mine\n"})
	git(t, dir, "submodule", "add", library, "sub")
	commit(t, dir, nil)

	marker := filepath.ToSlash(filepath.Join(t.TempDir(), "ran"))
	program := "touch '" + marker + "'; cat"
	hook := "#!/bin/sh\ntouch '" + marker + "'\n"
	write(t, dir, files{"a.txt": "new\n", "sub/s.txt": "new\n", ".git/hooks/post-index-change": hook, ".git/hooks/pre-commit": hook})
	git(t, filepath.Join(dir, "sub"), "config", "filter.inner.clean", program)
	git(t, dir, "config", "include.path", "more")
	for _, key := range []string{"core.fsmonitor", "filter.My.Filter.clean", "filter.My.Filter.smudge", "diff.external", "diff.mine.textconv", "diff.mine.command"} {
		git(t, dir, "config", "--file=.git/more", key, program)
	}
	git(t, dir, "config", "filter.My.Filter.required", "true")
	git(t, dir, "config", "user.name", "a")
	git(t, dir, "config", "user.email", "a@example.com")

	ws := open(t, dir, workspace.Options{})
	diff, err := ws.Git(t.Context(), "diff", "--", "a.txt")
	require.NoError(t, err)
	assert.Contains(t, string(diff), "-old\n+new\n")
	for _, args := range [][]string{{"status"}, {"diff"}, {"add", "-A"}, {"commit", "-m", "x"}, {"log", "-p"}, {"checkout", "HEAD~", "--", "a.txt"}} {
		_, err := ws.Git(t.Context(), args...)
		require.NoError(t, err, args)
		require.NoFileExists(t, marker, args)
	}

	git(t, dir, "add", "--renormalize", "a.txt")
	assert.FileExists(t, marker, "plain git should have run the programs")
}

func TestGitStaysInTheWorkspace(t *testing.T) {
	dir := repository(t, files{"a": "", "[ab]": ""})
	git(t, dir, "config", "core.worktree", write(t, t.TempDir(), files{"elsewhere": ""}))
	ws := open(t, dir, workspace.Options{})
	out, err := ws.Git(t.Context(), "status", "--porcelain")
	require.NoError(t, err)
	assert.Empty(t, string(out))

	out, err = ws.Git(t.Context(), "ls-files", "--", "[ab]")
	require.NoError(t, err)
	assert.Equal(t, "[ab]\n", string(out))

	_, err = ws.Git(t.Context(), "fetch", repository(t, files{"b": ""}))
	var failed *workspace.GitError
	require.ErrorAs(t, err, &failed)
	assert.Contains(t, failed.Output, "not allowed")
}

func TestCommitIsEmptyWhereThereIsNone(t *testing.T) {
	ws := openTree(t, nil)
	_, err := ws.Git(t.Context(), "status")
	assert.ErrorIs(t, err, workspace.ErrNotRepository)
	for range 2 {
		id, err := ws.Commit(t.Context())
		require.NoError(t, err)
		assert.Empty(t, id)
		git(t, ws.Dir(), "init", "-q")
	}
	require.NoError(t, ws.Close())
	_, err = os.Stat(ws.Dir())
	assert.NoError(t, err, "closing must not remove a user's directory")
}

func TestTheUsersSettingsChangeNoOutput(t *testing.T) {
	dir := repository(t, files{"a": "1\n\n2\n", "sub/z": "1\n"})
	first := git(t, dir, "rev-parse", "HEAD")
	git(t, write(t, dir, files{"a": "3\n\n4\n", "sub/z": "2\n"}), "commit", "-qam", "Größe")
	home := write(t, t.TempDir(), files{"order": "sub/*\n", ".gitconfig": `[diff]
relative = true
interHunkContext = 5
suppressBlankEmpty = true
orderFile = ~/order
[i18n]
logOutputEncoding = latin1
[protocol]
version = 0
`})
	opts := workspace.Options{Executor: &shell.Host{Env: []string{"HOME=" + home}}}
	ws := open(t, filepath.Join(dir, "sub"), opts)
	for _, args := range [][]string{{"diff", first}, {"diff", "--unified=0", first}, {"log", "--format=%s"}} {
		out, err := ws.Git(t.Context(), args...)
		require.NoError(t, err)
		assert.Equal(t, git(t, dir, args...)+"\n", string(out))
	}
	opts.Ref = first
	clone, err := workspace.Clone(t.Context(), dir, opts)
	require.NoError(t, err)
	require.NoError(t, clone.Close())
}
