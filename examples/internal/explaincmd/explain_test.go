package explaincmd

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
)

const question = "How long is the retry delay?"

func repository() map[string]string {
	return map[string]string{"retry.go": "package retry\n\n// Delay is the wait before a retry.\nconst Delay = 5\n"}
}

func newUser(t *testing.T, replies ...imitation.Reply) (*clitest.User, *imitation.Server) {
	user := clitest.New(t)
	user.Commit(user.Dir, repository())
	if len(replies) == 0 {
		return user, nil
	}
	return user, user.Serve(imitation.InOrder(replies...))
}

func fields(out clitest.Output) (doc map[string]json.RawMessage) {
	out.Decode(&doc)
	return doc
}

func TestWithoutAModelItPrintsExcerpts(t *testing.T) {
	user, _ := newUser(t)
	out := user.Run(Program(), question).Exits(0)
	assert.Contains(t, out.Stdout, "const Delay = 5")
	assert.Contains(t, out.Stdout, "retry.go:")
	assert.Contains(t, strings.ToLower(out.Stdout), "no model")
	assert.Contains(t, out.Stdout, "ANTHROPIC_API_KEY")

	out = user.Run(Program(), "zebra", "--json").Exits(0)
	doc := fields(out)
	assert.Equal(t, []string{"answer", "citations", "cost_usd", "evidence", "names", "outcome", "quotes", "run_id", "usage"}, slices.Sorted(maps.Keys(doc)))
	assert.Equal(t, `"" [] [] 0`, fmt.Sprintf("%s %s %s %s", doc["answer"], doc["citations"], doc["evidence"], doc["cost_usd"]))
	assert.Contains(t, out.Stderr, "with-local-model")
}

func TestAnAnswerEndsWithItsCost(t *testing.T) {
	user, model := newUser(t, clitest.Call("read_file", `{"path":"retry.go"}`), clitest.Say("Five, by retry.go:4."))
	user.Price()
	user.Write(map[string]string{"prompt.md": "\ufeffBe terse.\r\nCite.\r\n"})
	out := user.Run(Program(), question, "--prompt", "prompt.md", "--export", "answer.md").Exits(0)
	assert.Equal(t, 1, strings.Count(out.Stdout, "Five, by retry.go:4."))
	assert.Equal(t, out.Stdout, user.Read("answer.md"))
	assert.Regexp(t, `2 turns · 1 tool call \(read_file 1\) · 200 tokens in, 40 out · \$0.0024 · \S+\n$`, out.Stderr)
	assert.True(t, strings.HasPrefix(model.Requests()[0].System, "Be terse.\nCite."))
}

func TestJSONOfAClonedRepository(t *testing.T) {
	origin, _ := newUser(t)
	user := clitest.New(t)
	user.Serve(imitation.InOrder(clitest.Say("Five, by retry.go:3-4.")))
	doc := fields(user.Run(Program(), question, "--json", "--run-id", "X", "--repo", "file://"+filepath.ToSlash(origin.Dir)).Exits(0))
	assert.JSONEq(t, `[{"path": "retry.go", "start": 3, "end": 4, "verified": true}]`, string(doc["citations"]))
	assert.Contains(t, string(doc["evidence"]), `"path": "retry.go"`)
	assert.JSONEq(t, `{"input_tokens": 100, "output_tokens": 20}`, string(doc["usage"]))
	assert.Equal(t, `"X" null`, fmt.Sprintf("%s %s", doc["run_id"], doc["cost_usd"]))
}

func TestAnUnverifiedCitationExitsThree(t *testing.T) {
	user, _ := newUser(t, clitest.Say("See retry.go:400."))
	assert.Contains(t, user.Run(Program(), question).Exits(3).Stdout, "[unverified]")
	doc := fields(user.Run(Program(), question, "--json").Exits(3))
	assert.JSONEq(t, `[{"path": "retry.go", "start": 400, "end": 400, "verified": false}]`, string(doc["citations"]))
}

