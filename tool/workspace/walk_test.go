package workspace_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func assertAgreesWithGit(t *testing.T, dir string) {
	want := strings.FieldsFunc(git(t, dir, "ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
	got, _ := walk(t, open(t, dir, workspace.Options{}), workspace.WalkOptions{})
	assert.ElementsMatch(t, want, got)
}

func TestIgnoreRules(t *testing.T) {
	dir := t.TempDir()
	git(t, dir, "init", "-q")
	ws := open(t, write(t, dir, files{
		".gitignore": "\xEF\xBB\xBF/out/\r\n*.gen\r\nbuild/\r\n", "pkg/.gitignore": "!api.gen\n!build/", ".git/info/exclude": "mine\r\n",
		"out/a": "", "out/b.gen": "", "pkg/out/b": "", "pkg/api.gen": "", "pkg/x.gen": "", "pkg/mine": "", "pkg/build/c": "", ".github/ci.yml": "",
	}), workspace.Options{})
	assertAgreesWithGit(t, dir)
	assertAgreesWithGit(t, filepath.Join(dir, "pkg"))

	write(t, dir, files{".tenon/runs/r/journal.jsonl": "", ".env": "", "env": "-> .env", "up": "-> ..", "link": "-> pkg"})
	paths, skipped := walk(t, ws, workspace.WalkOptions{})
	assert.Equal(t, []string{".github/ci.yml", ".gitignore", "link", "pkg/.gitignore", "pkg/api.gen", "pkg/build/c", "pkg/out/b"}, paths)
	assert.Equal(t, "3 git-ignored, 2 secret, 1 linked outside", skipped.String())

	for start, want := range map[string][]string{"out": {"out/a", "out/b.gen"}, "pkg/x.gen": {"pkg/x.gen"}, "link/out": {"pkg/out/b"}} {
		paths, _ = walk(t, ws, workspace.WalkOptions{Path: start})
		assert.Equal(t, want, paths, "what is named is walked, ignored or not")
	}
	paths, _ = walk(t, open(t, filepath.Join(dir, "out"), workspace.Options{}), workspace.WalkOptions{})
	assert.Equal(t, []string{"a", "b.gen"}, paths)
}

func TestRandomIgnoreRulesAgreeWithGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	dir := t.TempDir()
	git(t, dir, "init", "-q")
	tree := files{}
	for i := range 60 {
		somewhere := func() string { return path.Join(fmt.Sprint(i), pick("", "a", "b"), pick("", "a", "b")) }
		for range 12 {
			tree[path.Join(somewhere(), pick("x.go", "y.log", "z z", "[id]"))] = ""
		}
		for range 6 {
			tree[path.Join(somewhere(), ".gitignore")] += pick("", "", "!") + pick("", "/", "**/", "a/", "*/") +
				pick("a", "b", "*", "*.log", "x.*", "[xy].go", "z z", `\[id]`, "b/**") + pick("", "", "/", " ") + pick("\n", "\r\n")
		}
	}
	assertAgreesWithGit(t, write(t, dir, tree))
}

func TestSubmodulesAndWorktrees(t *testing.T) {
	library := repository(t, files{"core.gen": "", ".gitignore": "/tmp"})
	dir := repository(t, files{".gitignore": "*.gen"})
	git(t, dir, "submodule", "add", library, "libs/core")
	git(t, dir, "submodule", "add", library, "libs/extra")
	head := commit(t, dir, files{"libs/core/tmp": "", "libs/core/mine": "", ".git/modules/libs/core/info/exclude": "mine", ".git/info/exclude": "notes"})
	git(t, dir, "submodule", "deinit", "-f", "libs/extra")

	kinds := map[string]workspace.Kind{}
	skipped, err := open(t, dir, workspace.Options{}).Walk(t.Context(), workspace.WalkOptions{Path: "libs"}, func(e workspace.Entry) error {
		kinds[e.Path] = e.Kind
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]workspace.Kind{
		"libs/core": workspace.Submodule, "libs/core/.gitignore": workspace.File, "libs/core/core.gen": workspace.File,
		"libs/extra": workspace.MissingSubmodule,
	}, kinds)
	assert.Equal(t, workspace.Skipped{Ignored: 2, MissingSubmodules: 1}, skipped)

	worktree := filepath.Join(t.TempDir(), "tree")
	git(t, dir, "worktree", "add", "-q", worktree)
	ws := open(t, write(t, worktree, files{"notes": ""}), workspace.Options{})
	paths, _ := walk(t, ws, workspace.WalkOptions{})
	assert.Equal(t, []string{".gitignore", ".gitmodules"}, paths)
	got, err := ws.Commit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, head, got)
}

func TestWalkStopsWhenAsked(t *testing.T) {
	ws := openTree(t, files{"a/x": "", "b": "", "c": ""})
	paths, _ := walk(t, ws, workspace.WalkOptions{Depth: 1})
	assert.Equal(t, []string{"b", "c"}, paths)

	var seen []string
	_, err := ws.Walk(t.Context(), workspace.WalkOptions{}, func(e workspace.Entry) error {
		seen = append(seen, e.Path)
		return map[string]error{"a": fs.SkipDir, "b": fs.SkipAll}[e.Path]
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, seen)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = ws.Walk(ctx, workspace.WalkOptions{}, func(workspace.Entry) error { cancel(); return nil })
	assert.ErrorIs(t, err, context.Canceled)
}

// BenchmarkWalk walks 200,000 files, and reports its time as a multiple of filepath.WalkDir's when
// that too takes each file's size and time.
func BenchmarkWalk(b *testing.B) {
	tree := files{".gitignore": "*.log\n/out/\nnode_modules/\n**/tmp/*.o\n"}
	for i := range 200_000 {
		tree[fmt.Sprintf("p%d/q%d/f%d.go", i/2000, i/20, i)] = ""
	}
	ws := openTree(b, tree)
	b.ResetTimer()
	for range b.N {
		_ = filepath.WalkDir(ws.Dir(), func(_ string, d fs.DirEntry, _ error) error { _, err := d.Info(); return err })
	}
	peer := b.Elapsed()
	b.ResetTimer()
	for range b.N {
		_, err := ws.Walk(b.Context(), workspace.WalkOptions{}, func(workspace.Entry) error { return nil })
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(peer), "x-WalkDir")
}
