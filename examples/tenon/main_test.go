package main

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/examples/internal/explaincmd"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// printed returns the arguments of the tenon command that follows label.
func printed(t *testing.T, out clitest.Output, label string) []string {
	match := regexp.MustCompile(label + `: +tenon (.*)`).FindStringSubmatch(out.Stderr)
	require.NotNil(t, match, out.Stderr)
	return strings.Fields(match[1])
}

func TestHelpAndCompletionListEveryJob(t *testing.T) {
	user := clitest.New(t)
	help, completions := user.Run(program(), "--help").Exits(0).Stdout, user.Run(program(), "__complete", "").Exits(0).Stdout
	for job := range strings.FieldsSeq("explain edit review audit configure optimize recipe recipes eval tune search runs mcp doctor") {
		assert.Regexp(t, `(?m)^  `+job+` +\w`, help)
		assert.Contains(t, completions, job+"\t")
		assert.Contains(t, user.Run(program(), job, "--help").Exits(0).Stdout, "tenon "+job+" [")
	}
	assert.Contains(t, user.Run(program(), "__complete", "audit", "uniswap", "--focus-").Exits(0).Stdout, "--focus-version")
	assert.Contains(t, user.Run(program(), "completion", "bash").Exits(0).Stdout, "__start_tenon")
}

func TestTenonAndAnExampleResumeEachOther(t *testing.T) {
	user := clitest.New(t)
	user.Write(map[string]string{"a.go": "package a\n\nfunc retry() {}\n"})
	user.Serve(func(imitation.Request) imitation.Reply { return clitest.Say("It is **empty**, see a.go:3.") })
	const answer = "It is **empty**, see a.go:3.\n\nCitations verified: 1 of 1. The reasoning was not checked.\n"

	user.Run(explaincmd.Program(), "retry", "--max-tokens", "1", "--run-id", "first").Exits(cli.ExitLimit)
	assert.Equal(t, answer, user.Run(program(), "explain", "--resume", "--max-tokens", "99999").Exits(0).Stdout)
	user.Run(program(), "explain", "retry", "--max-tokens", "1").Exits(cli.ExitLimit)
	assert.Equal(t, answer, user.Run(explaincmd.Program(), "--resume", "--max-tokens", "99999").Exits(0).Stdout)

	user.Terminal = true
	assert.Contains(t, user.Run(program(), "explain", "--resume=first").Exits(0).Stdout, "\x1b[1mempty")
}

func TestAnAuditResumesAsPrinted(t *testing.T) {
	for _, command := range []string{"audit", "audit review", "review"} {
		user := clitest.New(t)
		user.Write(map[string]string{"a.go": "package a\n"})
		model := user.Serve(func(imitation.Request) imitation.Reply { return imitation.Reply{Status: 400} })
		out := user.Run(program(), strings.Fields(command+" --no-analyzers --max-tokens 1 --run-id X")...).Exits(cli.ExitLimit)
		args := printed(t, out, "higher limit")
		assert.Contains(t, strings.Join(args, " "), command+" --resume=X")
		assert.Contains(t, user.Run(program(), args...).Stderr, "resuming run X")
		assert.NotEmpty(t, model.Requests())
	}
}

func TestAPauseIsAnsweredAsPrinted(t *testing.T) {
	user, tenon := clitest.New(t), program()
	tenon.Programs = append(tenon.Programs, cli.New(&cli.Flow[struct{}, string]{
		Name: "ship", Model: cli.Unused,
		Run: func(ctx context.Context, _ *cli.Env, _ struct{}) (string, error) {
			return "", runs.Approve(ctx, runs.Question{Name: "ship", Text: "Ship it?"})
		},
	}))
	user.Run(tenon, printed(t, user.Run(tenon, "ship").Exits(cli.ExitPaused), "To answer and go on")...).Exits(0)
	out := user.Run(tenon, "ship", "--runs", "kept").Exits(cli.ExitPaused)
	user.Run(tenon, printed(t, out, "To only answer")...).Exits(0)
	user.Run(tenon, printed(t, out, "To resume")...).Exits(0)
}

func TestRecipeSetupNamesTenon(t *testing.T) {
	user := clitest.New(t)
	user.Write(map[string]string{"docs/recipes/tidy.md": "# Tidy up\n\n**com.acme.Tidy**\n"})
	assert.Regexp(t, `(?s)-- tenon recipes serve.*tenon recipe validate`, user.Run(program(), "recipe", "setup", "--from", ".").Exits(0).Stdout)
}

func TestDoctorCallsNoModel(t *testing.T) {
	user := clitest.New(t)
	assert.Regexp(t, `problem +provider +no model is set up`, user.Run(program(), "doctor").Exits(cli.ExitFound).Stdout)
	model := user.Serve(imitation.InOrder())
	assert.Regexp(t, `(?s)ok +provider .*model scripted.* sandbox .*ok +git `, user.Run(program(), "doctor").Exits(0).Stdout)
	assert.Empty(t, model.Requests())
	assert.NoDirExists(t, user.Dir+"/.tenon")
	user.Env["PATH"] = t.TempDir()
	assert.Regexp(t, `(?s)problem +git .*absent +slither`, user.Run(program(), "doctor").Exits(cli.ExitFound).Stdout)
}
