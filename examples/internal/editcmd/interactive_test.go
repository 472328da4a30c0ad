package editcmd

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/examples/internal/chatcmd"
	"github.com/tenon-go/tenon/examples/internal/explaincmd"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/cli"
)

func explained(analysis string) imitation.Reply {
	return clitest.Say(strings.Replace(operations, `"analysis": ""`, `"analysis": "`+analysis+`"`, 1))
}

func TestAConversationAsksBeforeItApplies(t *testing.T) {
	user := newUser(t)
	model := user.Serve(func(imitation.Request) imitation.Reply {
		assert.Equal(t, "port = 80\r\n", user.Read("conf"))
		return explained("The port is in conf.")
	})
	user.Terminal, user.Stdin = true, "maybe\nno: not yet\nNow do it.\n"
	first := user.Run(Program(), "-i", "--thread", "t", "--check", "grep -q 81 conf", "Change the port.", "conf").Exits(cli.ExitPaused)
	assert.Regexp(t, `(?s)^The port is in conf\.\n.*The check passed.*\+port = 81.*Nothing was changed.*\+port = 81`, first.Stdout)
	assert.NotContains(t, first.Stdout, "operations")
	assert.Contains(t, first.Stderr, "-i --thread t --check 'grep -q 81 conf'")
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))

	user.Stdin = "yes\n"
	assert.Regexp(t, `(?s)\+port = 81.*Changed conf\. `, user.Run(Program(), "-i", "--thread", "t", "--check", "grep -q 81 conf").Exits(0).Stdout)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
	require.Len(t, model.Requests(), 2)
	assert.Regexp(t, `(?s)Change the port.*not yet.*Now do it`, strings.Join(model.Requests()[1].Prompts, "\n"))

	for _, args := range [][]string{{"-i", "--json"}, {"-i", "Do it.", "absent"}, {"-i", "--run-id", "x"}, {"-i", "--ops", "ops.json"}, {"--thread", "t", "Do it."}} {
		user.Run(Program(), args...).Exits(cli.ExitUsage)
	}
}

type writerFunc func(text string)

func (w writerFunc) Write(data []byte) (int, error) {
	w(string(data))
	return len(data), nil
}

func TestCtrlCStopsTheTurnAndNotTheConversation(t *testing.T) {
	user := newUser(t)
	model := user.Serve(imitation.InOrder(imitation.Reply{Text: []string{"Let me think"}, Fault: imitation.Silence}, explained("First."), explained("Second.")))
	stdin, keyboard := io.Pipe()
	var trap atomic.Pointer[func()]
	var all bytes.Buffer
	var questions, stops int
	// Ctrl-C comes once while the model writes, and once at the question.
	screen := writerFunc(func(text string) {
		all.WriteString(text)
		switch text {
		case "Let me think":
			(*trap.Load())()
		case "Apply this change?\n":
			if questions++; questions == 1 {
				(*trap.Load())()
			} else {
				go func() {
					_, _ = io.WriteString(keyboard, "y\n")
					_ = keyboard.Close()
				}()
			}
		case "Stopped.\n":
			stops++
			assert.Equal(t, "port = 80\r\n", user.Read("conf"))
			go func() { _, _ = io.WriteString(keyboard, "Again.\n") }()
		}
	})
	var environ []string
	for name, value := range user.Env {
		environ = append(environ, name+"="+value)
	}
	code := Program().Run(t.Context(), cli.Process{
		Args: []string{"-i", "--no-check", "Change the port.", "conf"}, Dir: user.Dir, Executor: &shell.Host{Env: environ},
		LookupEnv: func(name string) (string, bool) { value, ok := user.Env[name]; return value, ok },
		Stdin:     stdin, Stdout: screen, Stderr: screen,
		TrapInterrupt: func(handler func()) func() { trap.Store(&handler); return func() {} },
	})
	require.Zero(t, code, all.String())
	assert.Equal(t, 2, stops)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
	assert.Regexp(t, `(?s)Change the port.*Let me think.*First\.`, model.Requests()[2].Body)
	assert.Contains(t, lastPrompt(model, 1), stoppedNotice)
	assert.Regexp(t, `(?s)stopped.*no longer has them.*\+port = 81`, lastPrompt(model, 2))
}

