package workspace_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// tempDirForClones returns a check that no clone is left.
func tempDirForClones(t *testing.T) func() {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return func() {
		left, err := filepath.Glob(filepath.Join(dir, "tenon-*"))
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestCloneTakesOneCommitOfAnyRef(t *testing.T) {
	defer tempDirForClones(t)()
	origin := repository(t, files{"v": "1"})
	first := git(t, origin, "rev-parse", "HEAD")
	git(t, origin, "tag", "-am", "one", "v1")
	git(t, origin, "branch", "old")
	last := commit(t, origin, files{"v": "2"})

	url := "file://" + filepath.ToSlash(origin)
	for ref, want := range map[string]string{"": last, "old": first, "v1": first, first: first} {
		ws, err := workspace.OpenOrClone(t.Context(), url, workspace.Options{Ref: ref})
		require.NoError(t, err)
		id, err := ws.Commit(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, id)
		assert.Equal(t, url, ws.Source())
		assert.Equal(t, "1", git(t, ws.Dir(), "rev-list", "--count", "HEAD"))
		content, err := ws.ReadFile("v")
		require.NoError(t, err)
		assert.Equal(t, map[string]string{first: "1", last: "2"}[want], string(content))
		require.NoError(t, ws.Close())
	}
	_, err := workspace.Clone(t.Context(), url, workspace.Options{Ref: "nope"})
	assert.ErrorContains(t, err, "couldn't find remote ref nope")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = workspace.Clone(ctx, url, workspace.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestURLAndRefAreNeverOptionsOrPrograms(t *testing.T) {
	defer tempDirForClones(t)()
	origin := repository(t, files{"a": ""})
	for _, c := range []struct{ url, ref, want string }{
		{"--upload-pack=true", "", "not a git URL"},
		{"ext::true", "", "not allowed"},
		{origin, "--upload-pack=true", "not a branch"},
		{origin, "main:other", "not a branch"},
	} {
		_, err := workspace.Clone(t.Context(), c.url, workspace.Options{Ref: c.ref})
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCloneWithCredentials(t *testing.T) {
	defer tempDirForClones(t)()
	const password = "canary-0000"
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repository(t, files{"a": ""}), "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, got, _ := r.BasicAuth(); {
		case got != password:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/echo"):
			http.Error(w, "no access for "+got, http.StatusForbidden)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	withPassword := strings.Replace(server.URL, "://", "://me:"+password+"@", 1)

	ws, err := workspace.OpenOrClone(t.Context(), withPassword+"/.git", workspace.Options{})
	require.NoError(t, err)
	assert.Equal(t, server.URL+"/.git", ws.Source())
	require.NoError(t, filepath.WalkDir(ws.Dir(), func(name string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(name)
		assert.NotContains(t, string(content), password, name)
		return err
	}))
	require.NoError(t, ws.Close())

	_, err = workspace.Clone(t.Context(), withPassword+"/echo", workspace.Options{})
	assert.ErrorContains(t, err, "no access for ***")
	assert.NotContains(t, err.Error(), password)

	_, err = workspace.Clone(t.Context(), server.URL+"/.git", workspace.Options{})
	assert.ErrorContains(t, err, "terminal prompts disabled")

	home := write(t, t.TempDir(), files{
		".git-credentials": withPassword + "\n", "hooks/post-checkout": "#!/bin/sh\ntouch hooked\n",
	})
	write(t, home, files{".gitconfig": fmt.Sprintf("[credential]\nhelper = store\n[core]\nhooksPath = %q\n", filepath.Join(home, "hooks"))})
	ws, err = workspace.Clone(t.Context(), server.URL+"/.git", workspace.Options{Executor: &shell.Host{Env: []string{"HOME=" + home}}})
	require.NoError(t, err)
	paths, _ := walk(t, ws, workspace.WalkOptions{})
	assert.Equal(t, []string{"a"}, paths)
	require.NoError(t, ws.Close())
}

func TestRedactURL(t *testing.T) {
	for source, want := range map[string]string{
		"https://me:p%40ss@example.com/r.git": "https://example.com/r.git",
		"https://token@example.com/r.git":     "https://example.com/r.git",
		"https://me:p/a@ss@example.com/r.git": "https://example.com/r.git",
		"https://example.com/r@v1?token=abc":  "https://example.com/r@v1",
		"me:secret@example.com/r.git":         "example.com/r.git",
		"ssh://git@example.com/r.git":         "ssh://git@example.com/r.git",
		"git@example.com:o/r.git":             "git@example.com:o/r.git",
		"../a@b":                              "../a@b",
	} {
		assert.Equal(t, want, workspace.RedactURL(source))
	}
}

func TestClonesAndCopiesOfEachKindOfRepository(t *testing.T) {
	sha256 := t.TempDir()
	git(t, sha256, "init", "-q", "--object-format=sha256")
	commit(t, sha256, files{"v": "1"})
	plain, shallow, linked := repository(t, files{"v": "0"}), t.TempDir(), t.TempDir()
	commit(t, plain, files{"v": "1"})
	git(t, shallow, "clone", "-q", "--depth=1", "file://"+filepath.ToSlash(plain), ".")
	git(t, plain, "worktree", "add", "-q", "--detach", linked, "HEAD~")

	opts := workspace.Options{Executor: &shell.Host{Env: []string{"GIT_DEFAULT_HASH=sha256"}}} // The default of git 3.
	for kind, dir := range map[string]string{"SHA-256": sha256, "shallow": shallow, "linked": linked} {
		clone, err := workspace.Clone(t.Context(), dir, opts)
		require.NoError(t, err, kind)
		scratch, err := open(t, dir, opts).Scratch(t.Context(), workspace.ScratchOptions{})
		require.NoError(t, err, kind)
		for _, ws := range []*workspace.Workspace{clone, scratch} {
			assert.Equal(t, git(t, dir, "rev-parse", "HEAD"), git(t, ws.Dir(), "rev-parse", "HEAD"), kind)
			require.NoError(t, ws.Close())
		}
	}
}
