package cli_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
)

func twoFlows() *cli.Program {
	join := &cli.Flow[[]string, string]{
		Name: "join", Short: "Joins.", Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *[]string) { flags.StringArrayVarP(in, "scope", "s", nil, "") },
		Run:   func(_ context.Context, _ *cli.Env, in []string) (string, error) { return strings.Join(in, "+"), nil },
	}
	return cli.New(askFlow(), join)
}

func TestAFlowIsChosenBySubcommandOrFlag(t *testing.T) {
	user, _ := withModel(t)
	program := twoFlows()
	for _, args := range []string{"join -s a,b -s c", "-s a,b --flow join -s c", "--flow=join -s a,b -s c", "--no-progress join -s a,b -s c"} {
		assert.Equal(t, "a,b+c\n", user.Run(program, strings.Fields(args)...).Exits(0).Stdout, args)
	}
	assert.NoDirExists(t, filepath.Join(user.Dir, ".tenon"))
	assert.Equal(t, "re: --flow\n", user.Run(program, "ask", "--", "--flow").Exits(0).Stdout)
	for _, args := range []string{"", "jion", "ask q -s a", "join extra", "join --resume", "--flow"} {
		user.Run(program, strings.Fields(args)...).Exits(2)
	}
	program.Default = "ask"
	assert.Equal(t, "re: hello\n", user.Run(program, "hello").Exits(0).Stdout)
	assert.Equal(t, "a\n", user.Run(program, "join", "-s", "a").Exits(0).Stdout)
}

func TestListAndHelpNeedNoProvider(t *testing.T) {
	user := clitest.New(t)
	assert.Equal(t, "ask   Ask a model.\njoin  Joins.\n", user.Run(twoFlows(), "--list").Exits(0).Stdout)
	assert.JSONEq(t, `[{"name": "ask", "description": "Ask a model."}]`, user.Run(askProgram(), "--list", "--json").Exits(0).Stdout)
	help := user.Run(twoFlows(), "join", "--help").Exits(0).Stdout
	assert.Contains(t, help, "--scope")
	assert.NotContains(t, help, "--provider")
}

func TestAMistakeInTheDeclarationIsNamed(t *testing.T) {
	clash := askFlow()
	clash.ProcessFlags = func(flags *cli.FlagSet) { flags.Bool("json", false, "") }
	for want, program := range map[string]*cli.Program{
		"no flow":                cli.New(),
		"two flows are named":    cli.New(askFlow(), askFlow()),
		"either Run or Workflow": cli.New(&cli.Flow[int, int]{Name: "x"}),
		"--json, or its letter":  cli.New(clash),
	} {
		assert.Contains(t, clitest.New(t).Run(program).Exits(1).Stderr, want)
	}
}

// countingWorkflow has the steps "first" and "second", and counts how often each has run.
func countingWorkflow(first, second *atomic.Int64) *cli.Flow[int64, int64] {
	step := func(calls *atomic.Int64) func(context.Context, int64) (int64, error) {
		return func(context.Context, int64) (int64, error) { return calls.Add(1), nil }
	}
	return &cli.Flow[int64, int64]{
		Name: "count", Model: cli.Optional,
		Workflow: func(*cli.Env, int64) (cli.Workflow[int64, int64], error) {
			return workflow.Define("count", func(in workflow.Node[int64]) workflow.Node[int64] {
				return workflow.Then(workflow.Then(in, "first", step(first)), "second", step(second))
			})
		},
	}
}

func TestAWorkflowShowsItsGraphAndRerunsFromAStep(t *testing.T) {
	var first, second atomic.Int64
	user, flow := clitest.New(t), countingWorkflow(&first, &second)
	flow.Model = cli.Required
	assert.Regexp(t, `(?s)flowchart.*first.*second`, user.Run(cli.New(flow), "--graph").Exits(0).Stdout)

	flow.Model = cli.Unused
	out := user.Run(cli.New(flow), "--run-id", "X").Exits(0)
	assert.Regexp(t, `(?s)step first started.*step first done.*step second done`, out.Stderr)
	assert.Equal(t, "2\n", user.Run(cli.New(flow), "--resume=X", "--rerun-from", "second").Exits(0).Stdout)
	assert.EqualValues(t, 1, first.Load())
	user.Run(cli.New(flow), "--resume=X", "--rerun-from", "third").Exits(2)
}

func TestFlagsOverrideTheDefaultForCleanup(t *testing.T) {
	flow := countingWorkflow(new(atomic.Int64), new(atomic.Int64))
	for _, test := range []struct {
		own  runs.Cleanup
		args []string
		kept int
	}{
		{runs.CleanupDefault, nil, 1}, {runs.CleanupDefault, []string{"--cleanup"}, 0},
		{runs.CleanupOnSuccess, nil, 0}, {runs.CleanupOnSuccess, []string{"--no-cleanup"}, 1},
	} {
		user := clitest.New(t)
		flow.Cleanup = test.own
		user.Run(cli.New(flow), test.args...).Exits(0)
		states, err := user.Runs().List(t.Context())
		require.NoError(t, err)
		assert.Len(t, states, test.kept, test)
	}
}
