package editcmd

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

const operations = `{"analysis": "", "summary": "", "operations": [{"type": "edit", "file": "conf", "find": "80", "replace": "81"}]}`

func newUser(t *testing.T) *clitest.User {
	if runtime.GOOS == "windows" {
		t.Skip("the checks are written for sh")
	}
	user := clitest.New(t)
	user.Commit(user.Dir, map[string]string{"conf": "port = 80\r\n", "ops.json": "\uFEFF" + operations + "\r\n"})
	return user
}

func TestOperationsNeedNoModel(t *testing.T) {
	user := newUser(t)
	assert.Contains(t, user.Run(Program(), "--ops", "ops.json", "--check", "echo broken; exit 7").Exits(3).Stdout, "exit code 7:\nbroken")
	user.Run(Program(), "--ops", "ops.json", "--protect", "CONF").Exits(1)
	user.Run(Program(), "--ops", "ops.json", "--dry-run", "--export", "out.patch").Exits(0)
	assert.Contains(t, user.Read("out.patch"), "+port = 81\r\n")
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))

	user.Run(Program(), "--ops", "ops.json", "--check", "git grep -q 81 conf && : >litter").Exits(0)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
	assert.NoFileExists(t, filepath.Join(user.Dir, "litter"))
	assert.Contains(t, user.Run(Program(), "--ops", "ops.json").Exits(1).Stderr, "was not found")

	for _, args := range [][]string{{}, {"--ops", "conf"}, {"--ops", "ops.json", "Do it."}, {"--ask", "--check", "true", "Why?"}, {"--ops", "ops.json", "--check", " "}} {
		user.Run(Program(), args...).Exits(2)
	}
}

func TestQuestionsAreAnsweredInALaterRun(t *testing.T) {
	user := newUser(t)
	user.Serve(func(req imitation.Request) imitation.Reply {
		if len(req.Prompts) == 1 {
			return clitest.Say(`{"analysis": "", "summary": "", "operations": [], "questions": ["Which port?"]}`)
		}
		assert.Contains(t, req.Prompts[0], "port = 80")
		return clitest.Say(operations)
	})
	assert.Contains(t, user.Run(Program(), "--run-id", "first", "Change the port.", "conf").Exits(3).Stdout, "- Which port?")
	user.Run(Program(), "--continue", "unknown", "81").Exits(2)
	user.Run(Program(), "No such file.", "missing").Exits(2)
	out := user.Run(Program(), "--continue", "first", "--json", "81").Exits(0)
	assert.Contains(t, out.Stdout, `"applied"`)
	assert.NotContains(t, out.Stdout, "conversation")
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
}

func TestAKillDuringTheCheckLeavesTheTreeAndResumes(t *testing.T) {
	user := newUser(t)
	user.Env["TMPDIR"], user.Env["PATH"] = t.TempDir(), os.Getenv("PATH")
	user.Serve(imitation.InOrder(clitest.Say(operations)))
	binary := clitest.Build(t, "../../edit")
	started := user.Start(binary, "--run-id", "r", "--check", "grep 81 conf || exit; test -e hurry || sleep 60", "Use 81.", "conf")
	require.Eventually(t, func() bool {
		journal, _ := user.Runs().Store.Read(t.Context(), "r")
		return bytes.Contains(journal, []byte(`"position":"check/1"`))
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, started.Kill())
	started.Wait().Exits(-1)
	user.Write(map[string]string{"hurry": ""})
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))
	user.Exec(binary, "--resume").Exits(0)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
}

func TestARepeatSaysOnlyWhatIsTrueOfTheTree(t *testing.T) {
	user := newUser(t)
	model := user.Serve(imitation.InOrder(clitest.Say(operations)))
	repeat := func() clitest.Output {
		return user.Run(Program(), "--run-id", "r", "--check", "grep -q 81 conf && test ! -e broken", "Use 81.", "conf")
	}
	repeat().Exits(0)
	assert.Contains(t, repeat().Exits(0).Stderr, "recorded result")

	user.Write(map[string]string{"conf": "port = 80\r\n"})
	assert.Contains(t, user.Run(Program(), "--resume=r").Exits(2).Stderr, "not as the run left them: conf.")
	assert.Contains(t, repeat().Exits(0).Stderr, "applied again: conf")
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))

	user.Write(map[string]string{"broken": ""})
	assert.Contains(t, repeat().Exits(3).Stdout, "Changed conf. The check failed")
	assert.NoError(t, os.Remove(filepath.Join(user.Dir, "broken")))
	assert.Contains(t, user.Run(Program(), "--resume=r").Exits(0).Stdout, "Changed conf. The check passed.")

	user.Write(map[string]string{"conf": "port = 82\r\n"})
	assert.Empty(t, repeat().Exits(2).Stdout)
	assert.Equal(t, "port = 82\r\n", user.Read("conf"))
	assert.Len(t, model.Requests(), 1)
}