func TestOnlyProseIsStreamed(t *testing.T) {
	filter, shown := newProseFilter(), ""
	for _, call := range []string{"I will look.", "\n\n```json\n" + `{"analysis": "A \"b\"\n\u00e9 \ud83d\ude00", "operations": []}`} {
		for i, r := range call {
			shown += filter(thread.Delta{Text: string(r), Begins: i == 0})
		}
	}
	assert.Equal(t, "I will look.\n\nA \"b\"\né 😀", shown)
}

func TestAnOpenQuestionNeverAppliesToFilesThatHaveChanged(t *testing.T) {
	user := newUser(t)
	user.Serve(imitation.InOrder(explained("First.")))
	user.Run(Program(), "-i", "--thread", "t", "--no-check", "Change the port.", "conf").Exits(cli.ExitPaused)
	user.Commit(user.Dir, map[string]string{"conf": "port = 70\r\n"})
	user.Stdin = "yes\n"
	user.Run(Program(), "-i", "--thread", "t", "--no-check").Exits(0)
	assert.Equal(t, "port = 70\r\n", user.Read("conf"))
	transcript, err := (&thread.Thread{Runs: user.Runs(), ID: "t"}).Load(t.Context())
	require.NoError(t, err)
	assert.Empty(t, transcript.Waiting)
}

func creates(name string) imitation.Reply {
	return clitest.Say(`{"analysis": "", "summary": "Add ` + name + `", "operations": [{"type": "create", "file": "` + name + `", "content": "x"}]}`)
}

// talk pipes lines into the conversation "t".
func talk(user *clitest.User, lines string, flags ...string) clitest.Output {
	user.Stdin = lines
	return user.Run(Program(), append(flags, "-i", "--thread", "t", "--no-check")...)
}

func TestAConversationUndoesAndCommits(t *testing.T) {
	user := newUser(t)
	git(t, user, "config", "user.name", "Ada")
	git(t, user, "config", "user.email", "ada@example.com")
	model := user.Serve(imitation.InOrder(creates("a"), answer("80", "81"), answer("81", "82"), creates("b"), creates("c"), creates("d")))
	log := func() string { return git(t, user, "log", "--format=%s", "HEAD", "^first") }
	git(t, user, "tag", "first")

	assert.Regexp(t, "(?s)no change to undo.*no change to commit.*/ask QUESTION", talk(user, "/undo\n/commit\n/undo all\n").Exits(0).Stdout)
	talk(user, "One.\r\ny\r\nTwo.\r\ny\r\nThree.\r\ny\r\n").Exits(0)
	assert.Contains(t, lastPrompt(model, 0), "<tree>")
	talk(user, "/undo\n/UNDO\nFour.\ny\n").Exits(0)
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))
	assert.Contains(t, lastPrompt(model, 3), `has since undone "Move the port"`)

	user.Write(map[string]string{"b": "mine"})
	assert.Contains(t, talk(user, "/undo\nNever sent.\n").Exits(1).Stderr, `"Add b" was not undone`)
	assert.Regexp(t, `"Add b" was not committed.*\nCommitted "Add a"`, talk(user, "/commit\n").Exits(0).Stdout)
	assert.Equal(t, "Add a\n", log())

	id := regexp.MustCompile(`--undo (\S+)`).FindStringSubmatch(talk(user, "Five.\ny\n").Exits(0).Stdout)
	require.NotNil(t, id)
	assert.Contains(t, user.Run(Program(), "--continue", id[1], "More.").Exits(2).Stderr, "-i --thread t")
	user.Run(Program(), "--undo", "t:1").Exits(2)
	user.Run(Program(), "--undo", id[1]).Exits(0)
	talk(user, "/commit\nSix.\ny\n/undo\n/commit\n", "--commit").Exits(0)
	assert.Equal(t, "Undo \"Add d\"\nAdd d\nAdd a\n", log())
	assert.Equal(t, "?? b\n", git(t, user, "status", "--short"))
	assert.Len(t, model.Requests(), 6)
}

func TestAQuestionIsAnsweredOnceAndRunsNoCheck(t *testing.T) {
	user := newUser(t)
	model := user.Serve(imitation.InOrder(clitest.Say("It is 80."), creates("a")))
	user.Stdin = "/ask Which port?\n"
	assert.Equal(t, "It is 80.\n", user.Run(Program(), "-i", "--thread", "t", "--check", "no-such-program").Exits(0).Stdout)
	talk(user, "/etc/hosts is not to be touched.\nno\n").Exits(0)
	assert.Regexp(t, `(?s)Question: Which port.*It is 80.*Instruction: /etc/hosts`, model.Requests()[1].Body)
}

