package runscmd

import (
	"context"

	"github.com/tenon-go/tenon/agent/eval/runanalysis"
	"github.com/tenon-go/tenon/workflow/cli"
)

func analyze() cli.Command {
	return &cli.Flow[string, *runanalysis.Report]{
		Name:  "analyze",
		Args:  "ID",
		Short: "Show a run's cost by step and agent, and its failed and repeated tool calls.",
		Long:  "A model, if there is one, is sent these and the run's prompts, and suggests changes. --provider none asks none.",
		Model: cli.Optional, Repo: cli.Unused, NoRun: true,
		Input: func(_ *cli.Env, args []string, id *string) error { *id = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, id string) (*runanalysis.Report, error) {
			run, err := load(ctx, env, id)
			if err != nil {
				return nil, err
			}
			report := runanalysis.Of(run)
			if env.Provider == nil {
				return report, nil
			}
			return report, report.Advise(ctx, env.Provider, "")
		},
	}
}
