package configure_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/tool/workspace"
)

func open(t *testing.T, spec configure.Spec, files map[string]string) *workspace.Workspace {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{Hide: spec.Reveal()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.Close() })
	return ws
}

func read(t require.TestingT, ws *workspace.Workspace, name string) string {
	data, err := os.ReadFile(filepath.Join(ws.Dir(), name))
	require.NoError(t, err)
	return string(data)
}

func statuses(report *configure.Report) (all []configure.Status) {
	for _, file := range report.Files {
		all = append(all, file.Status)
	}
	return all
}

func specOf(files ...configure.File) configure.Spec { return configure.Spec{Files: files} }
