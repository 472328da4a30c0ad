package workspace_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/tool/workspace"
)

func gitApply(t *testing.T, dir, patch string) {
	git(t, dir, "apply", "--whitespace=nowarn", filepath.Join(write(t, t.TempDir(), files{"p": patch}), "p"))
}

func someText(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30), func(parts []string) string { return strings.Join(parts, "") })
}

// TestTransactionProperties draws with fixed seeds, since each case runs git.
func TestTransactionProperties(t *testing.T) {
	needUnix(t)
	old := someText("a", "b\n", "c\r\n", "\n", "\t", "é", "\xE9", "\r", "--- a/x\n", `\ No`)
	fresh := someText("x", "y\n", "\n", "$1", " ", "b\n")
	for seed := range 40 {
		head, tail, other := old.Example(seed), old.Example(seed+100), old.Example(seed+200)
		replace, name := fresh.Example(seed), []string{"f", "with space", "sub/é\"q"}[seed%3]
		tree := files{name: head + "<HERE>" + tail, "gone": other, "moved": other + "\x00", "link": "-> gone"}
		ws, byGit, byPatch := openTree(t, tree), write(t, t.TempDir(), tree), openTree(t, tree)
		before := state(t, ws.Dir(), fs.ModePerm)
		ops := []op{edit(name, "<HERE>", replace), remove("gone"), rename("moved", "to/here"), create("new", fresh.Example(seed+100)), remove("link")}
		ops = ops[:1+seed%len(ops)]

		preview, err := ws.Preview(t.Context(), ops...)
		require.NoError(t, err)
		require.Equal(t, before, state(t, ws.Dir(), fs.ModePerm), "a preview writes nothing")
		data, err := json.Marshal(apply(t, ws, ops...))
		require.NoError(t, err)
		var diff workspace.Diff
		require.NoError(t, json.Unmarshal(data, &diff))
		require.Equal(t, preview.Patch, diff.Patch)

		middle, hasHead := strings.CutPrefix(content(t, ws.Dir(), name), head)
		middle, hasTail := strings.CutSuffix(middle, tail)
		require.True(t, hasHead && hasTail, "other bytes stay, seed %d", seed)
		require.Equal(t, replace, strings.ReplaceAll(middle, "\r\n", "\n"))

		gitApply(t, byGit, diff.Patch)
		require.Equal(t, state(t, ws.Dir(), 0o100), state(t, byGit, 0o100), diff.Patch)
		_, err = byPatch.ApplyPatch(t.Context(), diff.Patch)
		require.NoError(t, err, diff.Patch)
		require.Equal(t, state(t, ws.Dir(), 0o100), state(t, byPatch.Dir(), 0o100), diff.Patch)

		_, err = ws.Undo(t.Context(), diff)
		require.NoError(t, err)
		require.Equal(t, before, state(t, ws.Dir(), fs.ModePerm), "undo restores the tree, seed %d", seed)
	}
}

func TestManyScatteredChangesStaySmall(t *testing.T) {
	var text strings.Builder
	for i := range 400 {
		fmt.Fprintf(&text, "old %d\nkeep %d\nstay %d\n", i, i, i)
	}
	ws, byGit := openTree(t, files{"f": text.String()}), write(t, t.TempDir(), files{"f": text.String()})
	diff := apply(t, ws, op{Type: "edit", File: "f", Find: "old", Replace: "new", All: true})
	assert.Equal(t, 400, strings.Count(diff.Patch, "\n-old"))
	assert.NotContains(t, diff.Patch, "\n-keep")
	gitApply(t, byGit, diff.Patch)
	assert.Equal(t, content(t, ws.Dir(), "f"), content(t, byGit, "f"))
}

func TestPatchesAsPeopleSaveThem(t *testing.T) {
	const hunk = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
	const plain = "diff --git a/f b/f\n--- a/f\n+++ b/f\n" + hunk
	for name, c := range map[string]struct{ patch, before, after string }{
		"moved hunk":       {plain, "zero\none\ntwo\n", "zero\none\n2\n"},
		"CRLF file":        {plain, "one\r\ntwo\r\n", "one\r\n2\r\n"},
		"CRLF patch":       {"\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), "one\ntwo\n", "one\n2\n"},
		"trimmed":          {strings.TrimSpace(plain), "one\ntwo\n", "one\n2\n"},
		"no git header":    {"--- a/f\n+++ b/f\n" + hunk, "one\ntwo\n", "one\n2\n"},
		"no prefix either": {"A message.\n\n--- f\n+++ f\n" + hunk, "one\ntwo\n", "one\n2\n"},
	} {
		ws := openTree(t, files{"f": c.before})
		paths, err := ws.PatchPaths(c.patch)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"f"}, paths, name)
		_, err = ws.ApplyPatch(t.Context(), c.patch)
		require.NoError(t, err, name)
		assert.Equal(t, c.after, content(t, ws.Dir(), "f"), name)
	}
}

func TestBadPatchesAreRefused(t *testing.T) {
	adding := func(name, mode, line string) string {
		return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode %s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%[3]s\n\\ No newline at end of file\n", name, mode, line)
	}
	ws := open(t, write(t, t.TempDir(), files{"f": "one\n", "a_test.go": "t"}), workspace.Options{Protect: []string{"*_test.go"}})
	before := state(t, ws.Dir(), fs.ModePerm)
	for patch, want := range map[string]error{
		"not a patch": workspace.ErrBadPatch,
		"--- a/f\n+++ b/f\n@@ -1,5 +1 @@\n-one\n":                           workspace.ErrBadPatch,
		"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-uno\n+1\n":                         workspace.ErrNoMatch,
		"diff --git a/a_test.go b/a\nrename from a_test.go\nrename to a\n":  workspace.ErrProtected,
		adding("f", "100644", "x"):                                          fs.ErrExist,
		adding("../x", "100644", "x"):                                       workspace.ErrOutside,
		adding(".git/config", "100644", "x"):                                workspace.ErrProtected,
		adding("l", "120000", "../x"):                                       workspace.ErrOutside,
		adding("l", "120000", ".git") + adding("l/config", "100644", "bad"): workspace.ErrBadOperation,
		adding("k", "100644", "[REDACTED]"):                                 workspace.ErrRedacted,
	} {
		_, err := ws.ApplyPatch(t.Context(), patch)
		assert.ErrorIs(t, err, want, patch)
	}
	assert.Equal(t, before, state(t, ws.Dir(), fs.ModePerm))
}

func TestAPatchOfASubdirectoryIsOneThatGitTakes(t *testing.T) {
	dir := repository(t, files{"svc/a": "1\n", "b": "2\n"})
	ws := open(t, filepath.Join(dir, "svc"), workspace.Options{})
	diff, err := ws.Preview(t.Context(), edit("a", "1", "9"))
	require.NoError(t, err)
	gitApply(t, ws.Dir(), diff.Patch)
	assert.Equal(t, "9\n", content(t, ws.Dir(), "a"))

	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "a"), []byte("1\n"), 0o755))
	applied, err := ws.ApplyPatch(t.Context(), diff.Patch)
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, applied.Paths())
}
