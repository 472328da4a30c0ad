package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// DefaultConcurrency is how many repositories a rollout works on at once, unless its request says otherwise.
const DefaultConcurrency = 4

// RolloutRequest is the input of [Job.Apply]. It survives JSON.
type RolloutRequest struct {
	Recipe string `json:"recipe"`
	// Repos has git URLs without credentials, and the top directories of repositories.
	Repos []string `json:"repos"`
	// Branch, if set, is made in each repository that the recipe changes and does not break. It needs directories.
	Branch string `json:"branch,omitempty"`
	// Message is that of the branch's commit. It defaults to one that names the branch.
	Message string `json:"message,omitempty"`
	// Concurrency defaults to [DefaultConcurrency].
	Concurrency int `json:"concurrency,omitempty"`
}

// Check reports what is wrong with the fields, as an error that matches runs.ErrInvalid.
func (r RolloutRequest) Check() error {
	switch {
	case len(r.Repos) == 0 || r.Concurrency < 0:
		return invalidf("a rollout needs a repository, and a concurrency that is not negative")
	case r.Message != "" && r.Branch == "":
		return invalidf("a message needs a branch")
	}
	for i, repo := range r.Repos {
		if err := checkSource(Source{Repo: repo, Head: "HEAD"}); err != nil {
			return err
		}
		if slices.Contains(r.Repos[:i], repo) {
			return invalidf("%s is named twice", repo)
		}
		if r.Branch != "" && workspace.IsURL(repo) {
			return invalidf("a branch needs a directory, since nothing is pushed: clone %s first", repo)
		}
	}
	return nil
}

