package code_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGlob(t *testing.T) {
	f := setup(t, files{"a.go": "", "src/b.go": "", "src/[id]/c.ts": "", "src/[id]/d.tsx": ""})
	for pattern, want := range map[string]string{
		"*.go": "a.go\nsrc/b.go", "./*.go": "a.go", "[ab].go": "a.go\nsrc/b.go", "src/*": "src/b.go", "*.py": "[No files.]",
		"src/**/*.{ts,tsx}": "src/[id]/c.ts\nsrc/[id]/d.tsx", "src/[id]/*.ts": "src/[id]/c.ts",
	} {
		assert.Equal(t, want, f.call("glob", args{"pattern": pattern}).Text, pattern)
	}
	assert.Equal(t, "src/[id]/c.ts", f.call("glob", args{"pattern": "*/*.ts", "path": "src/"}).Text)
}

func TestListLabelsSubmodules(t *testing.T) {
	f := setup(t, files{".gitmodules": "[submodule \"x\"]\r\n\tpath = libs/extra\r\n", "libs/core/.git": "gitdir: gone", "libs/own/a": ""})
	require.NoError(t, os.Mkdir(filepath.Join(f.ws.Dir(), "libs", "extra"), 0o755))
	assert.Equal(t, "libs/core/ (submodule)\nlibs/extra/ (submodule, not checked out)\nlibs/own/\n[Skipped: 1 submodule not checked out.]",
		f.call("list_directory", args{"path": "libs"}).Text)
}

func TestTreeOpensWhatFits(t *testing.T) {
	tree := files{"README": "", "small/deep/a": ""}
	for i := range 50 {
		tree[fmt.Sprintf("big/file%d", i)] = ""
	}
	f := setup(t, tree)
	assert.Equal(t, "small/deep/\n  a", f.call("get_file_tree", args{"path": "small"}).Text)
	assert.Equal(t, "big/ (50 files)\nsmall/ (1 file)\nREADME\n[Give a directory's path to open it.]", f.call("get_file_tree", args{"depth": 1}).Text)
	f.limit = 200
	assert.Equal(t, "big/ (50 files)\nsmall/\n  deep/\n    a\nREADME\n[Give a directory's path to open it.]", f.call("get_file_tree", nil).Text)
	assert.Regexp(t, `^big/file0\n(?s:.*)\n\[\d+ more; use list_directory.\]$`, f.call("get_file_tree", args{"path": "big"}).Text)
}
