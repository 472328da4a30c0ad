package edit

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A verdict is what the check found, and on which files.
type verdict struct {
	shell.Result
	State workspace.State `json:"state,omitempty"`
	// Applied says that the workspace already had the change, as it may on a resume.
	Applied  bool     `json:"applied,omitempty"`
	Evidence Evidence `json:"evidence,omitzero"`
	// Ran says that Result is that of a command, and Unchecked that it proves nothing.
	Ran       bool `json:"ran,omitempty"`
	Unchecked bool `json:"unchecked,omitempty"`
	// Details is what the model is told beside Evidence.Failure.
	Details string `json:"details,omitempty"`
}

// checkFailure is an [ErrCheckFailed] that has more to tell the model.
type checkFailure struct {
	error
	details string
	// tree is the hash of the user's files that the check ran on.
	tree string
}

func (f checkFailure) Unwrap() error { return f.error }

// verify runs the check on the result's diff, and sets its status, outcome and evidence. A resume checks again
// if the tree has changed. It keeps a failure that goes back for repair, since the model's next reply rests on it.
func (c *checker) verify(ctx context.Context, result *Result, repairable bool) error {
	v := verdict{Unchecked: true}
	if c.Suite != nil {
		stands := func(ctx context.Context, v verdict) (bool, error) {
			if c.failure(v) != "" && repairable && !v.Applied {
				return true, nil
			}
			return c.ws.Holds(ctx, v.State)
		}
		var err error
		v, err = runs.Redo(ctx, runs.Call{Name: "check", Input: c.Suite.Args}, stands,
			func(ctx context.Context) (verdict, error) { return c.judge(ctx, result.Diff) })
		if err != nil {
			return fmt.Errorf("run the check: %w", err)
		}
		if v.Ran || !c.detected() {
			result.Check = &v.Result
		}
	} else if c.Missing != "" {
		v.Evidence.NotChecked = []string{c.Missing}
	}
	v.Evidence.Failure, v.Evidence.LeftOut = c.failure(v), result.Evidence.LeftOut
	result.Evidence = v.Evidence

	var err error
	switch {
	case v.Evidence.Failure != "":
		result.Status, err = Failed, checkFailure{fmt.Errorf("%w: %s", ErrCheckFailed, v.Evidence.Failure), v.Details, v.State[workspace.Tree]}
	case v.Evidence.Withheld != "":
		result.Status, err = Proposed, fmt.Errorf("%w: %s", ErrTestsChanged, v.Evidence.Withheld)
	case result.Empty():
		result.Status = Unchanged
	default:
		result.Status = Proposed
	}
	if err != nil && v.Applied {
		result.Status = Applied
	}
	switch {
	case err != nil:
		result.Outcome = runs.OutcomeFailed
	case v.Unchecked:
		result.Outcome = runs.OutcomeNotChecked
	default:
		result.Outcome = runs.OutcomePassed
	}
	return err
}

// failure says why a verdict is a failed one. A check that the user gave must exit with 0, whatever else was found.
func (c *checker) failure(v verdict) string {
	if v.Evidence.Failure == "" && v.ExitCode != 0 && !c.detected() {
		return fmt.Sprintf("it exited with %d", v.ExitCode)
	}
	return v.Evidence.Failure
}

func (c *checker) judge(ctx context.Context, diff workspace.Diff) (verdict, error) {
	runs.Progressf(ctx, "checking the change")
	t := trial{checker: c, base: c.ws, diff: diff, suite: *c.Suite}
	var err error
	if t.State, err = c.state(ctx, diff.Paths()...); err != nil {
		return t.verdict, err
	}
	if t.Applied, err = c.ws.Applied(ctx, diff); err != nil {
		return t.verdict, err
	}
	if t.Applied {
		if t.base, err = c.copyWith(ctx, c.ws, diff); err != nil {
			return t.verdict, err
		}
		defer t.base.Close()
		if _, err := t.base.Undo(ctx, diff); err != nil {
			return t.verdict, err
		}
	}
	err = t.conduct(ctx)
	return t.verdict, err
}

