package recipe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
)

// Validation is the result of [Job.Validate].
type Validation struct {
	Engine string `json:"engine"`
	// Fault is what the engine's check found. With one, nothing ran.
	Fault    string    `json:"fault,omitempty"`
	Examples []Example `json:"examples,omitempty"`
	// Modules are those that the recipe needs.
	Modules []Module `json:"modules,omitempty"`
	// Unscored has the changed files that were left out because they may hold secrets.
	Unscored []string `json:"unscored,omitempty"`
}

// Example is a recipe's run against one change.
type Example struct {
	Source Source `json:"source"`
	Trial
}

// Validate checks a recipe and scores, builds and tests it on each source, with no model. Without a Job.Engine,
// the recipe's format and each repository's build choose one.
func (j Job) Validate(ctx context.Context, recipe string, sources ...Source) (*Validation, error) {
	if err := j.checkSettings(); err != nil {
		return nil, err
	}
	recipe = asWritten(recipe)
	engine, err := j.engine(formatOf(recipe))
	if err != nil {
		return nil, err
	}
	v := &Validation{Engine: engine.Info().Name}
	v.Fault, err = runs.Do(ctx, runs.Call{Name: "check", Input: recipe, Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
		err := engine.Check(ctx, contained(j.Executor), recipe)
		if errors.Is(err, ErrRecipe) {
			return err.Error(), nil
		}
		return "", err
	})
	if err != nil {
		return nil, err
	}
	if v.Fault != "" {
		return v, nil
	}
	s := j.session()
	defer s.close()
	for _, source := range sources {
		change, err := Fetch(ctx, j.Executor, source)
		if err != nil {
			return nil, err
		}
		if engine, err = j.engineLike(v.Engine, change.Build); err != nil {
			return nil, err
		}
		if v.Engine, err = runs.Do(ctx, runs.Call{Name: "ready", Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
			return engine.Info().Name, s.ready(ctx, engine, change)
		}); err != nil {
			return nil, err
		}
		trial, err := s.try(ctx, engine, change, recipe, true)
		if err == nil {
			err = s.buildAndTest(ctx, engine, change, &trial)
		}
		if err != nil {
			return nil, err
		}
		v.Examples = append(v.Examples, Example{Source: source, Trial: trial})
		v.Unscored = append(v.Unscored, change.Hidden...)
	}
	v.Modules = modulesOf(engine, recipe)
	return v, nil
}

// asWritten undoes what saving or copying a recipe may have added.
func asWritten(recipe string) string {
	recipe = textfile.Clean(recipe)
	if strings.HasPrefix(strings.TrimSpace(recipe), "```") { // It was copied from a chat.
		return lastBlock(recipe)
	}
	return recipe
}

// formatOf names an engine for a recipe, which may be malformed.
func formatOf(recipe string) string {
	if strings.Contains(recipe, "specs.openrewrite.org/") || strings.Contains(recipe, "\nrecipeList:") {
		return mavenName
	}
	return astGrepName
}

// Found reports whether the recipe has a fault, fails to reproduce an example, breaks one or left a file unparsed.
func (v *Validation) Found() bool {
	return v.Fault != "" || slices.ContainsFunc(v.Examples, func(e Example) bool { return e.Stats.faulty() })
}

func (v *Validation) String() string {
	if len(v.Examples) == 0 {
		return cmp.Or(v.Fault, "The recipe passes the check for "+v.Engine+". It was not run.") + "\n" + showModules(v.Modules)
	}
	var text strings.Builder
	for _, e := range v.Examples {
		text.WriteString(e.Source.String() + ": " + e.Stats.details(shownMisses))
	}
	return text.String() + showModules(v.Modules)
}
