package recipe

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// DefaultCheckTimeout bounds one run of a build or of the tests, unless a [Job] says otherwise.
const DefaultCheckTimeout = 10 * time.Minute

// A stage is one of the two checks, and the name of its journaled call.
type stage string

const buildStage, testStage stage = "build", "tests"

// build adds to a trial whether its result compiles.
func (s *session) build(ctx context.Context, engine Engine, change Change, trial *Trial) (err error) {
	if trial.Diff != "" {
		trial.Stats.Build, err = s.verify(ctx, buildStage, engine, change, *trial)
	}
	return err
}

// test adds to a trial that has been built whether the tests still pass.
func (s *session) test(ctx context.Context, engine Engine, change Change, trial *Trial) (err error) {
	if trial.Diff != "" && trial.Stats.Tests.Status == "" && trial.Stats.Build.Status != Broken {
		trial.Stats.Tests, err = s.verify(ctx, testStage, engine, change, *trial)
	}
	return err
}

func (s *session) buildAndTest(ctx context.Context, engine Engine, change Change, trial *Trial) error {
	if err := s.build(ctx, engine, change, trial); err != nil {
		return err
	}
	return s.test(ctx, engine, change, trial)
}

// verify applies the trial's patch to a fresh copy, so that the verdict is about the patch that the user gets.
func (s *session) verify(ctx context.Context, which stage, engine Engine, change Change, trial Trial) (Verdict, error) {
	patch := workspace.Hash(trial.patch())
	call := runs.Call{Name: string(which), Input: []string{change.Base, patch, s.CheckCommand}, Effect: runs.Idempotent}
	return runs.Do(ctx, call, func(ctx context.Context) (Verdict, error) {
		return s.verdicts.get([4]string{string(which), change.Repo, change.Base, patch}, func() (Verdict, error) {
			scratch, err := s.copyOf(ctx, change)
			if err != nil {
				return Verdict{}, err
			}
			defer scratch.Close()
			plan, verdict, err := s.plan(ctx, which, scratch, trial.paths())
			if err != nil {
				return verdict, err
			}
			if len(plan) > 0 {
				if scratch.CheckRedaction(trial.Diff) != nil {
					return notChecked("the change is beside a secret, which is redacted from its patch"), nil
				}
				if _, err := gitWith(ctx, scratch, trial.patch(), nil, "apply", "--whitespace=nowarn"); err != nil {
					return verdict, err
				}
			}
			for _, group := range plan {
				group.Suite.Network = group.Suite.From != "" && buildsProject(engine)
				one, err := s.verifyGroup(ctx, which, change, scratch, group)
				if err != nil {
					return verdict, err
				}
				if which == buildStage && one.Status != Broken {
					syntax, err := s.pythonSyntax(ctx, change, scratch, group)
					if err != nil {
						return verdict, err
					}
					one = one.and(syntax)
				}
				one.Commands = []string{group.Suite.String()}
				verdict = verdict.and(one)
			}
			if which == buildStage && s.CheckCommand != "" && verdict.Status == NotChecked {
				return Verdict{}, nil // The user has said how this project is checked.
			}
			return verdict, nil
		})
	})
}

// plan returns the commands of a stage, and a verdict on the files that none of them covers.
func (s *session) plan(ctx context.Context, which stage, ws *workspace.Workspace, files []string) (plan []project.Group, rest Verdict, _ error) {
	if which == testStage && s.CheckCommand != "" {
		return []project.Group{{Suite: project.Given(shell.Command{Args: cmdline.Args(s.CheckCommand)})}}, rest, nil
	}
	groups, outside, err := project.DetectAll(ctx, ws, files...)
	switch {
	case err != nil:
		return nil, notChecked("%v", err), ctx.Err() // A manifest that cannot be read is the repository's fault.
	case which == buildStage:
		for _, group := range groups {
			if compile, ok := group.Suite.CompileOnly(ws); ok {
				plan = append(plan, project.Group{Suite: compile, Files: group.Files})
			}
		}
		return plan, rest, nil
	case len(groups) == 0:
		outside = files
	}
	if len(outside) > 0 {
		rest = notChecked("no build or tests were found for %s", phrase.List(outside))
	}
	return groups, rest, nil
}

func (s *session) verifyGroup(ctx context.Context, which stage, change Change, scratch *workspace.Workspace, group project.Group) (Verdict, error) {
	suite, command := group.Suite, group.Suite.String()
	opts := project.RunOptions{Timeout: cmp.Or(s.CheckTimeout, DefaultCheckTimeout)}
	before, err := s.baselines.get([3]string{change.Repo, change.Base, command}, func() (project.Report, error) {
		original, err := s.copyOf(ctx, change)
		if err != nil {
			return project.Report{}, err
		}
		defer original.Close()
		return suite.Run(ctx, original, opts)
	})
	switch {
	case err != nil:
		return Verdict{}, err
	case before.End == project.NotStarted:
		return notChecked("%s cannot start: %s", command, clip.Ends(strings.TrimSpace(before.Output), maxEngineOutput/4)), nil
	case before.End == project.TimedOut:
		return notChecked("%s takes over %s without the recipe", command, opts.Timeout), nil
	}
	after, err := suite.Run(ctx, scratch, opts)
	if err != nil {
		return Verdict{}, err
	}
	verdict := judge(command, before, after)
	failures := newFailures(before, after)
	switch {
	case len(failures) > 0 && which == testStage && after.End == project.Finished:
		again, err := suite.Only(failures...).Run(ctx, scratch, opts)
		passed := idsOf(testsWith(again, project.Passed))
		if !slices.ContainsFunc(failures, func(t project.Test) bool { return !slices.Contains(passed, t.ID) }) {
			verdict = notChecked("with the recipe, these failed once and then passed: %s", phrase.List(idsOf(failures)))
		}
		return verdict, err
	case verdict.Status != Passed:
	case which == buildStage:
		skipped, err := group.Uncompiled(ctx, scratch)
		if len(skipped) > 0 {
			verdict = notChecked("the rest builds, but these are not compiled on this system: %s", phrase.List(skipped))
		}
		return verdict, err
	case suite.From != "" && path.Base(suite.From) != "package.json" && len(testsWith(after, project.Passed)) == 0:
		verdict = notChecked("%s runs no test", command) // A package's script may use a runner that lists none.
	}
	return verdict, nil
}
