package workspace_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestTextKeepsItsForm(t *testing.T) {
	const bom = "\uFEFF"
	for name, c := range map[string]struct {
		before string
		op     op
		after  string
	}{
		"mixed line ends":       {"a=1\r\nb=2\r\nc=3\n", edit("f", "a=1\nb=2", "a=1\nb=9"), "a=1\r\nb=9\r\nc=3\n"},
		"new lines":             {"a\r\nb\r\n", edit("f", "a", "a\nx\ny"), "a\r\nx\r\ny\r\nb\r\n"},
		"CRLF in the operation": {"a\nb\n", edit("f", "a\r\nb", "a\r\nc"), "a\nc\n"},
		"lines that stay":       {"a\r\nb\nc\r\nd\n", edit("f", "a\nb\nc\nd\n", "x\nb\nc\ny\n"), "x\r\nb\nc\r\ny\n"},
		"rewrite of CRLF":       {"a\r\nb\r\n", rewrite("f", "a\r\nb\r\n", "a\nc\nd\n"), "a\r\nc\r\nd\r\n"},
		"byte order mark":       {bom + `{"port":80}`, edit("f", "80", "81"), bom + `{"port":81}`},
		"rewrite keeps one":     {bom + "a", rewrite("f", bom+"a", "b"), bom + "b"},
		"rewrite adds none":     {bom + "a", rewrite("f", bom+"a", bom+"b"), bom + "b"},
		"Latin-1":               {"# caf\xE9\nretries=1\n", edit("f", "retries=1", "retries=2"), "# caf\xE9\nretries=2\n"},
		"UTF-16":                {"\xFF\xFEa\x00\r\x00\n\x00", edit("f", "a", "é\nb"), "\xFF\xFE\xE9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		"no final newline":      {"red\ngreen", edit("f", "red", "pink"), "pink\ngreen"},
		"append to that":        {"red\r\ngreen", edit("f", "green", "green\nblue"), "red\r\ngreen\r\nblue"},
		"literal text":          {"x\n", edit("f", "x", `&lt; $HOME/bin $1 \1`), "&lt; $HOME/bin $1 \\1\n"},
		"all":                   {"p=1\r\np=1\n", op{Type: "edit", File: "f", Find: "1\n", Replace: "2\n", All: true}, "p=2\r\np=2\n"},
		"a marker that was":     {"a [REDACTED]", edit("f", "a [REDACTED]", "b [REDACTED]"), "b [REDACTED]"},
	} {
		t.Run(name, func(t *testing.T) {
			ws := openTree(t, files{"f": c.before})
			apply(t, ws, c.op)
			assert.Equal(t, c.after, content(t, ws.Dir(), "f"))
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	parent := write(t, t.TempDir(), files{"app-secrets/key": "k", "app/out": "-> ../app-secrets"})
	dir := write(t, filepath.Join(parent, "app"), files{
		"Makefile": "all:\n\tcc x.c\n", "ini": "[test]\nport=1\n[live]\nport=1\n", "ends": "end\nend\nend\n", "short": "a\nb",
		"latin": "caf\xE9\nx\n", "bin": "\x00a", "a.txt": "a", "b.txt": "b", ".env": "K=1", "ci/run.yml": "r", "x_test.go": "t",
		"alias": "-> x_test.go", "hooks": "-> .git", "deep/up": "-> ../a.txt",
	})
	ws := open(t, dir, workspace.Options{Protect: []string{"*_test.go", "/ci/"}, MaxPatchBytes: 2000})
	before := state(t, parent, fs.ModePerm)
	for _, c := range []struct {
		op   op
		want error
		says string
	}{
		{edit("Makefile", "    cc x.c", "    cc y.c"), workspace.ErrNoMatch, "only whitespace differs"},
		{edit("Makefile", "cc z.c", "x"), workspace.ErrNoMatch, "from line 2, is:\n\tcc x.c"},
		{edit("short", "b\n", "b\nc\n"), workspace.ErrNoMatch, "no final newline"},
		{edit("ini", "port=1", "port=2"), workspace.ErrAmbiguous, "2 times, at lines 2, 4"},
		{edit("ends", "end\nend\n", "x"), workspace.ErrAmbiguous, "overlaps"},
		{edit("ini", "", "x"), workspace.ErrBadOperation, `"find" must not be empty`},
		{edit("ini", "live", "live"), workspace.ErrBadOperation, "the same"},
		{op{Type: "edit", File: "ini", Find: "live", Content: "x"}, workspace.ErrBadOperation, `takes no "content"`},
		{op{Type: "write", File: "ini", Content: "x"}, workspace.ErrBadOperation, `"hash"`},
		{rewrite("latin", "caf\xE9\nx\n", "caf\uFFFD\ny\n"), workspace.ErrLossy, ""},
		{edit("latin", "x", "é"), workspace.ErrLossy, ""},
		{edit("bin", "a", "b"), workspace.ErrBinary, ""},
		{rewrite("ini", "older", "x"), workspace.ErrConflict, "read it again"},
		{create("ini", "x"), fs.ErrExist, ""},
		{rename("ini", "ends"), fs.ErrExist, ""},
		{create("dir/", ""), workspace.ErrBadOperation, "is a directory"},
		{rename("ini", "dir/"), workspace.ErrBadOperation, "is a directory"},
		{remove("missing"), fs.ErrNotExist, ""},
		{remove("deep"), workspace.ErrNotRegular, ""},
		{edit("ini", "live", "[REDACTED]"), workspace.ErrRedacted, ""},
		{create("new", "key=[REDACTED]"), workspace.ErrRedacted, ""},
		{rewrite("short", "a\nb", "[REDACTED]"), workspace.ErrRedacted, ""},
		{create("../x", ""), workspace.ErrOutside, ""},
		{create("../app-secrets/x", ""), workspace.ErrOutside, ""},
		{create(filepath.Join(dir, "x"), ""), workspace.ErrOutside, ""},
		{edit("out/key", "k", "x"), workspace.ErrOutside, ""},
		{rename("ini", "out/ini"), workspace.ErrOutside, ""},
		{rename("deep/up", "up"), workspace.ErrOutside, ""},
		{create(".GIT/hooks/pre-commit", ""), workspace.ErrProtected, ""},
		{create("hooks/config", ""), workspace.ErrProtected, ""},
		{edit(".env", "1", "2"), workspace.ErrProtected, ""},
		{create("sub/Y_TEST.GO", ""), workspace.ErrProtected, ""},
		{edit("alias", "t", "u"), workspace.ErrProtected, ""},
		{rename("ci/run.yml", "run.yml"), workspace.ErrProtected, ""},
		{rename("ini", "sub/../CI/ini"), workspace.ErrProtected, ""},
	} {
		_, err := ws.Apply(t.Context(), edit("a.txt", "a", "z"), remove("b.txt"), c.op)
		require.ErrorIs(t, err, c.want, "%+v", c.op)
		assert.ErrorContains(t, err, "operation 3 (")
		assert.ErrorContains(t, err, c.says)
	}
	_, err := ws.Apply(t.Context(), create("big", strings.Repeat("x", 2000)))
	require.ErrorIs(t, err, workspace.ErrChangeTooLarge)
	_, err = ws.Apply(t.Context(), create("n", ""), create("n/m", ""))
	require.ErrorIs(t, err, workspace.ErrBadOperation)
	_, err = ws.Preview(t.Context(), create("ini/x", ""))
	require.ErrorContains(t, err, "ini cannot be both a file and the directory", "a preview refuses what could not be applied")
	assert.Equal(t, before, state(t, parent, fs.ModePerm))
}

func TestAChangeInsideASubmoduleSaysSo(t *testing.T) {
	ws := openTree(t, files{"libs/core/.git": "gitdir: elsewhere", "libs/core/src/a": "a", "libs/b": "b"})
	diff, err := ws.Preview(t.Context(), remove("libs/b"))
	require.NoError(t, err)
	assert.Empty(t, diff.Submodules)
	diff, err = ws.Apply(t.Context(), remove("libs/b"), edit("libs/core/src/a", "a", "z"), create("libs/core/new", ""))
	require.NoError(t, err)
	assert.Equal(t, []string{"libs/core"}, diff.Submodules)
}

func TestOnlySomeFilesMayChange(t *testing.T) {
	ws := openTree(t, files{"src/a": "a", "src2/b": "b"})
	view, err := ws.Restrict(workspace.Restriction{Only: []string{"./src"}})
	require.NoError(t, err)
	assert.NoError(t, view.Writable("src/new"))
	assert.ErrorIs(t, view.Writable("src2/b"), workspace.ErrProtected)
	assert.NoError(t, ws.Writable("src2/b"))
	diff, err := ws.Preview(t.Context(), remove("src2/b"))
	require.NoError(t, err)
	_, err = view.ApplyDiff(t.Context(), diff)
	assert.ErrorIs(t, err, workspace.ErrProtected)
}

func TestModesAndLinksSurvive(t *testing.T) {
	needUnix(t)
	ws := openTree(t, files{"build.sh": "a", "local.conf": "a", "old": "o", "docs/guide.md": "a", "GUIDE.md": "-> docs/guide.md"})
	require.NoError(t, os.Chmod(filepath.Join(ws.Dir(), "local.conf"), 0o600))
	require.NoError(t, os.Chmod(filepath.Join(ws.Dir(), "old"), 0o664))
	require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "by-umask"), []byte("n"), 0o666))
	require.NoError(t, os.Mkdir(filepath.Join(ws.Dir(), "empty"), 0o755))
	before := state(t, ws.Dir(), fs.ModePerm)

	diff := apply(t, ws, edit("build.sh", "a", "b"), edit("local.conf", "a", "b"), edit("GUIDE.md", "a", "b"),
		create("empty/sub/new", "n"), rename("old", "moved"))
	after := state(t, ws.Dir(), fs.ModePerm)
	assert.Equal(t, strings.TrimSuffix(before["build.sh"], "a")+"b", after["build.sh"])
	assert.Equal(t, "-rw------- b", after["local.conf"])
	assert.Equal(t, "-rw-rw-r-- o", after["moved"])
	assert.Equal(t, before["by-umask"], after["empty/sub/new"])
	assert.Equal(t, "docs/guide.md", after["GUIDE.md"])
	assert.Equal(t, []string{"build.sh", "docs/guide.md", "empty/sub/new", "local.conf", "moved", "old"}, diff.Paths())

	_, err := ws.Undo(t.Context(), diff)
	require.NoError(t, err)
	assert.Equal(t, before, state(t, ws.Dir(), fs.ModePerm))
	assert.Equal(t, []string{"GUIDE.md"}, apply(t, ws, remove("GUIDE.md")).Paths())
}

func TestConflictsGoByContent(t *testing.T) {
	dir := repository(t, files{"list": "a\n", "mine": "1\n"})
	ws := open(t, dir, workspace.Options{})
	write(t, dir, files{"mine": "uncommitted\n"})
	require.NoError(t, os.Chtimes(filepath.Join(dir, "list"), time.Time{}, time.Now().Add(time.Hour)))
	done := apply(t, ws, rewrite("list", "a\n", "b\n"))
	assert.Equal(t, git(t, dir, "rev-parse", "HEAD"), done.Base)

	write(t, dir, files{"list": "b\nc\n"})
	_, err := ws.Undo(t.Context(), done)
	require.ErrorIs(t, err, workspace.ErrConflict)
	write(t, dir, files{"list": "b\n"})
	_, err = ws.Undo(t.Context(), done)
	require.NoError(t, err)
	assert.Equal(t, "M mine", git(t, dir, "status", "--short"), "only its own change is undone")

	commit(t, dir, nil)
	_, err = ws.ApplyDiff(t.Context(), done)
	require.ErrorIs(t, err, workspace.ErrConflict)
	assert.ErrorContains(t, err, "is checked out")
}

func TestConcurrentEditsAllLand(t *testing.T) {
	dir := write(t, t.TempDir(), files{"f": "<0><1><2><3><4><5>"})
	both := []*workspace.Workspace{open(t, dir, workspace.Options{}), open(t, dir, workspace.Options{})}
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			_, err := both[i%2].Apply(t.Context(), edit([]string{"f", "./f", "x/../f"}[i%3], fmt.Sprintf("<%d>", i), fmt.Sprint(i)))
			assert.NoError(t, err)
		})
	}
	group.Wait()
	assert.Equal(t, "012345", content(t, dir, "f"))
}

func TestOperationsFile(t *testing.T) {
	want := []op{edit("a.go", "<x>", ""), create("b.go", ""), remove("c"), rename("d", "e")}
	data, err := json.MarshalIndent(map[string]any{"operations": want}, "", " ")
	require.NoError(t, err)
	got, err := workspace.ParseOperations([]byte("\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	for document, says := range map[string]string{
		`{"operations":[{"type":"edit","file":"a","find":"x"}]}`:                `"replace" is missing`,
		`{"operations":[{"type":"edit","file":"a","find":"x","replace":null}]}`: `"replace" is missing`,
		`{"operations":[{"type":"delete","path":"a"}]}`:                         `unknown field "path"`,
		`{"operations":[{"type":"move","file":"a"}]}`:                           "the type must be",
		"{\n\"operations\":[,]}":                                                "line 2",
		`[]`:                                                                    `expected {"operations"`,
		"{\"operations\":[\"\xE9\"]}":                                           "UTF-8",
	} {
		_, err := workspace.ParseOperations([]byte(document))
		require.ErrorIs(t, err, workspace.ErrBadOperation, document)
		assert.ErrorContains(t, err, says)
	}
}
