package workspace

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/textfile"
)

// fuzzedTree is only read: the changes stay plans.
func fuzzedTree(f *testing.F) *Workspace {
	dir := f.TempDir()
	require.NoError(f, os.Mkdir(filepath.Join(dir, "d"), 0o755))
	for name, text := range map[string]string{"a": "1\n2\n3\n", "d/b": "1\r\n2\r\n3", "c": "\x00\x01", "e": "", ".env": "KEY=1\n"} {
		require.NoError(f, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	w, err := Open(dir, Options{MaxFileBytes: 1 << 16})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, w.Close()) })
	return w
}

// requireSound holds an accepted plan to what a Diff promises: it touches only what it may, its patch
// has the same effect, and its changes can be made and undone.
func requireSound(t *testing.T, p *plan) {
	outcome := func(revisions []revision) (files []string) {
		for _, r := range revisions {
			files = append(files, r.path, gitMode(r.after.Version).String(), string(r.after.content))
		}
		return files
	}
	revisions := p.revisions()
	for i, change := range changesOf(revisions) {
		require.True(t, filepath.IsLocal(change.Path), change.Path)
		require.NotRegexp(t, `(?i)(^|/)(\.env$|\.git(/|$))`, change.Path)
		after, err := change.on(revisions[i].before)
		require.NoError(t, err)
		before, err := change.reversed().on(after)
		require.NoError(t, err)
		require.Equal(t, string(revisions[i].before.content), string(before.content))
	}
	patch, again := formatPatch("", revisions), p.workspace.newPlan()
	require.NoError(t, again.patch(t.Context(), patch), patch)
	require.Equal(t, outcome(revisions), outcome(again.revisions()), patch)
}

func FuzzOperations(f *testing.F) {
	f.Add(`{"operations":[{"type":"edit","file":"d/b","find":"1\n2","replace":"","all":true},{"type":"rename","file":"a","to":"d/x y"}]}`)
	f.Add(`{"operations":[{"type":"delete","file":"c"},{"type":"CREATE","file":"c/é\"","content":"\r\n"},{"type":"create","file":"n","content":""}]}`)
	f.Add("\uFEFF" + `{"operations":[{"type":"write","file":"e","content":"x","hash":"` + Hash(nil) + `"}]}`)
	f.Add(`{"operations":[{"type":"rename","file":".env","to":"../x"}]}`)
	w := fuzzedTree(f)
	f.Fuzz(func(t *testing.T, text string) {
		ops, err := ParseOperations([]byte(text))
		if err != nil {
			require.ErrorIs(t, err, ErrBadOperation)
			return
		}
		written, err := json.Marshal(map[string][]Operation{"operations": ops})
		require.NoError(t, err)
		again, err := ParseOperations(written)
		require.NoError(t, err)
		require.Equal(t, ops, again)
		if p := w.newPlan(); p.operations(t.Context(), ops) == nil && p.check() == nil {
			requireSound(t, p)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add("--- a/a\n+++ b/a\n@@ -7,2 +7,2 @@\n 2\n-3\n+4\n\\ No newline at end of file\n")
	f.Add("--- d/b\r\n+++ d/b\r\n@@ -1 +1,2 @@\r\n 1\r\n+x\r\n@@ -2,0 +4 @@\r\n+y\r\n")
	f.Add("diff --git a/a b/d/n\nold mode 100644\nnew mode 100755\nrename from a\nrename to d/n\ndiff --git a/e b/e\ndeleted file mode 100644\n")
	f.Add("diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n")
	f.Add("diff --git a/.env b/n\ncopy from .env\ncopy to n\n")
	f.Add(formatFile("c", newBlob([]byte("\x00\x01"), 0o644), newBlob([]byte("\x00\x02"), 0o644)))
	w := fuzzedTree(f)
	f.Fuzz(func(t *testing.T, patch string) {
		if p := w.newPlan(); p.patch(t.Context(), patch) == nil && p.check() == nil {
			requireSound(t, p)
		}
	})
}

func FuzzAPatchGivesTheNewContent(f *testing.F) {
	f.Add("a b", "1\n2\n3", "1\r\n3\n")
	f.Add("é/\"", "-- a/x\n\\ x\n", "\xff\x00")
	w := &Workspace{maxPatchBytes: defaultMaxPatchBytes}
	f.Fuzz(func(t *testing.T, name, before, after string) {
		if before == after || !filepath.IsLocal(name) || filepath.Clean(name) != name || strings.Contains(name, "\x00") {
			return
		}
		patch := formatFile(name, newBlob([]byte(before), 0o644), newBlob([]byte(after), 0o644))
		files, err := w.parsePatch(patch)
		require.NoError(t, err, patch)
		require.Len(t, files, 1, patch)
		require.Equal(t, name, files[0].NewName, patch)
		got, err := patchContent(files[0], []byte(before))
		require.NoError(t, err, patch)
		require.Equal(t, after, string(got), patch)
	})
}

func FuzzAnEditReplacesTextWhateverTheLineEnds(f *testing.F) {
	f.Add("a\nb\nc\nb", "\nb", "x\n\ny")
	f.Add("\uFEFFa a\n", "a", "")
	f.Fuzz(func(t *testing.T, text, find, replace string) {
		if find == "" || strings.Contains(text+find+replace, "\r") || !utf8.ValidString(text) || !strings.Contains(text, "\n") {
			return
		}
		body := strings.TrimPrefix(text, textfile.BOM)
		want := text[:len(text)-len(body)] + strings.ReplaceAll(body, find, replace)
		for _, end := range []string{"\n", "\r\n"} {
			doc, err := decodeDocument([]byte(strings.ReplaceAll(text, "\n", end)))
			if err != nil {
				return
			}
			if got, err := doc.edit(find, replace, true, 1<<16); err == nil {
				require.Equal(t, strings.ReplaceAll(want, "\n", end), string(got))
			}
		}
	})
}