// Apply runs a recipe on the last commit of each repository, in a copy, and builds and tests the result. It needs
// no model. It changes no working tree and no branch that exists, and pushes nothing. In a run it saves
// [Rollout.Files] in results/.
//
// A recipe that fails its engine's check gives an error that matches [ErrRecipe]. A repository that cannot be
// fetched or given its branch stops no other: the error then comes with the whole result, and a resume works on those alone.
func (j Job) Apply(ctx context.Context, req RolloutRequest) (*Rollout, error) {
	if err := req.Check(); err != nil {
		return nil, err
	}
	req.Recipe = asWritten(req.Recipe)
	if err := j.checkRollout(ctx, req); err != nil {
		return nil, err
	}
	result := &Rollout{Repos: make([]Applied, len(req.Repos))}
	keys, errs := make([]string, len(req.Repos)), make([]error, len(req.Repos))
	for i := range keys {
		keys[i] = "repo-" + strconv.Itoa(i+1)
	}
	err := runs.Parallel(ctx, keys, cmp.Or(req.Concurrency, DefaultConcurrency), func(ctx context.Context, i int) error {
		applied, err := j.rollOut(ctx, req, req.Repos[i])
		if stop := cmp.Or(ctx.Err(), runs.Stopped(ctx)); stop != nil {
			return stop
		}
		if applied.Repo = req.Repos[i]; err != nil {
			applied.Status, applied.Detail, errs[i] = Failed, err.Error(), fmt.Errorf("%s: %w", req.Repos[i], err)
		}
		runs.Progressf(ctx, "%s: %s", applied.Repo, applied.Status.words())
		result.Repos[i] = applied
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, errors.Join(append(errs, saveResults(ctx, result.Files()))...)
}

// ApplyToClone is [Job.Apply] for one fresh clone that the caller has made, as a Temporal worker does.
func (j Job) ApplyToClone(ctx context.Context, ws *workspace.Workspace, recipe string) (Applied, error) {
	if !ws.Cloned() {
		return Applied{}, invalidf("%s is not a temporary clone; give it to Apply", ws.Dir())
	}
	recipe = asWritten(recipe)
	if err := j.checkRollout(ctx, RolloutRequest{Recipe: recipe}); err != nil {
		return Applied{}, err
	}
	return runs.Do(ctx, runs.Call{Name: "repository", Input: []string{ws.Source(), recipe}, Effect: runs.Idempotent}, func(ctx context.Context) (Applied, error) {
		commit, err := ws.Commit(ctx)
		if err != nil {
			return Applied{}, err
		}
		s := j.session()
		return s.applyAt(ctx, s.adopt(ws.Source(), checkout{ws: ws, commit: commit}), recipe)
	})
}

// checkRollout finds what would fail in every repository.
func (j Job) checkRollout(ctx context.Context, req RolloutRequest) error {
	if err := j.checkSettings(); err != nil {
		return err
	}
	if err := checkContainment(ctx, j.Executor); err != nil {
		return err
	}
	engine, err := j.engine(formatOf(req.Recipe))
	if err != nil {
		return err
	}
	_, err = runs.Do(ctx, runs.Call{Name: "check", Input: req.Recipe, Effect: runs.Idempotent}, func(ctx context.Context) (bool, error) {
		return true, cmp.Or(checkBranchName(ctx, j.Executor, req.Branch), engine.Check(ctx, contained(j.Executor), req.Recipe))
	})
	return err
}

// rollOut takes one repository from its last commit to a patch or a branch.
func (j Job) rollOut(ctx context.Context, req RolloutRequest, repo string) (Applied, error) {
	applied, err := runs.Do(ctx, runs.Call{Name: "repository", Input: []string{repo, req.Recipe}, Effect: runs.Idempotent}, func(ctx context.Context) (Applied, error) {
		s := j.session()
		defer s.close()
		commit, err := runs.Do(ctx, runs.Call{Name: "commit", Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
			head, err := s.base(ctx, Change{Repo: repo})
			if err != nil {
				return "", err
			}
			head.owned = nil
			return s.adopt(repo, head).Base, nil
		})
		if err != nil {
			return Applied{}, err
		}
		return s.applyAt(ctx, Change{Repo: repo, Base: commit}, req.Recipe)
	})
	if err != nil || req.Branch == "" || !applied.usable() {
		return applied, err
	}
	message := cmp.Or(strings.TrimSpace(req.Message), "Apply the recipe for "+req.Branch)
	_, err = runs.Do(ctx, runs.Call{Name: "branch", Input: []string{req.Branch, message}, Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
		return makeBranch(ctx, j.Executor, applied, req.Branch, message)
	})
	if err == nil {
		applied.Branch = req.Branch
	}
	return applied, err
}

// adopt makes a checkout that is already open the base of the change that it returns.
func (s *session) adopt(repo string, base checkout) Change {
	_, _ = s.bases.get([2]string{repo, base.commit}, func() (checkout, error) { return base, nil })
	return Change{Repo: repo, Base: base.commit}
}

func (s *session) applyAt(ctx context.Context, at Change, recipe string) (Applied, error) {
	applied := Applied{Repo: at.Repo, Commit: at.Base}
	base, err := s.base(ctx, at)
	if err != nil {
		return applied, err
	}
	engine, err := s.engineLike(formatOf(recipe), buildOf(base.ws))
	if err != nil {
		return applied, err
	}
	if err := s.ready(ctx, engine, at); err != nil {
		return applied, err
	}
	applied.Engine, applied.Modules = engine.Info().Name, modulesOf(engine, recipe)
	trial, err := s.apply(ctx, engine, at, recipe)
	if err != nil {
		return applied, err
	}
	if base.ws.CheckRedaction(trial.Diff) != nil {
		applied.Status, applied.Detail = Failed, "the change is beside a secret, which its patch would hold"
		return applied, nil
	}
	if err := s.buildAndTest(ctx, engine, at, &trial); err != nil {
		return applied, err
	}
	stats := trial.Stats
	applied.Files, applied.Patch, applied.Build, applied.Tests, applied.Unparsed = trial.paths(), trial.patch(), stats.Build, stats.Tests, stats.Unparsed
	switch verdict := stats.verdict(); {
	case stats.Failure != "":
		applied.Status, applied.Detail = Failed, stats.Failure
	case len(stats.Unparsed) > 0:
		applied.Status, applied.Detail = Failed, (&UnparsedError{stats.Unparsed}).Error()
	case len(trial.Hidden) > 0 && verdict.Status != Broken:
		applied.Status, applied.Detail = NotChecked, "these may hold secrets, so their changes are left out: "+phrase.List(trial.Hidden)
	case trial.Diff == "":
		applied.Status = Unchanged
	default:
		applied.Status, applied.Detail = verdict.Status, clip.Noted(verdict.Detail, maxEngineOutput)
	}
	return applied, nil
}
