package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// The defaults of a [Job].
const (
	DefaultRounds   = 3
	DefaultMaxTurns = 20
)

// Job turns a change into a recipe. One value serves any number of runs.
type Job struct {
	// Provider is required, except by [Job.Validate] and [Job.Doctor].
	Provider provider.Provider
	// Executor is as in workspace.Options: git runs on the host, and the engines in a sandbox. Nil has an empty
	// environment: shell.HostFromEnv() has the user's git credentials, PATH and JAVA_HOME.
	Executor shell.Executor
	// Engine, if nil, is chosen for each repository: its Maven or Gradle build, or else ast-grep.
	Engine Engine
	// Catalog is that of an engine so chosen. It defaults to the built-in list.
	Catalog *catalog.Catalog
	// Rounds bounds the refinement. It defaults to [DefaultRounds]; a negative number means none.
	Rounds int
	// MaxTurns bounds the model calls for one answer. It defaults to [DefaultMaxTurns].
	MaxTurns int
	// Prompts replaces some of [DefaultPrompts].
	Prompts prompt.Set
	// Middleware goes around every agent. One that adds a shell would let a model find the holdouts.
	Middleware []agent.Middleware
}

// Request is the input of a job. It survives JSON.
type Request struct {
	Source Source `json:"source"`
	// Holdouts are more examples of the same change. They are scored, and no model is shown anything of them.
	Holdouts []Source `json:"holdouts,omitempty"`
}

// Check reports what is wrong with the fields, as an error that matches runs.ErrInvalid.
func (j Job) Check() error {
	if j.Provider == nil || j.MaxTurns < 0 {
		return invalidf("a job needs a Provider, and a MaxTurns that is not negative")
	}
	prompts, err := DefaultPrompts().With(j.Prompts)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(j.Prompts)) {
		if slices.Contains([]string{wide, narrow, openRewriteName, astGrepName}, name) {
			continue
		}
		step := prompt.Step{Provider: j.Provider, Template: prompts[name]}
		if _, err := prompt.New[material, string](step).Check(workflow.Place{}); err != nil {
			return invalidf("the prompt %q: %v", name, err)
		}
	}
	return nil
}

func (j Job) begin(ctx context.Context) (context.Context, error) {
	if err := j.Check(); err != nil {
		return ctx, err
	}
	return runs.WithSecrets(ctx, j.Provider.Info().Secrets...), nil
}

// engine returns the job's own, or else the one named.
func (j Job) engine(name string) (_ Engine, err error) {
	if j.Engine != nil {
		return j.Engine, nil
	}
	if j.Catalog == nil && name != astGrepName {
		if j.Catalog, err = catalog.New(catalog.Builtin(), catalog.Options{}); err != nil {
			return nil, err
		}
	}
	return NewEngine(name, j.Catalog)
}

// engineLike returns the engine for recipes of the named one's format in a repository with that build.
func (j Job) engineLike(name, build string) (Engine, error) {
	if name == astGrepName {
		return j.engine(name)
	}
	return j.engine(cmp.Or(build, mavenName))
}

// A session is a Job at work.
type session struct {
	Job
	checkouts
}

func (j Job) session() *session {
	return &session{Job: j, checkouts: checkouts{executor: j.Executor, open: map[[2]string]*workspace.Workspace{}}}
}

// Run does the whole job. In a run it saves [Report.Files] in results/. It changes no repository.
//
// A model that falls short is noted in the report, and is no error; nor is a budget that runs out during
// refinement. A change that cannot be fetched, an engine that cannot start, or a machine with no sandbox
// (shell.ErrNoSandbox) fails before any model is called.
func (j Job) Run(ctx context.Context, req Request) (*Report, error) {
	report, err := j.learn(ctx, req)
	if err != nil || runs.ID(ctx) == "" {
		return report, err
	}
	files := report.Files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := runs.WriteFile(ctx, "results/"+name, []byte(files[name])); err != nil {
			return report, err
		}
	}
	return report, nil
}

