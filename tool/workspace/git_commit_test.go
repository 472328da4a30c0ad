package workspace_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

const nineLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func identify(t *testing.T, dir string) string {
	git(t, dir, "config", "user.name", "User")
	git(t, dir, "config", "user.email", "user@example.com")
	return dir
}

func applyAndCommit(ctx context.Context, ws *workspace.Workspace, message string, ops ...op) (string, error) {
	diff, err := ws.Apply(ctx, ops...)
	if err != nil {
		return "", err
	}
	return ws.CommitDiff(ctx, diff, message)
}

func TestACommitHoldsOnlyTheChange(t *testing.T) {
	dir := identify(t, repository(t, files{"src/a": nineLines, "src/old": "old\n", "other": "1\n"}))
	git(t, write(t, dir, files{"src/a": strings.Replace(nineLines, "1", "staged", 1), "other": "2\n"}), "add", "-A")
	hook := "#!/bin/sh\ntouch " + filepath.ToSlash(dir) + "/hooked\n"
	write(t, dir, files{
		"src/a": strings.NewReplacer("1", "staged", "9", "unstaged").Replace(nineLines), "notes": "",
		".git/hooks/pre-commit": hook, ".git/hooks/reference-transaction": hook, ".git/hooks/post-index-change": hook,
	})
	const message = "--amend $(touch x) `y`\n\n# not a comment"
	id, err := applyAndCommit(t.Context(), open(t, dir+"/src", workspace.Options{}), message,
		edit("a", "5", "five"), create("-new *", "new\n"), op{Type: workspace.OpRename, File: "old", To: "moved"})
	require.NoError(t, err)

	assert.NoFileExists(t, dir+"/hooked")
	assert.Equal(t, id+" User\n"+message, git(t, dir, "log", "-1", "--format=%H %an%n%B", "main"))
	assert.Equal(t, "A\tsrc/-new *\nM\tsrc/a\nR100\tsrc/old\tsrc/moved", git(t, dir, "show", "--format=", "--name-status"))
	assert.Equal(t, "1\n2\n3\n4\nfive\n6\n7\n8\n9", git(t, dir, "show", "HEAD:src/a"))
	assert.Equal(t, "staged\n2\n3\n4\nfive\n6\n7\n8\n9", git(t, dir, "show", ":src/a"))
	assert.Equal(t, "staged\n2\n3\n4\nfive\n6\n7\n8\nunstaged\n", content(t, dir, "src/a"))
	assert.Equal(t, "M  other\nMM src/a\n?? notes", git(t, dir, "status", "--porcelain"))
}

func TestACommitHasTheLineEndsThatGitWouldGiveIt(t *testing.T) {
	dir := identify(t, repository(t, files{"lf": "1\n2\n", "crlf": "1\r\n2\r\n"}))
	git(t, dir, "config", "core.autocrlf", "true")
	require.NoError(t, os.Remove(dir+"/lf"))
	git(t, dir, "checkout", "lf")
	_, err := applyAndCommit(t.Context(), open(t, dir, workspace.Options{}), "m", edit("lf", "2", "3"), edit("crlf", "2", "3"))
	require.NoError(t, err)
	assert.Equal(t, "1\n3", git(t, dir, "show", "HEAD:lf"))
	assert.Equal(t, "1\r\n3", git(t, dir, "show", "HEAD:crlf"))
	assert.Empty(t, git(t, dir, "status", "--porcelain"))
}

func TestTheFirstCommit(t *testing.T) {
	dir := t.TempDir()
	git(t, dir, "init", "-q")
	_, err := applyAndCommit(t.Context(), open(t, identify(t, dir), workspace.Options{}), "m", create("a", "1"))
	require.NoError(t, err)
	assert.Equal(t, "1", git(t, dir, "show", "HEAD:a"))
	assert.Empty(t, git(t, dir, "status", "--porcelain"))
}

func TestACommitThatCannotBeMadeChangesNothing(t *testing.T) {
	five := edit("a", "5", "five")
	for _, c := range []struct {
		reason string
		files  files
		git    string
		op     op
	}{
		{"who you are", nil, "config --unset user.email", five},
		{"merge is in progress", files{".git/MERGE_HEAD": ""}, "", five},
		{"not committed; commit that", files{"a": strings.Replace(nineLines, "5", "5 mine", 1)}, "", five},
		{"not committed; commit that", files{"a": nineLines + "mine\n"}, "", op{Type: workspace.OpDelete, File: "a"}},
		{"not committed; commit that", files{"b": "mine\n"}, "add b", edit("b", "mine", "ours")},
		{"ignores it", files{".gitignore": "b\n"}, "", create("b", "")},
		{"filter", files{".gitattributes": "a filter=crypt\n"}, "", five},
		{"assume-unchanged", nil, "update-index --assume-unchanged a", five},
		{"submodule", nil, "init -q sub", create("sub/b", "")},
		{"HEAD has it", files{"a": "mine\n" + nineLines}, "", edit("a", "mine\n", "")},
		{"index.lock", files{".git/index.lock": ""}, "", five},
		{"main.lock", files{".git/refs/heads/main.lock": ""}, "", five},
	} {
		dir := write(t, identify(t, repository(t, files{"a": nineLines})), c.files)
		if c.git != "" {
			git(t, dir, strings.Fields(c.git)...)
		}
		look := func() string { return git(t, dir, "rev-parse", "HEAD") + git(t, dir, "ls-files", "--stage", "-v") }
		before := look()
		_, err := applyAndCommit(t.Context(), open(t, dir, workspace.Options{}), "m", c.op)
		require.ErrorIs(t, err, workspace.ErrNotCommitted, c.reason)
		assert.ErrorContains(t, err, c.reason)
		assert.Equal(t, before, look(), c.reason)
	}
}

