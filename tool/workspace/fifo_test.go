//go:build unix

package workspace_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestPipesNeverBlock(t *testing.T) {
	ws := openTree(t, files{"a": "", ".git/info/other": ""})
	for _, name := range []string{"pipe", ".gitignore", ".git/info/exclude"} {
		require.NoError(t, syscall.Mkfifo(filepath.Join(ws.Dir(), name), 0o600))
	}
	_, err := ws.ReadText("pipe")
	assert.ErrorIs(t, err, workspace.ErrNotRegular)
	paths, skipped := walk(t, ws, workspace.WalkOptions{})
	assert.Equal(t, []string{"a"}, paths)
	assert.Equal(t, workspace.Skipped{Unreadable: 3}, skipped)
}