func (j Job) learn(ctx context.Context, req Request) (*Report, error) {
	ctx, err := j.begin(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkContainment(ctx, j.Executor); err != nil {
		return nil, err
	}
	s := j.session()
	defer s.close()
	flow, err := workflow.Define("recipe", s.steps)
	if err != nil {
		return nil, err
	}
	return flow.Run(ctx, req)
}

// Mermaid returns the job's steps as a flowchart.
func (j Job) Mermaid() (string, error) {
	flow, err := workflow.Define("recipe", j.session().steps)
	if err != nil {
		return "", err
	}
	return flow.Mermaid(), nil
}

// examples is the change to learn from, with its engine's name, and the holdouts.
type examples struct {
	Change   Change   `json:"change"`
	Engine   string   `json:"engine"`
	Holdouts []Change `json:"holdouts,omitempty"`
}

// search is the options so far, in order, and why there will be no more.
type search struct {
	Options []Option `json:"options"`
	Stopped Stop     `json:"stopped,omitempty"`
}

func (s *session) steps(in workflow.Node[Request]) workflow.Node[*Report] {
	found := workflow.Then(in, "change", s.fetchAll)
	intents := workflow.Then(found, "intents", func(ctx context.Context, ex examples) (Intents, error) { return s.Intents(ctx, ex.Change) })
	var firsts []workflow.Node[Option]
	for i, author := range []string{wide, narrow} {
		firsts = append(firsts, workflow.Join2(found, intents, author, func(ctx context.Context, ex examples, tree Intents) (Option, error) {
			return s.attempt(ctx, ex, tree, Option{Number: i + 1, Author: author}, nil)
		}))
	}
	all := workflow.Join3(found, intents, workflow.Collect(firsts...), "refine", s.refine)
	checked := workflow.Join2(found, all, "holdouts", s.scoreHoldouts)
	return workflow.Join3(found, intents, checked, "choose", func(_ context.Context, ex examples, tree Intents, result search) (*Report, error) {
		return newReport(ex, tree, result), nil
	})
}

func (s *session) fetchAll(ctx context.Context, req Request) (ex examples, err error) {
	if ex.Change, err = Fetch(ctx, s.Executor, req.Source); err != nil {
		return ex, err
	}
	for _, source := range req.Holdouts {
		holdout, err := Fetch(ctx, s.Executor, source)
		if err != nil {
			return ex, err
		}
		if holdout.Diff == ex.Change.Diff {
			return ex, invalidf("the holdout %s is the example itself", source)
		}
		ex.Holdouts = append(ex.Holdouts, holdout)
	}
	ex.Engine, err = runs.Do(ctx, runs.Call{Name: "ready", Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
		engine, err := s.engine(ex.Change.engineName())
		if err != nil {
			return "", err
		}
		errs := []error{s.ready(ctx, engine, ex.Change)}
		for _, holdout := range ex.Holdouts {
			other, err := s.engineLike(engine.Info().Name, holdout.Build)
			if err == nil {
				err = s.ready(ctx, other, holdout)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("the holdout %s: %w", holdout.Source, err))
			}
		}
		return engine.Info().Name, cmp.Or(errs...)
	})
	return ex, err
}

// attempt has an agent write the option's recipe, and scores it.
func (s *session) attempt(ctx context.Context, ex examples, tree Intents, o Option, tried []Option) (Option, error) {
	engine, err := s.engine(ex.Engine)
	if err != nil {
		return o, err
	}
	base, err := s.base(ctx, ex.Change)
	if err != nil {
		return o, err
	}
	draft, err := s.compose(ctx, brief{engine: engine, author: o.Author, goal: tree.Goal.Summary, hunks: ex.Change.Hunks(), tree: tree.Goal, ws: base, tried: tried})
	if err != nil {
		return o, err
	}
	o.Recipe, o.Failures = draft.Recipe, draft.Failures
	switch same := slices.IndexFunc(tried, func(t Option) bool { return t.Recipe == o.Recipe }); {
	case o.Recipe == "":
		o.Stats.Failure = "the model wrote no valid recipe"
	case same >= 0:
		o.Trial = tried[same].Trial
	default:
		if o.Trial, err = s.try(ctx, engine, ex.Change, o.Recipe, true); err != nil {
			return o, err
		}
	}
	runs.Progressf(ctx, "option %d (%s): %s", o.Number, o.Author, o.Stats)
	return o, nil
}

// refine adds an option in each round. One that the engine failed on earns another round, since its error
// is news to the model.
func (s *session) refine(ctx context.Context, ex examples, tree Intents, options []Option) (search, error) {
	options = slices.Clone(options)
	for round := 1; ; round++ {
		tried := ranked(options)
		switch {
		case tried[0].Stats.Perfect:
			return search{options, Perfect}, nil
		case round > cmp.Or(s.Rounds, DefaultRounds):
			return search{options, OutOfRounds}, nil
		}
		next, err := s.attempt(ctx, ex, tree, Option{Number: len(options) + 1, Author: refined}, tried)
		if errors.Is(err, runs.ErrBudget) {
			return search{options, OutOfBudget}, nil
		} else if err != nil {
			return search{}, err
		}
		news := next.Recipe != "" && next.Stats.Failure != "" && !slices.ContainsFunc(options, func(o Option) bool { return o.Recipe == next.Recipe })
		if options = append(options, next); !news && next.Stats.F1 <= tried[0].Stats.F1 && !next.Stats.Perfect {
			return search{options, NotImproving}, nil
		}
	}
}

// scoreHoldouts spares the engine the options that cannot win.
func (s *session) scoreHoldouts(ctx context.Context, ex examples, result search) (search, error) {
	result.Options = slices.Clone(result.Options)
	best, scored := ranked(result.Options)[0], map[string][]Holdout{}
	for i, o := range result.Options {
		if o.Stats.TruePositives == 0 || o.Stats.F1 < best.Stats.F1 {
			continue
		}
		for _, holdout := range ex.Holdouts[len(scored[o.Recipe]):] {
			engine, err := s.engineLike(ex.Engine, holdout.Build)
			if err != nil {
				return result, err
			}
			trial, err := s.try(ctx, engine, holdout, o.Recipe, false)
			if err != nil {
				return result, err
			}
			scored[o.Recipe] = append(scored[o.Recipe], Holdout{Source: holdout.Source, Stats: trial.Stats})
		}
		result.Options[i].Holdouts = scored[o.Recipe]
	}
	return result, nil
}
