package recipe

import (
	"context"
	"errors"
	"slices"

	"github.com/tenon-go/tenon/runs"
)

// search is the state that one round hands to the next: the options in order, and why there will be no more.
type search struct {
	Options []Option `json:"options"`
	Stopped Stop     `json:"stopped,omitempty"`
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
	draft, err := s.compose(ctx, brief{engine: engine, author: o.Author, goal: tree.Goal.Summary, hunks: ex.Change.hunks(), tree: tree.Goal, ws: base, tried: tried})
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

// compare decides whether the first options need refinement.
func (s *session) compare(_ context.Context, options []Option) (search, error) {
	switch {
	case ranked(options)[0].Stats.Perfect:
		return search{options, Perfect}, nil
	case s.Rounds < 0:
		return search{options, OutOfRounds}, nil
	}
	return search{Options: options}, nil
}

func canImprove(_ context.Context, so search) (bool, error) { return so.Stopped == "", nil }

// refine is one round, which adds an option. A new recipe on which the engine failed does not end the
// search, since the model has not seen that error yet.
func (s *session) refine(ctx context.Context, ex examples, tree Intents, so search) (search, error) {
	tried := ranked(so.Options)
	next, err := s.attempt(ctx, ex, tree, Option{Number: len(tried) + 1, Author: refined}, tried)
	if errors.Is(err, runs.ErrBudget) {
		return search{so.Options, OutOfBudget}, nil
	} else if err != nil {
		return so, err
	}
	newFailure := next.Recipe != "" && next.Stats.Failure != "" && !slices.ContainsFunc(tried, func(o Option) bool { return o.Recipe == next.Recipe })
	switch so.Options = append(slices.Clip(so.Options), next); {
	case next.Stats.Perfect:
		so.Stopped = Perfect
	case !newFailure && next.Stats.F1 <= tried[0].Stats.F1:
		so.Stopped = NotImproving
	}
	return so, nil
}

// A holdoutRun is one recipe on one holdout, given by its index.
type holdoutRun struct {
	Recipe  string `json:"recipe"`
	Holdout int    `json:"holdout"`
	Stats   Stats  `json:"stats,omitzero"`
}

// pickFinalists pairs each recipe that has the best F1 with each holdout. The others cannot win.
func pickFinalists(_ context.Context, ex examples, so search) (pairs []holdoutRun, _ error) {
	best := ranked(so.Options)[0]
	for _, o := range so.Options {
		listed := slices.ContainsFunc(pairs, func(run holdoutRun) bool { return run.Recipe == o.Recipe })
		if listed || o.Stats.TruePositives == 0 || o.Stats.F1 < best.Stats.F1 {
			continue
		}
		for i := range ex.Holdouts {
			pairs = append(pairs, holdoutRun{Recipe: o.Recipe, Holdout: i})
		}
	}
	return pairs, nil
}

func (s *session) scoreHoldout(ctx context.Context, ex examples, run holdoutRun) (holdoutRun, error) {
	holdout := ex.Holdouts[run.Holdout]
	engine, err := s.engineLike(ex.Engine, holdout.Build)
	if err != nil {
		return run, err
	}
	trial, err := s.try(ctx, engine, holdout, run.Recipe, false)
	run.Stats = trial.Stats
	return run, err
}
