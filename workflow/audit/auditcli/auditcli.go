// Package auditcli gives a detector of package audit its command line.
//
//	cli.Main(cli.New(auditcli.Command(audit.Detector{Name: "retries", Task: "Look for retries without a bound."})))
//
// The command has the flags of package cli, and those for the scope, the change, the baseline, the leads and
// regression tests that docs/audit.md and docs/review.md list. It is a package of its own so that a service which embeds
// an audit does not link a command line.
package auditcli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/cli"
)

// Command returns the command of a detector.
func Command(d audit.Detector) cli.Command {
	return CommandWith(func(struct{}) (audit.Detector, error) { return d, nil }, nil)
}

// CommandWith returns the command of a detector that has options, which flags binds. They are saved with
// the run, so they must survive JSON. detector must accept their zero value, which gives the command its name.
func CommandWith[Options any](detector func(Options) (audit.Detector, error), flags func(*cli.FlagSet, *Options)) cli.Command {
	stock, _ := detector(*new(Options)) // A failure leaves no name, which cli reports.
	c := &command[Options]{detector: detector}
	return &cli.Flow[input[Options], audit.Report]{
		Name: stock.Name, Short: stock.Description,
		Long: "It exits 3 if a finding reaches --fail-on, or if a file was not read or a suspicion not reviewed.",
		Flags: func(set *cli.FlagSet, in *input[Options]) {
			if in.declare(set); flags != nil {
				flags(set, &in.Options)
			}
		},
		ProcessFlags: func(set *cli.FlagSet) {
			set.Float64Var(&c.stepCost, "step-cost", 0, "limit each conversation to this many `USD` (default 2, if the model has a price)")
			set.UintVar(&c.stepTokens, "step-tokens", 0, "limit each conversation to `N` tokens (default 1000000, without --step-cost)")
			set.UintVar(&c.concurrency, "concurrency", 0, "hold at most `N` conversations at once (default 8)")
		},
		Input: func(env *cli.Env, _ []string, in *input[Options]) error {
			if _, err := detector(in.Options); err != nil {
				return err
			}
			return in.complete(env)
		},
		RunsCode: func(in input[Options]) cli.Need { return sandboxFor(in.Request) },
		Workflow: c.workflow,
	}
}

// sandboxFor lets an audit go on without its analysers, but not without the tests that were asked for.
func sandboxFor(req audit.Request) cli.Need {
	switch {
	case req.DryRun:
		return cli.Unused
	case req.RunsCode():
		return cli.Required
	case req.NoAnalyzers && req.Change == nil && req.Since == "": // A fix's parser runs in the sandbox too.
		return cli.Unused
	}
	return cli.Optional
}

type input[Options any] struct {
	common
	Options Options `json:"options"`
}

type common struct {
	Request audit.Request     `json:"request"`
	Prompts map[string]string `json:"prompts,omitempty"`
	Change  change            `json:"change,omitzero"`

	contextFiles, leadFiles, promptFiles []string
	baselineFile, testCommand            string
}

func (in *common) declare(flags *cli.FlagSet) {
	r := &in.Request
	flags.StringArrayVarP(&r.Scope, "scope", "s", nil, "audit this file, directory or `GLOB`, or leave out !GLOB; may be repeated")
	flags.StringVar(&r.Since, "since", "", "keep to what has changed since this git `REF`, committed or not")
	in.Change.declare(flags)
	flags.StringArrayVar(&in.contextFiles, "context", nil, "show the model this `FILE`, such as a specification; may be repeated")
	flags.StringArrayVar(&r.Focus, "focus", nil, "attend above all to this `TEXT`; may be repeated")
	flags.StringArrayVar(&in.leadFiles, "leads", nil, "take leads from this SARIF `FILE`; may be repeated")
	flags.BoolVar(&r.NoAnalyzers, "no-analyzers", false, "run neither Slither nor go vet")
	flags.StringVar(&in.baselineFile, "baseline", "", "hide the findings in this `FILE`: a .json or .yaml export, or a list of ids")
	flags.Var((*severityFlag)(&r.FailOn), "fail-on", "exit 3 for a finding of this `SEVERITY` or worse: info, warning, low, medium, high, critical")
	flags.IntVar(&r.MaxReviews, "max-reviews", 0, "review at most `N` suspicions (default 100)")
	flags.BoolVar(&r.Reproduce, "reproduce", false, "have a regression test written for each finding, and run it in a copy of the repository")
	flags.StringVar(&in.testCommand, "test-command", "", "with --reproduce, run the tests with this shell `COMMAND`")
	flags.BoolVar(&r.DryRun, "dry-run", false, "only print the scope and an estimate of the cost")
	flags.StringArrayVar(&in.promptFiles, "prompt", nil, "replace a prompt with `[NAME=]FILE`, such as review.md; may be repeated")
}