// A panic under a cancelled context stands for a kill: nothing is cleaned up, and the call has no outcome.
func TestAResumeCommitsOnce(t *testing.T) {
	for _, step := range []string{"git index", "git ref", "git done", "after the call"} {
		t.Run(step, func(t *testing.T) {
			dir := identify(t, repository(t, files{"src/a": nineLines, "src/old": "", "other": ""}))
			git(t, write(t, dir, files{"src/a": nineLines + "mine\n"}), "add", "-A")
			store, calls := runs.NewMemoryStore(), 0
			execute := func(dieAt string) (string, error) {
				ws := open(t, dir+"/src", workspace.Options{})
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				die := func(name string) error {
					if name == dieAt {
						cancel()
						panic("killed")
					}
					return nil
				}
				ws.BeforeStep(die)
				opts := runs.Options{Name: "job", ID: "job", Stale: ws.Reapply}
				return runs.Execute(ctx, &runs.Manager{Store: store}, opts, 0, func(ctx context.Context, _ int) (string, error) {
					calls++
					ctx, err := ws.Join(ctx)
					if err != nil {
						return "", err
					}
					if _, err := runs.Do(ctx, runs.Call{Name: "check"}, func(ctx context.Context) (workspace.State, error) {
						return ws.State(ctx, workspace.Tree)
					}); err != nil {
						return "", err
					}
					id, err := applyAndCommit(ctx, ws, "m", edit("a", "5", "five"), create("new", "1"), op{Type: workspace.OpDelete, File: "old"})
					_ = die("after the call")
					return id, err
				})
			}
			_, err := execute(step)
			require.Error(t, err)
			for range 2 {
				id, err := execute("")
				require.NoError(t, err)
				assert.Equal(t, git(t, dir, "rev-parse", "HEAD"), id)
				assert.Equal(t, "2", git(t, dir, "rev-list", "--count", "HEAD"))
				assert.Equal(t, "M  src/a", git(t, dir, "status", "--porcelain"))
			}
			assert.Equal(t, 2, calls, "a repeat finds nothing stale")

			git(t, dir, "reset", "-q", "--hard", "HEAD~")
			write(t, dir, files{"src/a": nineLines + "mine\n"})
			_, err = execute("")
			assert.ErrorIs(t, err, runs.ErrDiverged, "the commit that the result names is gone")
		})
	}
}

func TestAnotherRunUndoesACommittedChange(t *testing.T) {
	dir := identify(t, repository(t, files{"a": "caf\xE9 5\r\n", "dir/old": "\x00", "link": "-> a"}))
	start, manager := git(t, dir, "rev-parse", "HEAD^{tree}"), &runs.Manager{Store: runs.NewMemoryStore()}
	ws := open(t, dir, workspace.Options{})
	diff, err := runs.Execute(t.Context(), manager, runs.Options{Name: "edit"}, 0, func(ctx context.Context, _ int) (workspace.Diff, error) {
		diff, err := ws.Apply(ctx, edit("a", "5", "6"), create("new/b", "1"), op{Type: workspace.OpDelete, File: "dir/old"}, op{Type: workspace.OpDelete, File: "link"})
		require.NoError(t, err)
		_, err = ws.CommitDiff(ctx, diff, "m")
		return diff, err
	})
	require.NoError(t, err)
	output, err := json.Marshal(diff)
	require.NoError(t, err)
	var stored workspace.Diff
	require.NoError(t, json.Unmarshal(output, &stored))

	ws = open(t, dir, workspace.Options{})
	_, err = runs.Execute(t.Context(), manager, runs.Options{Name: "undo"}, 0, func(ctx context.Context, _ int) (string, error) {
		undone, err := ws.Undo(ctx, stored)
		require.NoError(t, err)
		return ws.CommitDiff(ctx, undone, "undo")
	})
	require.NoError(t, err)
	assert.Equal(t, start, git(t, dir, "rev-parse", "HEAD^{tree}"))
	assert.Empty(t, git(t, dir, "status", "--porcelain"))
	assert.NoDirExists(t, dir+"/new")
}

func TestPreviewDiffCompletesPickedChanges(t *testing.T) {
	ws := openTree(t, files{"a": "1\n", "b": "1\n", "c": "1\n"})
	first, err := ws.Preview(t.Context(), edit("b", "1", "2"), edit("c", "1", "2"))
	require.NoError(t, err)
	second, err := ws.Preview(t.Context(), edit("a", "1", "2"), edit("b", "1", "2"))
	require.NoError(t, err)
	picked := workspace.Diff{Changes: append(first.Changes[:1], second.Changes...)}
	previewed, err := ws.PreviewDiff(t.Context(), picked)
	require.NoError(t, err)
	assert.Equal(t, second, previewed)
	assert.Equal(t, "1\n", content(t, ws.Dir(), "a"))
	applied, err := ws.ApplyDiff(t.Context(), picked)
	require.NoError(t, err)
	assert.Equal(t, previewed, applied)
	_, err = ws.PreviewDiff(t.Context(), picked)
	assert.ErrorIs(t, err, workspace.ErrConflict)
}
