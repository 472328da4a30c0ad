package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

type files map[string]string

// write creates files under dir. A content of "-> target" makes a link.
func write(t testing.TB, dir string, tree files) string {
	for name, content := range tree {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); !ok {
			require.NoError(t, os.WriteFile(name, []byte(content), 0o755))
		} else if err := os.Symlink(target, name); err != nil {
			t.Skip("links cannot be made here:", err)
		}
	}
	return dir
}

func open(t testing.TB, dir string, opts workspace.Options) *workspace.Workspace {
	ws, err := workspace.Open(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ws.Close()) })
	return ws
}

func openTree(t testing.TB, tree files) *workspace.Workspace {
	return open(t, write(t, t.TempDir(), tree), workspace.Options{})
}

func git(t *testing.T, dir string, args ...string) string {
	settings := []string{"-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always", "-c", "core.excludesFile="}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	return strings.TrimSpace(string(out))
}

func commit(t *testing.T, dir string, tree files) string {
	git(t, write(t, dir, tree), "add", "-A")
	git(t, dir, "commit", "-qm", "change")
	return git(t, dir, "rev-parse", "HEAD")
}

func repository(t *testing.T, tree files) string {
	dir := t.TempDir()
	git(t, dir, "init", "-qb", "main")
	commit(t, dir, tree)
	return dir
}

// walk returns the paths of all but directories.
func walk(t testing.TB, ws *workspace.Workspace, opts workspace.WalkOptions) ([]string, workspace.Skipped) {
	var paths []string
	skipped, err := ws.Walk(t.Context(), opts, func(e workspace.Entry) error {
		if !e.IsDir() {
			paths = append(paths, e.Path)
		}
		return nil
	})
	require.NoError(t, err)
	return paths, skipped
}