// A trial is all the runs of tests that one change needs.
type trial struct {
	verdict
	checker *checker
	// base has the files without the change.
	base  *workspace.Workspace
	diff  workspace.Diff
	suite project.Suite

	before, after project.Report
}

func (t *trial) conduct(ctx context.Context) (err error) {
	c := t.checker
	if c.TooSlow {
		var found bool
		if t.suite, found, err = t.suite.Near(ctx, t.base, slices.Concat(c.paths, t.diff.Paths())...); err != nil || !found {
			t.notChecked(fmt.Sprintf("`%s` takes more than %v, and no tests were found near the change", c.Suite, c.editor.checkTimeout()))
			return err
		}
		t.Evidence.NotChecked = append(t.Evidence.NotChecked, fmt.Sprintf("the rest of `%s`, which takes more than %v", c.Suite, c.editor.checkTimeout()))
	}
	t.Evidence.Command, t.Evidence.From = t.suite.String(), c.Suite.From
	if err := t.runBoth(ctx); err != nil {
		return err
	}
	t.Result, t.Ran = t.after.Result, true
	if c.detected() {
		err = t.compareDetected(ctx)
	} else {
		t.compareGiven()
	}
	t.count()
	if stale := t.staleBuilds(); stale != nil {
		t.Evidence.NotChecked = append(t.Evidence.NotChecked, phrase.List(stale)+", unless the check builds the project's compiled extensions again")
	}
	if err != nil || !c.guarded || t.Evidence.Failure != "" {
		return err
	}
	return t.examineTests(ctx)
}

func (t *trial) runBoth(ctx context.Context) (err error) {
	c := t.checker
	before := c.Before
	current := before != nil && before.Command == runs.Redact(ctx, t.suite.String()) && t.State[workspace.Tree] == c.State[workspace.Tree]
	if c.guarded && !current {
		if before, err = c.runBaseline(ctx, t.base, t.suite); err != nil {
			return err
		}
		c.Before, c.State = before, t.State
	}
	if before != nil {
		if t.before = before.Report; t.diff.Empty() {
			t.after = t.before
			return nil
		}
	}
	t.after, err = c.run(ctx, t.base, t.diff, t.suite)
	return err
}

// staleBuilds returns the changed sources of a compiled Python extension. A copy has the user's old build of it.
func (t *trial) staleBuilds() []string {
	sources := slices.DeleteFunc(t.diff.Paths(), func(name string) bool {
		return !slices.Contains([]string{".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90"}, path.Ext(name))
	})
	isThere := func(name string) bool { _, err := t.base.Stat(name); return err == nil }
	if len(sources) == 0 || !slices.ContainsFunc([]string{"setup.py", "pyproject.toml"}, isThere) {
		return nil
	}
	return sources
}

func (t *trial) notChecked(reason string) {
	t.Unchecked, t.Evidence.NotChecked = true, append(t.Evidence.NotChecked, reason)
}

func (t *trial) fail(reason string, failed []project.Test) {
	t.Evidence.Failure, t.Details = reason, failuresOf(failed, t.after.Output)
}

func (t *trial) compareGiven() {
	switch failed := withStatus(t.after.Tests, project.Failed); {
	case t.after.End == project.TimedOut:
		t.fail(fmt.Sprintf("it did not end within %v", t.checker.editor.checkTimeout()), nil)
	case t.after.ExitCode != 0:
		t.fail(fmt.Sprintf("it exited with %d", t.after.ExitCode), failed)
	case len(except(failed, t.before.Tests, project.Failed)) > 0 && t.checker.guarded:
		t.fail("it exited with 0, but tests fail that did not before", except(failed, t.before.Tests, project.Failed))
	case ranNone(t.after) && !ranNone(t.before):
		t.fail("it exited with 0 having passed no test, where it ran some before", nil)
	}
}

func ranNone(r project.Report) bool {
	return !slices.ContainsFunc(r.Tests, func(test project.Test) bool { return test.Status != project.Skipped })
}

