package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestAGroupPrintsCommandsWithTheirSubcommands(t *testing.T) {
	two := twoFlows()
	two.Name = "two"
	group := &cli.Program{Name: "kit", Programs: []*cli.Program{askProgram(), two}}
	for _, command := range []string{"ask", "two ask"} {
		user := clitest.New(t)
		user.Serve(refuseOnce(1))
		out := user.Run(group, strings.Fields(command+" a b")...).Exits(1)
		assert.Contains(t, out.Stderr, "To resume: kit "+command+" --resume=")
		assert.Equal(t, "re: a\nre: b\n", user.Run(group, printedArgs(t, out.Stderr, "To resume: ")...).Exits(0).Stdout)
		assert.Contains(t, user.Run(group, strings.Fields(command)...).Exits(2).Stderr, "See kit "+command+" --help")
		assert.Contains(t, user.Run(group, strings.Fields(command+" --help")...).Exits(0).Stdout, "kit "+command+" [flags] QUESTION...")
	}
	user := clitest.New(t)
	assert.Contains(t, user.Run(group, "aks", "--repo", ".").Exits(2).Stderr, "Did you mean ask?")
	assert.Contains(t, user.Run(group, "--repo", ".", "ask").Exits(2).Stderr, "the command comes first")
}

type markdownPage string

func (p markdownPage) Markdown() string { return string(p) }

// leakyStyle marks what it is given, and lets through a sequence that sets the window's title.
type leakyStyle struct{}

func (leakyStyle) Markdown(text string, _ int) (string, error) {
	return "\x1b[1m\x1b]0;title\a" + text, nil
}
func (leakyStyle) Plain(text string) string { return strings.ToUpper(text) }

func TestAStyleIsOnlyForATerminalAndCanOnlyAddColours(t *testing.T) {
	flow := job("job", func(_ context.Context, env *cli.Env) (markdownPage, error) {
		env.Print("one\x1b[8m\n")
		return "one\x1b[8m\ntwo\n", nil
	})
	flow.Text = func(page markdownPage, _ cli.RunInfo) string { return string(page) + "note" }
	user, program := clitest.New(t), cli.New(flow)
	program.Style = leakyStyle{}
	const plain, mark = "one\\u001b[8m\ntwo\nnote\n", "\x1b[1m\\u001b]0;title\\u0007"
	assert.Equal(t, plain, user.Run(program).Exits(0).Stdout)

	user.Terminal = true
	assert.Equal(t, mark+"one\\u001b[8m\n"+mark+"two\nNOTE\n", user.Run(program, "--export", "out.txt").Exits(0).Stdout)
	assert.Equal(t, plain, user.Read("out.txt"))
	assert.NotContains(t, user.Run(program, "--json").Exits(0).Stdout, "\x1b")
	user.Env["NO_COLOR"] = "1"
	assert.Equal(t, plain, user.Run(program).Exits(0).Stdout)
}
