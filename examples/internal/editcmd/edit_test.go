package editcmd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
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

func answer(find, replace string) imitation.Reply {
	return clitest.Say(fmt.Sprintf(`{"analysis": "", "summary": "Move the port", "operations": [{"type": "edit", "file": "conf", "find": %q, "replace": %q}]}`, find, replace))
}

func git(t *testing.T, user *clitest.User, args ...string) string {
	out, err := exec.Command("git", append([]string{"-C", user.Dir}, args...)...).CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func TestCommitAndUndo(t *testing.T) {
	user := newUser(t)
	git(t, user, "config", "user.name", "Ada")
	git(t, user, "config", "user.email", "ada@example.com")
	user.Write(map[string]string{"ops.json": "the user's own work"})
	model := user.Serve(imitation.InOrder(answer("80", "81")))
	assert.Contains(t, user.Run(Program(), "--run-id", "r", "--commit", "--json", "Use 81.", "conf").Exits(0).Stdout, `"commit"`)
	assert.Equal(t, "Move the port\n\nconf\n", git(t, user, "show", "--format=%s", "--name-only"))

	user.Run(Program(), "--undo", "r").Exits(0)
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))
	assert.Equal(t, "the user's own work", user.Read("ops.json"))
	assert.Contains(t, user.Run(Program(), "--undo", "r").Exits(1).Stderr, "nothing was undone")
	user.Run(Program(), "--undo", "unknown").Exits(2)
	assert.Len(t, model.Requests(), 1)
}

func TestAFollowUpIsToldOfAnUndo(t *testing.T) {
	user := newUser(t)
	model := user.Serve(imitation.InOrder(answer("80", "81"), answer("80", "82"), answer("82", "83")))
	user.Run(Program(), "--run-id", "r", "Use 81.", "conf").Exits(0)
	user.Run(Program(), "--undo", "r").Exits(0)
	user.Run(Program(), "--run-id", "s", "--continue", "r", "Use 82.").Exits(0)
	assert.Contains(t, lastPrompt(model, 1), "undone your changes: conf")
	user.Run(Program(), "--continue", "s", "Use 83.").Exits(0)
	assert.NotContains(t, lastPrompt(model, 2), "undone")
	assert.Equal(t, "port = 83\r\n", user.Read("conf"))
}

func lastPrompt(model *imitation.Server, request int) string {
	prompts := model.Requests()[request].Prompts
	return prompts[len(prompts)-1]
}

func TestAFollowUpKeepsTheCheckAndTheProtections(t *testing.T) {
	user := newUser(t)
	protected := clitest.Say(`{"analysis": "", "summary": "", "operations": [{"type": "delete", "file": "ops.json"}]}`)
	model := user.Serve(imitation.InOrder(answer("80", "81"), answer("81", "82"), protected, answer("82", "99"), answer("99", "83")))
	user.Run(Program(), "--run-id", "a", "--check", "grep 'port = 8' conf", "--protect", "ops.json", "Use 81.", "conf").Exits(0)
	user.Run(Program(), "--run-id", "b", "--continue", "a", "Use 82.").Exits(0)
	out := user.Run(Program(), "--continue", "b", "--json", "Use another.").Exits(0)
	assert.Regexp(t, "(?s)protected.*the check failed", out.Stderr)
	assert.Contains(t, out.Stdout, `"outcome": "passed"`)
	assert.Equal(t, "port = 83\r\n", user.Read("conf"))
	assert.Len(t, model.Requests(), 5)
}

func TestTheAdviceAfterAConflictWorks(t *testing.T) {
	user := newUser(t)
	user.Serve(func(req imitation.Request) imitation.Reply {
		if len(req.Prompts) == 1 {
			user.Write(map[string]string{"conf": "port = 80\r\nmine = 1\r\n"})
		}
		return answer("80", "81")
	})
	advice := user.Run(Program(), "--check", "grep 81 conf", "Use 81.", "conf").Exits(3).Command("on top of it: ")
	assert.Equal(t, "port = 80\r\nmine = 1\r\n", user.Read("conf"))
	user.Run(Program(), advice...).Exits(0)
	assert.Equal(t, "port = 81\r\nmine = 1\r\n", user.Read("conf"))
}

func TestTheProjectsTestsAreTheCheckUnlessTurnedOff(t *testing.T) {
	user := newUser(t)
	user.Commit(user.Dir, map[string]string{"package.json": `{"scripts": {"test": "sh ./check.sh"}}`, "check.sh": "grep -q 80 conf"})
	user.Serve(func(imitation.Request) imitation.Reply { return answer("80", "81") })
	assert.Contains(t, user.Run(Program(), "--dry-run", "--no-check", "Use 81.").Exits(0).Stdout, "No check ran.\n\ndiff")
	assert.Contains(t, user.Run(Program(), "--dry-run", "--ops", "ops.json").Exits(0).Stdout, "No check ran.\n\ndiff")
	assert.Contains(t, user.Run(Program(), "--check", "no-such-program", "Use 81.").Exits(2).Stderr, "the check cannot start")

	user.Serve(func(imitation.Request) imitation.Reply {
		return clitest.Say(`{"analysis": "", "summary": "", "operations": []}`)
	})
	assert.Regexp(t, "Not checked: .*`npm test`", user.Run(Program(), "Look.").Exits(0).Stdout)
}

func TestACommitThatCannotBeMadeCostsNothingOrCanBeUndone(t *testing.T) {
	user := newUser(t)
	model := user.Serve(imitation.InOrder(answer("80", "81")))
	git(t, user, "config", "user.name", "")
	user.Run(Program(), "--commit", "Use 81.", "conf").Exits(2)
	assert.Empty(t, model.Requests())

	git(t, user, "config", "user.name", "Ada")
	git(t, user, "config", "user.email", "ada@example.com")
	user.Write(map[string]string{"conf": "uncommitted port = 80\n"})
	user.Run(Program(), "--run-id", "r", "--commit", "Use 81.", "conf").Exits(3)
	user.Run(Program(), "--undo", "r").Exits(0)
	assert.Equal(t, "uncommitted port = 80\n", user.Read("conf"))
}