// compareDetected lets a test that failed before fail again, and gives one that newly fails a second chance.
func (t *trial) compareDetected(ctx context.Context) error {
	timeout := t.checker.editor.checkTimeout()
	switch {
	case t.after.End == project.TimedOut && t.before.End == project.Finished && t.before.Duration < timeout/2:
		t.fail(fmt.Sprintf("it did not end within %v, though it does without the change", timeout), nil)
		return nil
	case t.after.End == project.TimedOut:
		t.notChecked(fmt.Sprintf("`%s` did not end within %v", t.suite, timeout))
		return nil
	}
	newly := except(withStatus(t.after.Tests, project.Failed), t.before.Tests, project.Failed)
	if len(newly) > 0 {
		failing, err := t.failAgain(ctx, t.diff, t.suite, newly)
		if err != nil {
			return err
		}
		if t.Evidence.Flaky = idsOf(except(newly, failing, project.Failed)); len(failing) > 0 {
			t.fail(phrase.Count(len(failing), "test")+" newly failed", failing)
			return nil
		}
	}
	// Other tests may pass, but they say nothing of code whose own do not build.
	for _, test := range among(t.after.Tests, t.before.Tests, project.Failed) {
		if !test.Broken {
			continue
		}
		t.Evidence.NotChecked = append(t.Evidence.NotChecked, test.ID+", which does not run to its end with or without the change")
		t.Unchecked = t.Unchecked || slices.ContainsFunc(t.diff.Paths(), func(name string) bool { return test.Path == name || test.Path == path.Dir(name) })
	}
	passes := len(withStatus(t.after.Tests, project.Passed)) + len(t.Evidence.Flaky)
	switch {
	case t.after.ExitCode != 0 && t.before.ExitCode == 0 && len(newly) == 0:
		t.fail(fmt.Sprintf("it exited with %d, and with 0 without the change", t.after.ExitCode), nil)
	case ranNone(t.after) && !ranNone(t.before):
		t.fail("it ran no test, where it ran some before", nil)
	case t.after.End == project.NotStarted:
		t.notChecked(fmt.Sprintf("`%s` cannot start: %s", t.suite, clip.Line(t.after.Output, 300)))
	case passes == 0:
		t.notChecked(fmt.Sprintf("`%s` passed no test", t.suite))
	}
	return nil
}

// failAgain returns those of the failed tests that are not flaky. A test that passes alone may still fail every
// time that it follows another, so then the suite runs again as it did.
func (t *trial) failAgain(ctx context.Context, diff workspace.Diff, suite project.Suite, failed []project.Test) ([]project.Test, error) {
	alone := suite.Only(failed...)
	again, err := t.checker.run(ctx, t.base, diff, alone)
	if failing := except(failed, again.Tests, project.Passed); err != nil || len(failing) > 0 || alone.String() == suite.String() {
		return failing, err
	}
	again, err = t.checker.run(ctx, t.base, diff, suite)
	return except(failed, again.Tests, project.Passed), err
}

func (t *trial) count() {
	e := &t.Evidence
	passed, failed := withStatus(t.after.Tests, project.Passed), withStatus(t.after.Tests, project.Failed)
	newly := except(failed, t.before.Tests, project.Failed)
	e.Passed = len(passed)
	e.Fixed = idsOf(among(passed, t.before.Tests, project.Failed))
	e.StillFailing = idsOf(among(failed, t.before.Tests, project.Failed))
	e.Failing = slices.DeleteFunc(idsOf(newly), func(id string) bool { return slices.Contains(e.Flaky, id) })
}

func withStatus(tests []project.Test, status project.Status) []project.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(test project.Test) bool { return test.Status != status })
}

// among returns the tests that have a status in others, and except those that do not.
func among(tests, others []project.Test, status project.Status) []project.Test {
	return filter(tests, others, status, true)
}

func except(tests, others []project.Test, status project.Status) []project.Test {
	return filter(tests, others, status, false)
}

func filter(tests, others []project.Test, status project.Status, keep bool) []project.Test {
	has := map[string]bool{}
	for _, other := range others {
		has[other.ID] = has[other.ID] || other.Status == status
	}
	return slices.DeleteFunc(slices.Clone(tests), func(test project.Test) bool { return has[test.ID] != keep })
}

func idsOf(tests []project.Test) (ids []string) {
	for _, test := range tests {
		ids = append(ids, test.ID)
	}
	return ids
}