func TestFollowUpsKeepTheContext(t *testing.T) {
	user, model := newUser(t, clitest.Say("First, retry.go:4."), clitest.Say("Second, retry.go:4."), clitest.Say("Third, retry.go:4."))
	user.Stdin = "In what unit?\r\n\nnever asked\n"
	out := user.Run(Program(), question, "--then", "Why, though?", "-i", "--run-id", "X").Exits(0)
	assert.Regexp(t, `(?s)^First.*## Why, though\?\n\nSecond.*## In what unit\?\n\nThird`, out.Stdout)
	require.Len(t, model.Requests(), 3)
	assert.Contains(t, model.Requests()[2].Body, "First, retry.go:4.")
	assert.Equal(t, out.Stdout, user.Run(Program(), "--resume=X").Exits(0).Stdout)

	var doc struct {
		Answer  string
		Earlier []struct{ Answer string }
	}
	user.Run(Program(), "--resume=X", "--json").Exits(0).Decode(&doc)
	assert.Equal(t, "Third, retry.go:4.", doc.Answer)
	assert.Len(t, doc.Earlier, 2)
}

func TestConfiguredMiddlewareApplies(t *testing.T) {
	user, model := newUser(t, clitest.Call("read_file", `{"path":"retry.go"}`), clitest.Say("Five, by retry.go:4."))
	user.Write(map[string]string{"careful.toml": "[agents]\napprove_tools = [\"read_*\"]\nenable_todo_list = true\n"})
	var paused struct{ Pauses []struct{ ID string } }
	user.Run(Program(), question, "--config", "careful.toml", "--run-id", "X", "--json").Exits(5).Decode(&paused)
	require.Len(t, paused.Pauses, 1)
	assert.Contains(t, model.Requests()[0].Body, "todo")

	out := user.Run(Program(), "--resume=X", "--config", "careful.toml", "--answer", paused.Pauses[0].ID+"=yes").Exits(0)
	assert.Contains(t, out.Stdout, "Citations verified: 1 of 1.")
	assert.Len(t, model.Requests(), 2)
}

func TestAConfiguredShellIsNotOffered(t *testing.T) {
	user, model := newUser(t, clitest.Call("shell", `{"command":"echo > made.txt"}`), clitest.Say("Five, by retry.go:4."))
	user.Write(map[string]string{"shell.toml": "[agents]\nenable_shell_tool = true\n[agents.shell_tool]\nunconfined = true\n"})
	out := user.Run(Program(), question, "--config", "shell.toml").Exits(0)
	assert.Contains(t, out.Stderr, "not offered the tool shell")
	assert.Contains(t, model.Requests()[1].Body, "there is no tool")
}

func TestAModelThatNeverAnswersStopsAtTheLimit(t *testing.T) {
	user, _ := newUser(t, clitest.Call("read_file", `{"path":"retry.go"}`))
	out := user.Run(Program(), question, "--max-turns", "1").Exits(4)
	assert.Empty(t, out.Stdout)
	assert.Contains(t, out.Stderr, "no turn is left")
}

func TestBadInputIsRefused(t *testing.T) {
	user, model := newUser(t, clitest.Say("unused"))
	user.Write(map[string]string{"empty.md": "\n"})
	for _, args := range [][]string{{}, {" "}, {strings.Repeat("a", 70_000)}, {question, "--then", ""}, {question, "--prompt", "absent.md"}, {question, "--prompt", "empty.md"}} {
		user.Run(Program(), args...).Exits(2)
	}
	assert.Empty(t, model.Requests())
}

