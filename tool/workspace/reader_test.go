package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

func TestAReaderGivesWhatReadTextDoes(t *testing.T) {
	dir := t.TempDir()
	names := []string{"a", "d/b", "d/c", "d/gone", "d/large", "e/a", "f"}
	for i, content := range []string{"\xEF\xBB\xBFa\r\nb", "\xFF\xFEz\x00", "bin\x00", "x", "0123456789abc", "bad\xFF", ""} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, names[i])), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, names[i]), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{MaxFileBytes: 10})
	require.NoError(t, err)
	defer ws.Close()
	var reader workspace.Reader
	defer reader.Close()
	for _, name := range names {
		entry, err := ws.Stat(name)
		require.NoError(t, err)
		if name == "d/gone" {
			require.NoError(t, os.Remove(filepath.Join(dir, name)))
		}
		want, wantErr := entry.ReadText()
		got, err := reader.Content(entry)
		assert.Equal(t, want.Content, got, name)
		assert.Equal(t, wantErr == nil, err == nil, name)
		for _, kind := range []error{workspace.ErrBinary, workspace.ErrTooLarge, os.ErrNotExist} {
			assert.Equal(t, errors.Is(wantErr, kind), errors.Is(err, kind), name)
		}
	}
}
