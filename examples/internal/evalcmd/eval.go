// Package evalcmd defines the command line that `tenon eval` and examples/eval share.
package evalcmd

import (
	"cmp"
	"context"
	"errors"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/eval/explainsuite"
	"github.com/tenon-go/tenon/examples/internal/suiteflags"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type input struct {
	suiteflags.Input
	Label       string       `json:"label,omitempty"`
	CompareFile string       `json:"-"`
	Baseline    *eval.Report `json:"baseline,omitempty"`
}

type result struct {
	*eval.Report
	Comparison *eval.Comparison `json:"comparison,omitempty"`
}

// Program returns the command line.
func Program() *cli.Program {
	return &cli.Program{
		Name: "eval", Short: "Measure the explain agent.", Default: "eval",
		Flows: []cli.Command{
			&cli.Flow[input, result]{
				Name:  "eval",
				Short: "Score the explain agent on a suite.",
				Long:  "It exits 3 if --compare finds it worse beyond chance.",
				Repo:  cli.Optional,
				Flags: func(flags *cli.FlagSet, in *input) {
					in.Bind(flags)
					flags.StringVar(&in.CompareFile, "compare", "", "compare with this JSON `REPORT`, case by case")
					flags.StringVar(&in.Label, "label", "", "name what is measured with this `TEXT` (default the model and the prompt's file)")
				},
				Input: readInput,
				Run:   measure,
			},
			onReports("compare", "BEFORE AFTER", "Compare two JSON reports.", func(reports []*eval.Report) (*eval.Comparison, error) {
				return eval.Compare(reports[0], reports[1])
			}),
			onReports("history", "REPORT...", "Show JSON reports as one table.", func(reports []*eval.Report) (string, error) {
				return eval.History(reports...), nil
			}),
		},
	}
}

func readInput(env *cli.Env, _ []string, in *input) (err error) {
	if err := in.Read(env); err != nil || in.CompareFile == "" {
		return err
	}
	in.Hide = append(in.Hide, env.Path(in.CompareFile))
	if in.Baseline, err = eval.ReadReport(env.Path(in.CompareFile)); err != nil {
		return err
	}
	return explainsuite.New(in.Suite).CheckBaseline(in.Baseline)
}

func measure(ctx context.Context, env *cli.Env, in input) (res result, err error) {
	repos, err := in.Open(ctx, env)
	if err != nil {
		return res, err
	}
	defer func() { err = errors.Join(err, repos.Close()) }()
	evaluation := in.Eval(env)
	evaluation.Label = cmp.Or(in.Label, evaluation.Label)
	res.Report, err = evaluation.Run(ctx, repos.Subject(in.Explainer(env, in.Prompt)))
	if err == nil && in.Baseline != nil {
		res.Comparison, err = eval.Compare(in.Baseline, res.Report)
	}
	return res, err
}

func (r result) Terminal() string { return r.Report.Terminal() + r.compared() }
func (r result) Markdown() string { return r.Report.Markdown() + r.compared() }

func (r result) RunOutcome() runs.Outcome {
	if r.Comparison != nil {
		return r.Comparison.RunOutcome()
	}
	return r.Report.RunOutcome()
}

func (r result) compared() string {
	if r.Comparison == nil {
		return ""
	}
	return "\n## Comparison\n\n" + r.Comparison.Markdown()
}

// onReports declares a command that only reads the reports that its arguments name.
func onReports[Out any](name, args, short string, show func([]*eval.Report) (Out, error)) cli.Command {
	return &cli.Flow[[]*eval.Report, Out]{
		Name: name, Args: args, Short: short, Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Input: func(env *cli.Env, files []string, reports *[]*eval.Report) (err error) {
			for _, file := range files {
				report, readErr := eval.ReadReport(env.Path(file))
				*reports, err = append(*reports, report), errors.Join(err, readErr)
			}
			return err
		},
		Run: func(_ context.Context, _ *cli.Env, reports []*eval.Report) (Out, error) {
			out, err := show(reports)
			if err != nil {
				err = cli.Usagef("%w", err)
			}
			return out, err
		},
	}
}
