package workspace_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestStanding(t *testing.T) {
	dir := repository(t, files{"a": "", "kept.log": "", "build/kept": "", "src/b": ""})
	git(t, dir, "submodule", "add", "-q", repository(t, files{"c": "", ".gitignore": "*.tmp\n"}), "sub")
	commit(t, dir, files{".gitignore": "*.log\nbuild/\n", "src/.gitignore": "gen\n"})
	write(t, dir, files{"new": "", "a.log": "", "link": "-> a"})
	expect := func(ws *workspace.Workspace, want workspace.Standing, names ...string) {
		for _, name := range names {
			got, err := ws.Standing(t.Context(), name)
			require.NoError(t, err)
			assert.Equal(t, want, got, name)
		}
	}
	ws := open(t, dir, workspace.Options{})
	scratch, err := ws.Scratch(t.Context(), workspace.ScratchOptions{})
	require.NoError(t, err)
	for _, ws := range []*workspace.Workspace{ws, scratch} {
		expect(ws, workspace.Tracked, "./a", "kept.log", "build/kept", "src", "sub/c")
		expect(ws, workspace.Untracked, "new", "link", "no/such", "gen", "sub/new")
		expect(ws, workspace.Ignored, "a.log", "build/no/such", "src/gen/x", "sub/x.tmp")
	}
	part := open(t, dir+"/src", workspace.Options{})
	expect(part, workspace.Tracked, "b")
	expect(part, workspace.Ignored, "x.log", "gen")
	plain := openTree(t, files{"a": "", ".gitignore": "*.log\n"})
	expect(plain, workspace.Untracked, "a")
	expect(plain, workspace.Ignored, "a.log")
	for _, name := range []string{"..", "../a", "/a"} {
		_, err = ws.Standing(t.Context(), name)
		assert.ErrorIs(t, err, workspace.ErrOutside, name)
	}
}
