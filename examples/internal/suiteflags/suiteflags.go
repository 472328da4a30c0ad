// Package suiteflags has the flags that the eval and tune examples share.
package suiteflags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/eval/explainsuite"
	"github.com/tenon-go/tenon/agent/eval/scorers"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// Input is a suite and the explain agent that is to answer it.
type Input struct {
	SuiteName  string             `json:"-"`
	Only       []string           `json:"-"`
	Suite      explainsuite.Suite `json:"suite"`
	PromptFile string             `json:"prompt_file,omitempty"`
	Prompt     string             `json:"prompt"`
	// Hide has the files that give answers away.
	Hide        []string `json:"hide,omitempty"`
	NoEvidence  bool     `json:"no_evidence,omitempty"`
	MaxTurns    int      `json:"max_turns"`
	Repeat      int      `json:"repeat"`
	Concurrency int      `json:"concurrency"`
}

// Bind declares the flags.
func (in *Input) Bind(flags *cli.FlagSet) {
	flags.StringVar(&in.SuiteName, "suite", "", "a TOML, YAML or JSON Lines `FILE`, or one of "+strings.Join(explainsuite.Fixtures(), ", ")+" (default all three)")
	flags.StringSliceVar(&in.Only, "case", nil, "take only the case with this `ID`; may be repeated")
	flags.StringVar(&in.PromptFile, "prompt", "", "replace the system prompt with this `FILE`")
	flags.BoolVar(&in.NoEvidence, "no-evidence", false, "gather no excerpts first: the model must search for itself")
	flags.IntVar(&in.MaxTurns, "max-turns", explain.DefaultMaxTurns, "make at most `N` model calls for a case; an edit suite gets 80 unless this is given")
	flags.IntVar(&in.Repeat, "repeat", 1, "run each case `N` times")
	flags.IntVar(&in.Concurrency, "concurrency", eval.DefaultConcurrency, "run `N` trials at once")
}

// Read loads the files that the flags name.
func (in *Input) Read(env *cli.Env) (err error) {
	name := in.SuiteName
	if name != "" && !slices.Contains(explainsuite.Fixtures(), name) {
		name = env.Path(name)
		in.Hide = append(in.Hide, name)
	}
	if in.Suite, err = explainsuite.Load(name); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; the stock suites are %s", err, strings.Join(explainsuite.Fixtures(), ", "))
	} else if err != nil {
		return err
	}
	if in.Suite, err = in.Suite.Select(in.Only...); err != nil {
		return err
	}
	return cmp.Or(in.ReadOptions(env, explain.DefaultPrompt()), in.evaluation(scorers.Tools{}).Check())
}

// ReadOptions does the part of Read that is the same for any agent.
func (in *Input) ReadOptions(env *cli.Env, stockPrompt string) (err error) {
	if min(in.Repeat, in.Concurrency, in.MaxTurns) < 1 {
		return errors.New("--repeat, --concurrency and --max-turns are at least 1")
	}
	if in.Prompt = stockPrompt; in.PromptFile != "" {
		if in.Prompt, err = env.ReadText(in.PromptFile); err == nil && strings.TrimSpace(in.Prompt) == "" {
			err = errors.New(in.PromptFile + " is empty")
		}
	}
	return err
}

// SandboxNeed requires a sandbox for a suite that has a command.
func (in Input) SandboxNeed() cli.Need {
	if slices.ContainsFunc(in.Suite.Cases, func(c explainsuite.Case) bool { return c.Want.Command != "" }) {
		return cli.Required
	}
	return cli.Unused
}

// Options returns those of the flags, with a label that says what is measured.
func (in *Input) Options(env *cli.Env) eval.Options {
	options := eval.Options{Repeat: in.Repeat, Concurrency: in.Concurrency}
	if env.Provider != nil {
		options.Label = env.Provider.Info().Model + ", " + cmp.Or(in.PromptFile, "stock prompt")
	}
	if in.NoEvidence {
		options.Label += ", no evidence"
	}
	return options
}

// PinModel refuses a resume with another model, whose figures would be a mixture.
func PinModel(ctx context.Context, env *cli.Env) error {
	if env.Provider == nil {
		return nil
	}
	return runs.Pin(ctx, "model", env.Provider.Info().Model)
}

// Open opens the repositories of the suite.
func (in *Input) Open(env *cli.Env) (*explainsuite.Repos, error) {
	dir := ""
	if env.Workspace != nil {
		dir = env.Workspace.Dir()
	}
	repos, err := explainsuite.Open(in.Suite, dir, append(slices.Clip(in.Hide), env.Path(env.Settings.RunsDir))...)
	if errors.Is(err, eval.ErrInvalid) {
		err = cli.Usagef("%w; start again with --repo", err)
	}
	if err != nil {
		return nil, err
	}
	repos.CacheDir = env.CacheDir()
	return repos, nil
}

// Eval returns the evaluation, labelled with what it measures.
func (in *Input) Eval(env *cli.Env) *eval.Eval[explainsuite.Question, explainsuite.Want, explainsuite.Answer] {
	evaluation := in.evaluation(scorers.Tools{Judge: env.Provider, Workspace: env.Workspace, Executor: env.Executor})
	evaluation.Options = in.Options(env)
	return evaluation
}

func (in *Input) evaluation(tools scorers.Tools) *eval.Eval[explainsuite.Question, explainsuite.Want, explainsuite.Answer] {
	evaluation := explainsuite.NewWith(in.Suite, tools)
	evaluation.Repeat, evaluation.Concurrency = in.Repeat, in.Concurrency
	return evaluation
}

// Explainer returns the agent, with that system prompt.
func (in *Input) Explainer(env *cli.Env, prompt string) explain.Explainer {
	return explain.Explainer{
		Provider: env.Provider, Prompt: prompt, NoEvidence: in.NoEvidence, MaxTurns: in.MaxTurns,
		Middleware: env.Settings.Middleware.For(nil), // Bound to the workspace, it could read the suite.
	}
}
