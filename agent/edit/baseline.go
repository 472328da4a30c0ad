package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// defaultCheckOutput is what a model is shown of a check that failed.
const defaultCheckOutput = 6 << 10

// A checkPlan is what is known of the check before the model is called.
type checkPlan struct {
	// Suite is nil if there is no check, and is journaled only if it was detected.
	// Missing says why there is none, unless none was asked for.
	Suite   *project.Suite `json:"suite,omitempty"`
	Missing string         `json:"missing,omitempty"`
	// TooSlow says that the whole of a detected suite does not fit the timeout.
	TooSlow bool `json:"too_slow,omitempty"`
	// Before is how the tests ended without any change, on the files that State describes.
	Before *baseline       `json:"before,omitempty"`
	State  workspace.State `json:"state,omitempty"`
}

type baseline struct {
	Command string `json:"command"`
	project.Report
}

// A checker runs the check of one request.
type checker struct {
	checkPlan
	editor *Editor
	ws     *workspace.Workspace
	// guarded says that a model wrote the change, so that what it does to the tests is examined.
	guarded bool
	// paths are those that the user gave, and files those of them that are no folder.
	paths, files []string
}

func (c *checker) detected() bool { return len(c.editor.Check.Args) == 0 }

// prepare finds the check and runs it on the files as they are.
func (c *checker) prepare(ctx context.Context) (err error) {
	if c.detected() && !c.editor.DetectCheck {
		return nil
	}
	c.checkPlan, err = runs.Do(ctx, runs.Call{Name: "baseline", Input: c.editor.Check.Args, Effect: runs.Idempotent}, c.plan)
	if !c.detected() {
		c.Suite = new(project.Given(c.editor.Check)) // The journal holds neither its environment nor its secrets.
	}
	return err
}

func (c *checker) plan(ctx context.Context) (plan checkPlan, err error) {
	suite := project.Given(c.editor.Check)
	if c.detected() {
		var found bool
		if suite, found, err = project.Detect(ctx, c.ws, c.paths...); err != nil || !found {
			return checkPlan{Missing: "no manifest says how to run this project's tests"}, err
		}
		if _, err := c.ws.Containment(ctx); errors.Is(err, shell.ErrNoSandbox) {
			runs.Warnf(ctx, "there is no sandbox here, so the change will not be checked; --no-sandbox runs `%s` with all your rights", suite)
			return checkPlan{Missing: fmt.Sprintf("there is no sandbox in which to run `%s`", suite)}, nil
		}
		plan.Suite = &suite
		runs.Progressf(ctx, "the check is `%s`, from %s", suite, suite.From)
	}
	runs.Progressf(ctx, "running the check on the files as they are")
	if plan.State, err = c.state(ctx); err != nil {
		return plan, err
	}
	if plan.Before, err = c.runBaseline(ctx, c.ws, suite); err != nil {
		return plan, err
	}
	switch {
	case plan.Before.End == project.NotStarted && c.detected():
		problem := fmt.Sprintf("`%s` cannot start: %s", suite, clip.Line(plan.Before.Output, 300))
		runs.Warnf(ctx, "the change will not be checked, since %s", problem)
		return checkPlan{Missing: problem}, nil
	case plan.Before.End == project.NotStarted:
		return plan, fmt.Errorf("%w: `%s` ended with exit code %d:\n%s", ErrCheckCannotStart, suite, plan.Before.ExitCode, plan.Before.Output)
	case plan.Before.End == project.TimedOut && c.detected():
		runs.Warnf(ctx, "`%s` takes more than %v, so only the tests nearest the change will run", suite, c.editor.checkTimeout())
		plan.TooSlow, plan.Before = true, nil
		near, found, err := suite.Near(ctx, c.ws, c.paths...)
		if err == nil && found {
			plan.Before, err = c.runBaseline(ctx, c.ws, near)
		}
		return plan, err
	}
	return plan, nil
}

