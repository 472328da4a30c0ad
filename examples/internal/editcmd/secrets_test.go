package editcmd

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

func exportWithPassword(t *testing.T, password, conf string) (*clitest.User, clitest.Output) {
	user := newUser(t)
	user.Commit(user.Dir, map[string]string{"conf": conf})
	user.Write(map[string]string{".env": "POSTGRES_PASSWORD=" + password + "\n"})
	return user, user.Run(Program(), "--ops", "ops.json", "--env-file", ".env", "--dry-run", "--export", "x.patch")
}

func requireApplies(t *testing.T, user *clitest.User, want string) {
	out, err := exec.CommandContext(t.Context(), "git", "-C", user.Dir, "apply", "x.patch").CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, want, user.Read("conf"))
}

func TestDefaultPasswordsAndOwnMarkersLeaveAPatchWhole(t *testing.T) {
	const rest = "driver = postgres\nmask = [REDACTED]\n"
	user, out := exportWithPassword(t, "postgres", "port = 80\n"+rest)
	out.Exits(0)
	requireApplies(t, user, "port = 81\n"+rest)
}

func TestAPatchBesideASecretIsExactOrRefused(t *testing.T) {
	const rest = "password = canary-f00d\n"
	user, out := exportWithPassword(t, "canary-f00d", "port = 80\n"+rest)
	assert.NotContains(t, out.Stdout+out.Stderr, "canary-f00d")
	if out.Code == 0 {
		requireApplies(t, user, "port = 81\n"+rest)
		return
	}
	assert.Contains(t, out.Stderr, "a secret was redacted from its lines of conf")
	assert.NoFileExists(t, filepath.Join(user.Dir, "x.patch"))
	user.Run(Program(), "--ops", "ops.json", "--env-file", ".env", "--dry-run", "--json").Exits(1)
}

func TestALineWithASecretCanBeEdited(t *testing.T) {
	user := newUser(t)
	user.Commit(user.Dir, map[string]string{"conf": "dial(canary-f00d, 80)\n", ".env": "API_KEY=canary-f00d\n"})
	out := user.Run(Program(), "--ops", "ops.json", "--env-file", ".env").Exits(0)
	assert.NotContains(t, out.Stdout+out.Stderr, "canary-f00d")
	assert.Equal(t, "dial(canary-f00d, 81)\n", user.Read("conf"))
}

func TestWhatACheckPrintsOfSecretsReachesNeitherModelNorRun(t *testing.T) {
	user := newUser(t)
	user.Commit(user.Dir, map[string]string{".env": "API_KEY=canary-tracked\n"})
	user.Env["GOPROXY"] = "https://ci:canary-proxy@127.0.0.1:1,direct"
	var prompts []string
	user.Serve(func(req imitation.Request) imitation.Reply {
		prompts = req.Prompts
		return clitest.Say(operations)
	})
	out := user.Run(Program(), "--check", `cat .env; echo "$GOPROXY"; grep -q 80 conf`, "Change the port.", "conf").Exits(3)
	assert.Contains(t, prompts[len(prompts)-1], "API_KEY=[REDACTED]")
	for _, text := range append(prompts, out.Stdout, out.Stderr) {
		assert.NotContains(t, text, "canary-")
	}
	require.NoError(t, filepath.WalkDir(filepath.Join(user.Dir, ".tenon"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		assert.NotContains(t, string(content), "canary-", name)
		return err
	}))
}

func TestAConversationStoresNoSecretOfALineThatItChanges(t *testing.T) {
	user := newUser(t)
	user.Commit(user.Dir, map[string]string{"conf": "dial(canary-f&00d, 80)\n", ".env": "API_KEY='canary-f&00d'\n"})
	user.Serve(imitation.InOrder(clitest.Say(operations)))
	talk(user, "Use 81.\nyes\n", "--env-file", ".env").Exits(0)
	assert.Equal(t, "dial(canary-f&00d, 81)\n", user.Read("conf"))
	assert.NotContains(t, user.Read(".tenon/runs/t/results/turns-1.jsonl"), "canary-")
	talk(user, "/undo\n", "--env-file", ".env").Exits(0)
	assert.Equal(t, "dial(canary-f&00d, 80)\n", user.Read("conf"))
}
