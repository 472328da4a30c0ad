package workspace_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

type op = workspace.Operation

func edit(file, find, replace string) op {
	return op{Type: workspace.OpEdit, File: file, Find: find, Replace: replace}
}

func create(file, content string) op {
	return op{Type: workspace.OpCreate, File: file, Content: content}
}
func remove(file string) op     { return op{Type: workspace.OpDelete, File: file} }
func rename(file, to string) op { return op{Type: workspace.OpRename, File: file, To: to} }

func rewrite(file, read, content string) op {
	return op{Type: workspace.OpWrite, File: file, Hash: workspace.Hash([]byte(read)), Content: content}
}

func apply(t *testing.T, ws *workspace.Workspace, ops ...op) workspace.Diff {
	t.Helper()
	diff, err := ws.Apply(t.Context(), ops...)
	require.NoError(t, err)
	return diff
}

// state describes all that is under dir but .git, with the given bits of each mode.
func state(t require.TestingT, dir string, bits fs.FileMode) files {
	tree := files{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		switch {
		case name == ".git":
			return fs.SkipDir
		case entry.IsDir():
			tree[name] = "directory"
		case entry.Type() == fs.ModeSymlink:
			tree[name], err = os.Readlink(filepath.Join(dir, name))
		default:
			tree[name] = fmt.Sprintf("%v %s", info.Mode()&bits, content(t, dir, name))
		}
		return err
	}))
	return tree
}

func content(t require.TestingT, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs file modes and sh")
	}
}
