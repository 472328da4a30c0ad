package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/recipe"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// input serves all the commands, each of which binds the flags that it has.
type input struct {
	Source       recipe.Source
	HoldoutTexts []string `json:"-"`
	Holdouts     []recipe.Source
	Engine       string
	Catalog, Out string
	Rounds       int
	// Prompts has the names of files, and then their text.
	Prompts map[string]string
	// Text is a description or a recipe.
	Text  string
	Suite recipe.Suite
	Eval  eval.Options
}

func (in *input) bind(flags *cli.FlagSet, names ...string) {
	for _, name := range names {
		switch name {
		case "base":
			flags.StringVar(&in.Source.Base, name, "", "the `revision` that the change is for (default a pull request's target, or HEAD)")
		case "head":
			flags.StringVar(&in.Source.Head, name, "", "the changed `revision` of --repo")
		case "holdout":
			flags.StringArrayVar(&in.HoldoutTexts, name, nil, "another example of the `change`, which is scored and never shown to a model")
		case "engine":
			flags.StringVar(&in.Engine, name, "", "maven, gradle or ast-grep (default by the repository)")
		case "catalog":
			flags.StringVar(&in.Catalog, name, "", "the catalogue's `path` (default what setup saved, or the built-in list)")
		case "rounds":
			flags.IntVar(&in.Rounds, name, recipe.DefaultRounds, "the most rounds of refinement")
		case "prompt":
			flags.StringToStringVar(&in.Prompts, name, nil, "replace a prompt, as `name=file`")
		}
	}
}

func (in *input) read(env *cli.Env, args []string, needsChange bool) error {
	switch {
	case in.Rounds < 0:
		return errors.New("--rounds must be 0 or more")
	case len(args) > 0 && in.Source.Head != "":
		return errors.New("give a pull request or --head, not both")
	case len(args) > 0:
		source, err := recipe.ParseSource(args[0], env.Path("."))
		if err != nil {
			return err
		}
		source.Base = cmp.Or(in.Source.Base, source.Base)
		in.Source = source
	case in.Source.Head == "" && (needsChange || in.Source.Base != ""):
		return errors.New("give a pull request's URL, OWNER/REPO#N, or --repo DIR --base REF --head REF")
	}
	for _, text := range in.HoldoutTexts {
		holdout, err := recipe.ParseSource(text, env.Path("."))
		if err != nil {
			return err
		}
		in.Holdouts = append(in.Holdouts, holdout)
	}
	for name, file := range in.Prompts {
		text, err := env.ReadText(file)
		if err != nil {
			return err
		}
		in.Prompts[name] = text
	}
	for _, path := range []*string{&in.Catalog, &in.Out} {
		if *path != "" {
			*path = env.Path(*path)
		}
	}
	return nil
}

// withJob gives run the job that the flags describe, and an input whose source has its repository.
func withJob[Out any](run func(context.Context, *cli.Env, recipe.Job, input) (Out, error)) func(context.Context, *cli.Env, input) (Out, error) {
	return func(ctx context.Context, env *cli.Env, in input) (none Out, err error) {
		if in.Source.Head != "" && in.Source.Repo == "" {
			if env.Workspace == nil {
				return none, cli.Usagef("--head needs --repo")
			}
			in.Source.Repo = env.Workspace.Source()
		}
		extras := env.Settings.Middleware
		if env.Provider != nil && (extras.EnableShell || extras.EnableFileSearch) {
			env.Notef("the shell and file search tools are left off here: they could show a model the finished change")
		}
		extras.EnableShell, extras.EnableFileSearch = false, false
		job := recipe.Job{
			Provider: env.Provider, Executor: env.Process.Executor, Rounds: cmp.Or(in.Rounds, -1), Prompts: in.Prompts, Middleware: extras.For(nil),
		}
		if job.Catalog, err = loadCatalog(ctx, env, in.Catalog); err != nil {
			return none, cli.Usagef("%w", err)
		}
		if in.Engine != "" {
			if job.Engine, err = recipe.NewEngine(in.Engine, job.Catalog); err != nil {
				return none, err
			}
		}
		return run(ctx, env, job, in)
	}
}

// savedCatalog is where setup saves the catalogue, or empty if the user has no such place.
func savedCatalog(env *cli.Env) string {
	if env.Process.ConfigDir == "" {
		return ""
	}
	return filepath.Join(env.Process.ConfigDir, "tenon", "recipes.jsonl")
}

func loadCatalog(ctx context.Context, env *cli.Env, path string) (*catalog.Catalog, error) {
	if _, err := os.Stat(savedCatalog(env)); path == "" && err != nil {
		return catalog.New(catalog.Builtin(), catalog.Options{})
	}
	recipes, err := catalog.Load(ctx, cmp.Or(path, savedCatalog(env)))
	if err != nil {
		return nil, err
	}
	return catalog.New(recipes, catalog.Options{})
}