func TestAStoppedProcessSendsOnlyTheUnfinishedCallAgain(t *testing.T) {
	binary := clitest.Build(t, "../../explain")
	for name, signal := range map[string]os.Signal{"killed": os.Kill, "interrupted": os.Interrupt} {
		t.Run(name, func(t *testing.T) {
			if signal == os.Interrupt && runtime.GOOS == "windows" {
				t.Skip("Windows cannot send an interrupt")
			}
			user, _ := newUser(t)
			started := make(chan *clitest.Started, 1)
			model := user.Serve(func(req imitation.Request) imitation.Reply {
				switch req.Number {
				case 1, 2, 3:
					return clitest.Call("read_file", fmt.Sprintf(`{"path":"retry.go","offset":%d}`, req.Number))
				case 4:
					assert.NoError(t, (<-started).Signal(signal))
					return imitation.Reply{Fault: imitation.Silence}
				}
				return clitest.Say("Five, by retry.go:4.")
			})
			process := user.Start(binary, question, "--run-id", "X")
			started <- process
			if out := process.Wait(); signal == os.Interrupt {
				assert.Contains(t, out.Exits(130).Stderr, "To resume: "+binary+" --resume=X\n")
			} else {
				assert.NotContains(t, out.Stderr, "To resume")
			}
			require.Len(t, model.Requests(), 4)

			out := user.Exec(binary, "--resume=X").Exits(0)
			assert.Contains(t, out.Stdout, "Five, by retry.go:4.")
			var total struct{ Usage metrics.Usage }
			user.Exec(binary, "--resume=X", "--json").Exits(0).Decode(&total)
			assert.Contains(t, out.Stderr, fmt.Sprintf("so far %d tokens", total.Usage.Total()))
			requests := model.Requests()
			require.Len(t, requests, 5)
			assert.Equal(t, requests[3].Body, requests[4].Body)
		})
	}
}

func TestAResumeAtAnotherCommitIsRefused(t *testing.T) {
	user, model := newUser(t, imitation.Reply{Status: 400, Body: "no"})
	assert.Empty(t, user.Run(Program(), question).Exits(1).Stdout)
	user.Commit(user.Dir, map[string]string{"retry.go": "package retry\n"})
	assert.Contains(t, user.Run(Program(), "--resume").Exits(2).Stderr, "began at commit")
	assert.Len(t, model.Requests(), 1)
}

func TestARepeatChecksTheCitationsAgain(t *testing.T) {
	user, model := newUser(t, clitest.Say("It is 5 (retry.go:4)."))
	user.Run(Program(), "--run-id", "r", question).Exits(0)
	user.Write(map[string]string{"retry.go": strings.Replace(repository()["retry.go"], "5", "6", 1)})
	assert.Contains(t, user.Run(Program(), "--run-id", "r", question).Exits(3).Stdout, "retry.go:4: the file has changed since it was read")
	user.Write(repository())
	user.Run(Program(), "--resume=r").Exits(0)
	assert.Len(t, model.Requests(), 1)
}

func TestAnInventedQuotationOrNameExitsThree(t *testing.T) {
	for reply, want := range map[string][2]string{
		"`Delay` is set in retry.go:4:\n```go\nconst Delay = 50\n```": {
			`[{"text": "const Delay = 50", "path": "retry.go", "start": 0, "end": 0, "verified": false, "problem": "that is not in retry.go"}]`,
			`[{"name": "Delay", "verified": true}]`,
		},
		"`MaxDelay` is set in retry.go:4:\n```go\nconst Delay = 5\n```": {
			`[{"text": "const Delay = 5", "path": "retry.go", "start": 4, "end": 4, "verified": true}]`,
			`[{"name": "MaxDelay", "verified": false, "problem": "that name is nowhere in the repository"}]`,
		},
	} {
		user, model := newUser(t, clitest.Say(reply))
		doc := fields(user.Run(Program(), question, "--json").Exits(3))
		assert.JSONEq(t, want[0], string(doc["quotes"]))
		assert.JSONEq(t, want[1], string(doc["names"]))
		assert.JSONEq(t, `"failed"`, string(doc["outcome"]))
		assert.Len(t, model.Requests(), 2)
	}
}