// severityFlag refuses an empty value too, or an unset variable in a script would turn the gate off.
type severityFlag audit.Severity

func (s *severityFlag) String() string { return string(*s) }
func (*severityFlag) Type() string     { return "severity" }

func (s *severityFlag) Set(name string) error {
	severity, err := audit.ParseSeverity(name)
	*s = severityFlag(severity)
	return err
}

// complete reads the files that flags name, so that their text is saved with the run.
func (in *common) complete(env *cli.Env) error {
	r := &in.Request
	if in.testCommand != "" {
		r.TestCommand = cmdline.Args(in.testCommand)
	}
	problems := []error{in.Change.complete(env, r)}
	read := func(flag string, names []string, use func(name, text string) error) {
		for _, name := range names {
			text, err := env.ReadText(name)
			if err == nil && strings.ContainsRune(text, 0) {
				err = errors.New("it is not text")
			}
			if err == nil {
				err = use(filepath.Base(name), text)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("--%s %s: %w", flag, name, err))
			}
		}
	}
	read("context", in.contextFiles, func(name, text string) error {
		r.Context = append(r.Context, audit.Document{Name: name, Text: text})
		return nil
	})
	read("leads", in.leadFiles, func(_, text string) error {
		leads, err := audit.ParseLeads(text)
		r.Leads = append(r.Leads, leads...)
		return err
	})
	prompts, err := env.ReadPrompts(in.promptFiles)
	in.Prompts, problems = prompts, append(problems, err)
	if in.baselineFile != "" {
		read("baseline", []string{in.baselineFile}, func(_, text string) (err error) {
			r.Baseline, err = audit.ParseBaseline(text)
			return err
		})
	}
	return errors.Join(append(problems, r.Check())...)
}

type command[Options any] struct {
	detector                func(Options) (audit.Detector, error)
	stepCost                float64
	stepTokens, concurrency uint
}

func (c *command[Options]) workflow(env *cli.Env, in input[Options]) (cli.Workflow[input[Options], audit.Report], error) {
	if c.stepCost < 0 || math.IsNaN(c.stepCost) || math.IsInf(c.stepCost, 0) {
		return nil, cli.Usagef("--step-cost must be an amount of dollars")
	}
	detector, err := c.detector(in.Options)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	limit := runs.Budget{USD: metrics.USD(c.stepCost), Tokens: int(c.stepTokens)}
	auditor := &audit.Auditor{
		Agent: env.Agent, Detector: detector, Prompts: in.Prompts, Concurrency: int(c.concurrency),
		Limits: audit.Limits{Overview: limit, Plan: limit, Review: limit, Reproduce: limit, Summary: limit},
	}
	if env.Agent == nil {
		loop := env.Loop("")
		loop.Name, loop.AnswerOnLastTurn = detector.Name, true
		auditor.Agent = loop
	}
	flow, err := auditor.Flow(env.Workspace)
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	return runner[Options]{flow, env, detector.Name, limit}, nil
}

type runner[Options any] struct {
	*audit.Flow
	env      *cli.Env
	detector string
	limit    runs.Budget
}

// stepLimit reports whether the budget that was short is one conversation's, which --max-cost does not raise.
func (r runner[Options]) stepLimit(short runs.Amount) bool {
	if r.limit.USD == 0 && r.limit.Tokens == 0 {
		return short.Tokens == audit.DefaultStepTokens && (short.USD == 0 || short.USD == audit.DefaultStepCost)
	}
	return short == runs.Amount{USD: r.limit.USD, Tokens: r.limit.Tokens}
}

func (r runner[Options]) Run(ctx context.Context, in input[Options]) (audit.Report, error) {
	report, err := in.Change.review(ctx, r.env, r.Flow, r.detector, in.Request)
	switch short, refused := errors.AsType[*runs.BudgetError](err); {
	case errors.Is(err, audit.ErrInvalid):
		err = cli.Usagef("%w", err)
	case refused && r.stepLimit(short.Balance.Limit):
		err = fmt.Errorf("%w\nThat is the limit of one conversation, so resume with a higher --step-cost or --step-tokens", err)
	case !refused && errors.Is(err, runs.ErrBudget): // The agent stopped itself, and does not say for whose limit.
		err = fmt.Errorf("%w\nIf that is the limit of one conversation, resume with a higher --step-cost", err)
	}
	return report, err
}
