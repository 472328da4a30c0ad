package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestTheFlagsForAChangedProgram(t *testing.T) {
	sent := 0
	program := func(prompt string) *cli.Program {
		return cli.New(job("mail", func(ctx context.Context, _ *cli.Env) (string, error) {
			if _, err := (&agent.Loop{Prompt: prompt, Provider: pt.Always(pt.Say("Hello."))}).Run(ctx, agent.Request{Prompt: "Write."}); err != nil {
				return "", err
			}
			if _, err := runs.Do(ctx, runs.Call{Name: "send", Input: "ann"}, func(context.Context) (int, error) { sent++; return sent, nil }); err != nil {
				return "", err
			}
			return "", runs.Approve(ctx, runs.Question{Name: "close", Text: "Close it?"})
		}))
	}
	user := clitest.New(t)
	user.Run(program("Be kind."), "--run-id", "X").Exits(5)
	assert.Contains(t, user.Run(program("Be brief."), "--resume").Exits(5).Stderr, "the system prompt has changed")

	var failure struct {
		Status, Error string
		Repeats       []runs.SideEffect
	}
	user.Run(program("Be brief."), "--resume", "--strict-resume", "--json").Exits(1).Decode(&failure)
	assert.Equal(t, "diverged", failure.Status)
	assert.Contains(t, failure.Error, "needs your consent because it would repeat send/1")

	out := user.Run(program("Be brief."), "--resume", "--rerun-from", "model", "--json").Exits(2)
	out.Decode(&failure)
	assert.Equal(t, []runs.SideEffect{{Position: "send/1", Name: "send", Input: []byte(`"ann"`)}}, failure.Repeats)
	assert.Contains(t, out.Stderr, "--repeat-side-effects")
	assert.Contains(t, out.Stderr, `send/1 "ann"`)
	user.Run(program("Be brief."), "--repeat-side-effects").Exits(2)
	assert.Equal(t, 1, sent)

	out = user.Run(program("Be brief."), "--resume", "--rerun-from", "model", "--repeat-side-effects").Exits(5)
	assert.Equal(t, 2, sent)
	assert.NotContains(t, out.Stderr, "--repeat-side-effects", "consent is for one rerun")
}

func TestTheCommandsThatADivergencePrintsWork(t *testing.T) {
	sent := 0
	program := func(system, message string) *cli.Program {
		return cli.New(job("mail", func(ctx context.Context, _ *cli.Env) (string, error) {
			runs.Warnf(ctx, "a warning")
			if _, err := (&agent.Loop{Prompt: system, Provider: pt.Always(pt.Say("Hello."))}).Run(ctx, agent.Request{Prompt: message}); err != nil {
				return "", err
			}
			if _, err := runs.Do(ctx, runs.Call{Name: "send"}, func(context.Context) (int, error) { sent++; return sent, nil }); err != nil {
				return "", err
			}
			return "", runs.Approve(ctx, runs.Question{Name: "close", Text: "Close it?"})
		}))
	}
	user := clitest.New(t)
	user.Run(program("Be kind.", "Write."), "--run-id", "X").Exits(5)

	out := user.Run(program("Be brief.", "Write."), "--resume", "--strict-resume").Exits(1)
	user.Run(program("Be kind.", "Write."), out.Command("is undone: ")...).Exits(5)
	user.Run(program("Be brief.", "Write."), out.Command("the model changed: ")...).Exits(5)

	changed := program("Be kind.", "Write more.")
	out = user.Run(changed, "--resume").Exits(1)
	out = user.Run(changed, out.Command("from that step: ")...).Exits(2)
	assert.Equal(t, 1, sent)
	user.Terminal, user.Stdin = true, "yes\n"
	out = user.Run(changed, out.Command("those calls again: ")...).Exits(0)
	assert.Equal(t, 2, sent)
	assert.Equal(t, 1, strings.Count(out.Stderr, "a warning"), "the answer to a pause does not bring a warning back")
}