func TestAPipedLineThatIsNoAnswerEndsTheScript(t *testing.T) {
	user := newUser(t)
	user.Serve(imitation.InOrder(answer("80", "81")))
	assert.Contains(t, talk(user, "One.\nTwo.\nyes\n").Exits(cli.ExitUsage).Stderr, `"Two." does not answer`)
	assert.Equal(t, "port = 80\r\n", user.Read("conf"))
	assert.Contains(t, user.Run(chatcmd.Program(), "--thread", "t").Exits(cli.ExitUsage).Stderr, "begun by edit")
	talk(user, "yes\n").Exits(0)
	assert.Equal(t, "port = 81\r\n", user.Read("conf"))
}

func TestAfterAConflictTheChangeIsMadeOnTop(t *testing.T) {
	user := newUser(t)
	model := user.Serve(func(req imitation.Request) imitation.Reply {
		if len(req.Prompts) == 1 {
			user.Write(map[string]string{"conf": "port = 80\r\nmine = 1\r\n"})
		}
		return answer("80", "81")
	})
	assert.Contains(t, talk(user, "Use 81.\nAgain.\nyes\n").Exits(0).Stdout, "your own work is in the way")
	assert.Contains(t, lastPrompt(model, 1), "not applied")
	assert.Equal(t, "port = 81\r\nmine = 1\r\n", user.Read("conf"))
}

// viewed returns the words of a page of the viewer.
func viewed(t *testing.T, user *clitest.User, query string) string {
	page := httptest.NewRecorder()
	viewer.New(user.Runs(), viewer.Options{}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/"+query, nil))
	tags := regexp.MustCompile(`(?s)<style>.*?</style>|<dialog.*|<[^>]*>`)
	return strings.Join(strings.Fields(tags.ReplaceAllString(page.Body.String(), " ")), " ")
}

func TestTheThreadAloneHasEachDiffAndItsEvidence(t *testing.T) {
	user := newUser(t)
	user.Serve(imitation.InOrder(answer("80", "82"), answer("80", "81"), answer("81", "83")))
	user.Stdin = "Use 82.\nno\nUse 81.\nyes\nUse 83.\n"
	user.Run(Program(), "-i", "--thread", "t", "--check", "grep 8 conf").Exits(cli.ExitPaused)
	assert.Regexp(t, `Turn 1 .* Evidence Command .*grep 8 conf.* Change not applied .*port = 82.* Turn 2 .* Evidence .* Change applied .*port = 81.* Changed conf`,
		viewed(t, user, "?run=t"))

	states, err := user.Runs().List(t.Context())
	require.NoError(t, err)
	require.Len(t, states, 2, "the thread and its open reply")
	journal, err := user.Runs().Store.Read(t.Context(), states[0].ID)
	require.NoError(t, err)
	assert.Contains(t, string(journal), "Use 83.")
	assert.NotContains(t, string(journal), "Use 82.", "a reply's run does not grow with the thread")
}

func TestTheListShowsWhatWasAskedAndNotWhatWasAttached(t *testing.T) {
	user := newUser(t)
	user.Write(map[string]string{"ticket.txt": "From the ticket."})
	model := user.Serve(func(imitation.Request) imitation.Reply { return explained("") })
	talk(user, "Conversing?\nyes\n", "--attach", "ticket.txt", "--dry-run")
	user.Run(Program(), "--attach", "ticket.txt", "--ask", "Editing?")
	user.Run(explaincmd.Program(), "--attach", "ticket.txt", "Explaining?")
	for _, question := range []string{"Conversing", "Editing", "Explaining"} {
		list := viewed(t, user, "?q="+question)
		assert.Contains(t, list, question+"?")
		assert.NotContains(t, list, "attached")
	}
	assert.Regexp(t, `(?s)^The user attached.*From the ticket.*Instruction: Conversing\?\s*$`, lastPrompt(model, 0))
}

func TestAttachmentsWaitForTheFirstInstruction(t *testing.T) {
	user := newUser(t)
	user.Write(map[string]string{"ticket.txt": "From the ticket."})
	model := user.Serve(imitation.InOrder(explained("")))
	assert.Contains(t, talk(user, "/undo\nDo it.\nyes\n", "--attach", "ticket.txt").Exits(0).Stdout, "no change to undo")
	assert.Contains(t, lastPrompt(model, 0), "From the ticket.")
	assert.NotContains(t, model.Requests()[0].Body, "/undo")
}
