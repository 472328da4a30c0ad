package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/workflow/cli"
)

type askInput struct {
	Questions []string
	Tone      string
}

// askFlow puts each argument to the model, and returns the replies so far.
func askFlow() *cli.Flow[askInput, string] {
	return &cli.Flow[askInput, string]{
		Name: "ask", Args: "QUESTION...", Short: "Ask a model.",
		Flags: func(flags *cli.FlagSet, in *askInput) { flags.StringVar(&in.Tone, "tone", "brief", "") },
		Input: func(_ *cli.Env, args []string, in *askInput) error { in.Questions = args; return nil },
		Run: func(ctx context.Context, env *cli.Env, in askInput) (replies string, err error) {
			loop := &agent.Loop{Prompt: "Be " + in.Tone, Provider: env.Provider}
			for _, question := range in.Questions {
				res, err := loop.Run(ctx, agent.Request{Prompt: question})
				if err != nil {
					return replies, err
				}
				replies += res.Text + "\n"
			}
			return replies, nil
		},
	}
}

func askProgram() *cli.Program { return cli.New(askFlow()) }

// job is a flow that needs no model, repository or argument.
func job[Out any](name string, run func(context.Context, *cli.Env) (Out, error)) *cli.Flow[struct{}, Out] {
	return &cli.Flow[struct{}, Out]{
		Name: name, Short: "Does " + name + ".", Model: cli.Unused, Repo: cli.Unused,
		Run: func(ctx context.Context, env *cli.Env, _ struct{}) (Out, error) { return run(ctx, env) },
	}
}

func giving[Out any](out Out, err error) *cli.Program {
	return cli.New(job("job", func(context.Context, *cli.Env) (Out, error) { return out, err }))
}

func echo(req imitation.Request) imitation.Reply { return clitest.Say("re: " + req.Prompts[0]) }

func withModel(t *testing.T) (*clitest.User, *imitation.Server) {
	user := clitest.New(t)
	return user, user.Serve(echo)
}

// refuseOnce fails the request of that number, and echoes the others.
func refuseOnce(number int) func(imitation.Request) imitation.Reply {
	return func(req imitation.Request) imitation.Reply {
		if req.Number == number {
			return imitation.Reply{Status: 400, Body: `{"error":{"message":"not now"}}`}
		}
		return echo(req)
	}
}

// printedArgs returns the arguments of the command that follows label.
func printedArgs(t *testing.T, text, label string) []string {
	t.Helper()
	_, rest, ok := strings.Cut(text, label)
	require.True(t, ok, "no %q in:\n%s", label, text)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)[1:]
}

type failureJSON struct {
	Status, Error, Code, Resume string
	ExitCode                    int      `json:"exit_code"`
	RunID                       string   `json:"run_id"`
	CostUSD                     *float64 `json:"cost_usd"`
	Partial                     any
	Pauses                      []struct{ ID, Text string }
}
