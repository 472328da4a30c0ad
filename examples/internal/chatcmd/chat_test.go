package chatcmd

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/workflow/cli"
)

// The test binary is also the program, for the tests of signals.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_PROGRAM") != "" {
		cli.Main(Program())
	}
	os.Exit(m.Run())
}

func newUser(t *testing.T) (*clitest.User, *imitation.Server) {
	user := clitest.New(t)
	return user, user.Serve(func(req imitation.Request) imitation.Reply {
		switch last := req.Prompts[len(req.Prompts)-1]; {
		case last == "long":
			return imitation.Reply{Text: []string{"Once upon\n"}, Fault: imitation.Silence}
		case last == "split":
			return imitation.Reply{Text: []string{"a\r", "\nb\r", "c\x1b", "[2J"}}
		case last == "read" && len(req.Results) == 0:
			return clitest.Call("read_file", `{"path":"a.txt"}`)
		case last == "read":
			return clitest.Say(req.Results[0])
		}
		return clitest.Say("heard " + strings.Join(req.Prompts, ","))
	})
}

func TestEachCommandGoesOnWithTheThread(t *testing.T) {
	user, _ := newUser(t)
	assert.Equal(t, "heard a\n", user.Run(Program(), "--thread", "t", "a").Exits(0).Stdout)
	for range 2 {
		assert.Equal(t, "heard a,b\n", user.Run(Program(), "--thread", "t", "--message-id", "m", "b").Exits(0).Stdout)
	}
	user.Stdin = "\uFEFFc\r\n\r\nd\x1b\r\n"
	assert.Equal(t, "heard a,b,c\nheard a,b,c,d\\u001b\n", user.Run(Program(), "--thread", "t").Exits(0).Stdout)

	user.Stdin = ""
	user.Write(map[string]string{"notes.txt": "private notes"})
	var out output
	user.Run(Program(), "--json", "--attach", "notes.txt", "new").Exits(0).Decode(&out)
	assert.Equal(t, 1, out.Turn)
	assert.Contains(t, out.Text, "private notes")
	listed, err := user.Runs().Load(t.Context(), out.Thread)
	require.NoError(t, err)
	assert.Equal(t, "new", listed.Progress, "the thread's title")

	user.Run(Program(), "--export", "reply.txt", "x").Exits(0)
	assert.Equal(t, "heard x", user.Read("reply.txt"))
	assert.Equal(t, "a\r\nb\\u000dc\\u001b[2J\n", user.Run(Program(), "split").Exits(0).Stdout)

	assert.Contains(t, user.Run(Program(), "--thread", "u", "--max-tokens", "5", "e").Exits(cli.ExitLimit).Stderr, "Send it again")
	assert.Equal(t, "heard f\n", user.Run(Program(), "--thread", "u", "f").Exits(0).Stdout)
	assert.Contains(t, user.Run(Program(), "--thread", "t", "--stop").Exits(0).Stderr, "No reply")
	for _, args := range [][]string{
		{" "}, {"--json"}, {"--thread", "", "a"}, {"--thread", "../t", "a"}, {"--steer"}, {"--stop", "a"},
		{"--stop"}, {"--steer", "a"}, {"--thread", "none", "--stop"}, {"--system", " ", "a"}, {"--thread", strings.Repeat("t", 101)},
		{"--thread", "t", "--message-id", "m", "other"}, {"--message-id", "a b", "a"},
	} {
		user.Run(Program(), args...).Exits(cli.ExitUsage)
	}
}

func TestAnApprovalIsAnsweredInALaterCommand(t *testing.T) {
	user, _ := newUser(t)
	user.Write(map[string]string{"repo/a.txt": "the content\n", "own.toml": "[agents]\napprove_tools = ['read_file']\n"})
	common := []string{"--thread", "t", "--repo", "repo", "--config", "own.toml"}
	paused := user.Run(Program(), append(common, "read")...).Exits(cli.ExitPaused)
	answer := regexp.MustCompile(`--answer (\w+=yes)`).FindStringSubmatch(paused.Stderr)
	require.NotNil(t, answer, paused.Stderr)
	assert.Contains(t, user.Run(Program(), "--thread", "t", "meanwhile").Exits(cli.ExitUsage).Stderr, "give --repo")
	assert.Contains(t, user.Run(Program(), append(common, "--answer", answer[1])...).Exits(0).Stdout, "the content")
}

func TestCtrlCKeepsTheTextSoFar(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot send Ctrl-C there")
	}
	for mode, args := range map[string][]string{"one message": {"--thread=t", "long"}, "interactive": {"--thread=t"}} {
		t.Run(mode, func(t *testing.T) {
			user, model := newUser(t)
			self, err := os.Executable()
			require.NoError(t, err)
			child := exec.CommandContext(t.Context(), self, args...)
			child.Dir, child.Env = user.Dir, []string{"BE_THE_PROGRAM=1"}
			if mode == "interactive" {
				child.Stdin = strings.NewReader("long\nnext\n")
			}
			for name, value := range user.Env {
				child.Env = append(child.Env, name+"="+value)
			}
			pipe, err := child.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, child.Start())
			stdout := bufio.NewReader(pipe)
			line, err := stdout.ReadString('\n')
			require.NoError(t, err)
			require.Equal(t, "Once upon\n", line)
			require.NoError(t, child.Process.Signal(os.Interrupt))
			rest, _ := io.ReadAll(stdout)
			_ = child.Wait() // The exit code tells.

			if mode == "interactive" {
				assert.Zero(t, child.ProcessState.ExitCode())
			} else {
				assert.Equal(t, cli.ExitInterrupted, child.ProcessState.ExitCode())
				rest = []byte(user.Run(Program(), "--thread=t", "next").Exits(0).Stdout)
			}
			assert.Equal(t, "heard long,next\n", string(rest))
			require.Len(t, model.Requests(), 2)
			assert.Contains(t, model.Requests()[1].Body, "Once upon")
		})
	}
}
