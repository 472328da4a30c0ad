package workspace

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

func TestJournaledChangesAroundASecretStayExact(t *testing.T) {
	const key = "sk-canary-0123456789"
	padding := strings.Repeat("a line that stays\n", 5000)
	for name, c := range map[string]struct{ before, after string }{
		"in the next line":  {"port = 80\nkey = " + key + "\n" + padding, "port = 81\nkey = " + key + "\n" + padding},
		"in the same line":  {padding + "dial(" + key + ", 80)\r\n", padding + "dial(" + key + ", 81)\r\n"},
		"removed":           {"key = " + key + "\n", "key = env()" + strings.Repeat(" ", 300)},
		"in a binary file":  {"\x00" + key + "\n80", "\x00" + key + "\n81"},
		"in a deleted file": {key + "\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			revisions := []revision{
				{path: "a b", before: newBlob([]byte(c.before), 0o644)},
				{path: "other", after: newBlob([]byte("new\n"), 0o644)},
			}
			if c.after != "" {
				revisions[0].after = newBlob([]byte(c.after), 0o644)
			}
			manager := &runs.Manager{Store: runs.NewMemoryStore(), Secrets: []runs.Secret{key}}
			diff, err := runs.Execute(t.Context(), manager, runs.Options{Name: "change"}, 0, func(ctx context.Context, _ int) (Diff, error) {
				return Diff{Patch: formatRedactablePatch(ctx, "", revisions), Changes: redactChanges(ctx, changesOf(revisions))}, nil
			})
			require.NoError(t, err)
			assert.NotContains(t, diff.Patch, key)

			for way, apply := range map[string]func(*Workspace) error{
				"ApplyDiff":  func(w *Workspace) error { _, err := w.ApplyDiff(t.Context(), diff); return err },
				"ApplyPatch": func(w *Workspace) error { _, err := w.ApplyPatch(t.Context(), diff.Patch); return err },
				"git apply": func(w *Workspace) error {
					cmd := exec.CommandContext(t.Context(), "git", "apply")
					cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.Env = w.dir, strings.NewReader(diff.Patch), t.Output(), []string{}
					return cmd.Run()
				},
			} {
				dir := t.TempDir()
				require.NoError(t, os.WriteFile(filepath.Join(dir, "a b"), []byte(c.before), 0o644))
				w, err := Open(dir, Options{})
				require.NoError(t, err)
				require.NoError(t, apply(w), "%s:\n%s", way, diff.Patch)
				content, _ := w.ReadFile("a b")
				assert.True(t, c.after == string(content), way)
				assert.FileExists(t, filepath.Join(dir, "other"))
				require.NoError(t, w.Close())
			}
		})
	}
}