// state is of use only to a resume, so outside a run it reads nothing.
func (c *checker) state(ctx context.Context, paths ...string) (workspace.State, error) {
	if runs.ID(ctx) == "" {
		return nil, nil
	}
	return c.ws.State(ctx, slices.Concat(paths, c.editor.Include, []string{workspace.Tree})...)
}

func (c *checker) runBaseline(ctx context.Context, base *workspace.Workspace, suite project.Suite) (*baseline, error) {
	report, err := c.run(ctx, base, workspace.Diff{}, suite)
	return &baseline{runs.Redact(ctx, suite.String()), report}, err
}

// run runs a suite in a new copy of base that has the diff. So nothing that a model left in its own copy,
// such as an ignored file, has a say in the verdict.
func (c *checker) run(ctx context.Context, base *workspace.Workspace, diff workspace.Diff, suite project.Suite) (project.Report, error) {
	scratch, err := c.copyWith(ctx, base, diff)
	if err != nil {
		return project.Report{}, err
	}
	defer scratch.Close()
	if _, err := scratch.ApplyDiff(ctx, diff); err != nil {
		return project.Report{}, err
	}
	return suite.Run(ctx, scratch, project.RunOptions{Timeout: c.editor.checkTimeout(), MaxOutput: cmp.Or(c.editor.Check.MaxOutput, defaultCheckOutput)})
}

func (c *checker) copyWith(ctx context.Context, base *workspace.Workspace, diff workspace.Diff) (*workspace.Workspace, error) {
	return base.Scratch(ctx, workspace.ScratchOptions{Include: slices.Concat(c.editor.Include, c.files, diff.Paths()), Transient: true})
}

// briefing tells the model what its change will be checked with, and how that ends now.
func (c *checker) briefing() string {
	if c.Suite == nil {
		return ""
	}
	rule := "It must exit with 0."
	if c.detected() {
		rule = "No test may fail that does not fail now."
	}
	text := fmt.Sprintf("Your change will be checked with: %s\n%s", c.Suite, rule)
	if c.TooSlow {
		text += " The whole suite is slow, so only the tests nearest the change are run; do not run all of it yourself."
	}
	switch b := c.Before; {
	case b == nil:
	case b.End == project.TimedOut:
		text += fmt.Sprintf("\nWithout any change, `%s` does not end within %v.", b.Command, c.editor.checkTimeout())
	case b.ExitCode == 0:
		text += "\nWithout any change, it exits with 0" + passCount(b.Tests) + "."
	default:
		text += fmt.Sprintf("\nWithout any change, it exits with %d%s:\n%s", b.ExitCode, passCount(b.Tests), failuresOf(withStatus(b.Tests, project.Failed), b.Output))
	}
	return "<check>\n" + strings.TrimSpace(text) + "\n</check>"
}

func passCount(tests []project.Test) string {
	if len(tests) == 0 {
		return ""
	}
	return " and passes " + phrase.Count(len(withStatus(tests, project.Passed)), "test")
}

// failuresOf shows the output of the first few tests that failed or, if none is known, that of the command.
func failuresOf(failed []project.Test, output string) string {
	const mostShown = 5
	if len(failed) == 0 {
		return output
	}
	var text strings.Builder
	shown := failed[:min(len(failed), mostShown)]
	for _, test := range shown {
		how, room := "FAILED", min(defaultCheckOutput/len(shown), 2<<10)
		if test.Broken {
			how = "DID NOT RUN"
		}
		// A traceback has its cause at the end.
		fmt.Fprintf(&text, "%s %s\n%s\n", how, test.ID, clip.Middle(strings.TrimSpace(test.Output), room/3, room-room/3, ""))
	}
	if rest := failed[len(shown):]; len(rest) > 0 {
		fmt.Fprintf(&text, "These fail too: %s\n", phrase.List(idsOf(rest)))
	}
	if !slices.ContainsFunc(shown, func(test project.Test) bool { return test.Output != "" }) {
		text.WriteString(output)
	}
	return text.String()
}
