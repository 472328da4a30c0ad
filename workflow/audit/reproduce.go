package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// failureMark tells the assertion that stands for the flaw from a test that is merely broken.
	failureMark   = "FLAW_SHOWN"
	testTimeout   = 10 * time.Minute
	maxTestOutput = 1 << 20
	keptOutput    = 4 << 10
)

type testCommand struct {
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
}

func testCommands(req Request, env analysis.Environment) (commands []testCommand, err error) {
	if len(req.TestCommand) > 0 {
		return []testCommand{{".", req.TestCommand}}, nil
	}
	for _, command := range env.Commands {
		if command.Purpose == analysis.Test {
			commands = append(commands, testCommand{command.Dir, strings.Fields(command.Line)})
		}
	}
	if commands == nil {
		return nil, fmt.Errorf("%w: no manifest tells how to run the tests, so give a test command", ErrInvalid)
	}
	return commands, nil
}

// commandFor returns the index of the command nearest above a file, or else of the first.
func commandFor(commands []testCommand, file string) int {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if at := slices.IndexFunc(commands, func(c testCommand) bool { return c.Dir == dir }); at >= 0 {
			return at
		}
	}
	return 0
}

type regressionTest struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func testsWanted(_ context.Context, p progress) (bool, error) {
	return p.Request.Reproduce && len(p.Report.Findings) > 0, nil
}

// trial is a finding to reproduce, with how its tests are run and how they ended without a new one.
type trial struct {
	Finding Finding      `json:"finding"`
	Command testCommand  `json:"command"`
	Before  Reproduction `json:"before"`
}

// runSuites runs, once, each test command that a finding needs.
func (f *Flow) runSuites(ctx context.Context, p progress) (trials []trial, err error) {
	commands, untouched := p.Survey.Tests, map[int]Reproduction{}
	for _, finding := range p.Report.Findings {
		at := commandFor(commands, finding.Location.File)
		if _, done := untouched[at]; !done {
			if untouched[at], err = observe(ctx, "suite", func(ctx context.Context) (Reproduction, error) {
				return runTests(ctx, f.ws, commands[at], regressionTest{})
			}); err != nil {
				return nil, err
			}
		}
		trials = append(trials, trial{finding, commands[at], untouched[at]})
	}
	return trials, nil
}

// reproduce returns the trial's finding with its Reproduction.
func (f *Flow) reproduce(ctx context.Context, p progress, t trial) (_ Finding, err error) {
	result := t.Before
	if result.Outcome == NotReproduced {
		result, err = f.writeTest(ctx, p, t.Finding, t.Command)
	} else {
		result.Outcome, result.Reason = Inconclusive, "the tests do not pass as they are: "+result.Reason
	}
	t.Finding.Reproduction = &result
	return t.Finding, err
}

// withReproductions gives each finding the result of its test, if tests were asked for.
func (p progress) withReproductions(tested []Finding) progress {
	if !p.Request.Reproduce {
		return p
	}
	results := map[spot]*Reproduction{}
	for _, finding := range tested {
		results[spot{finding.Category, finding.Location}] = finding.Reproduction
	}
	p.Report.Findings = slices.Clone(p.Report.Findings)
	for i, finding := range p.Report.Findings {
		p.Report.Findings[i].Reproduction = cmp.Or(results[spot{finding.Category, finding.Location}], &Reproduction{Outcome: Inconclusive, Reason: notReached})
	}
	return p
}

func (f *Flow) writeTest(ctx context.Context, p progress, finding Finding, command testCommand) (Reproduction, error) {
	source, err := f.surroundings(ctx, &p, finding.Location)
	if err != nil || source == "" {
		return Reproduction{Outcome: Inconclusive, Reason: "its file changed during the audit"}, err
	}
	material := fmt.Sprintf("%s\n<finding at=%q>\n%s\n%s\n%s\n</finding>\n\nThe tests are run in %q with: %s", source,
		finding.Location, finding.Title, finding.Description, finding.Scenario, command.Dir, strings.Join(command.Args, " "))
	var last Reproduction
	try := func(ctx context.Context, test regressionTest) (Reproduction, error) {
		if last.Outcome != "" && last.File == test.Path && last.Test == test.Content {
			return last, nil
		}
		var err error
		if last, err = runTests(ctx, f.ws, command, test); err == nil && last.Outcome == Reproduced && p.Survey.Change != nil {
			last, err = f.tryAtBase(ctx, last, command, test)
		}
		return last, err
	}
	c := conversation{prompt: "reproduce", limit: f.auditor.Limits.Reproduce, material: material}
	test, _, err := converse(ctx, f, p, c, func(ctx context.Context, test regressionTest) error {
		result, err := try(ctx, test)
		if err == nil && result.Outcome == Inconclusive {
			return errors.New(result.Reason + "\n" + result.Output)
		}
		return err
	})
	switch {
	case agent.FellShort(ctx, err) && test.Path == "":
		return Reproduction{Outcome: Inconclusive, Reason: err.Error()}, nil
	case err != nil && !agent.FellShort(ctx, err):
		return Reproduction{}, err
	}
	// A resume replays the validator's verdict without calling it, so the test may have to run again.
	return observe(ctx, "outcome", func(ctx context.Context) (Reproduction, error) { return try(ctx, test) })
}

// unknownName is how compilers and interpreters say that a test uses what the code does not have.
var unknownName = regexp.MustCompile(`\[(build|setup) failed\]|could not compile|cannot find symbol|Unresolved reference|error (TS|CS)\d|Compiler run failed|` +
	`(Import|ModuleNotFound|Name|NoMethod|Reference)Error|AttributeError: (module|type object|'\w+' object has no attribute)|unexpected keyword argument|` +
	`is not a (function|constructor)|Cannot find module|does not provide an export`)

// tryAtBase keeps a reproduction only if the change is what makes its test fail.
func (f *Flow) tryAtBase(ctx context.Context, r Reproduction, command testCommand, test regressionTest) (Reproduction, error) {
	old, err := runTests(ctx, f.change.before, command, test)
	switch {
	case old.Outcome == NotReproduced:
		r.AtBase = "passes"
	case old.Outcome == Inconclusive && unknownName.MatchString(old.Output):
		r.AtBase = "cannot run"
	default:
		r.Outcome, r.Output = Inconclusive, old.Output
		r.Reason = "the test fails before the change too, so it does not show what the change breaks"
	}
	return r, err
}

// runTests runs the command in a copy of the workspace, with the test added unless that is zero.
func runTests(ctx context.Context, ws *workspace.Workspace, command testCommand, test regressionTest) (Reproduction, error) {
	r := Reproduction{Outcome: Inconclusive, Command: strings.Join(command.Args, " "), File: test.Path, Test: test.Content}
	adding := test != regressionTest{}
	switch {
	case adding && !testfile.Marked(path.Clean(test.Path)):
		r.Reason = "the path is not that of a test; use a folder such as test/, or a name such as x_test.go"
		return r, nil
	case strings.Contains(test.Path+test.Content, failureMark):
		r.Reason = "the test holds " + failureMark + " in one piece; join it at run time"
		return r, nil
	}
	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Transient: true})
	if err != nil {
		return Reproduction{}, err
	}
	defer scratch.Close()
	if adding {
		_, err = scratch.Apply(ctx, workspace.Operation{Type: workspace.OpCreate, File: test.Path, Content: test.Content})
	}
	var ran project.Report
	if err == nil {
		suite := project.Given(shell.Command{Args: command.Args, Dir: command.Dir})
		ran, err = suite.Run(ctx, scratch, project.RunOptions{Timeout: testTimeout, MaxOutput: maxTestOutput})
	}
	r.Output = clip.Ends(ran.Output, keptOutput)
	switch {
	case agent.IsFatal(ctx, err), errors.Is(err, shell.ErrNoSandbox):
		return Reproduction{}, err
	case err != nil:
		r.Reason = err.Error()
	case ran.End == project.TimedOut:
		r.Reason = fmt.Sprintf("they timed out after %v", testTimeout)
	case ran.End == project.NotStarted:
		r.Reason = "they could not start" + failureOf(ran)
	case ran.ExitCode == 0:
		r.Outcome = NotReproduced
	case adding && strings.Contains(ran.Output, failureMark):
		r.Outcome = Reproduced
	case adding:
		r.Reason = fmt.Sprintf("the tests exited with %d, but not at the assertion for the flaw", ran.ExitCode)
	default:
		r.Reason = fmt.Sprintf("they exited with %d%s", ran.ExitCode, failureOf(ran))
	}
	return r, nil
}

var complaint = regexp.MustCompile(`(?i)error|fatal|fail|not found|no such|denied|cannot|can't|could not|missing`)

// failureOf says, after a colon, why a suite did not pass: the first failed test, or else the lines that complain.
func failureOf(ran project.Report) string {
	lines := slices.DeleteFunc(strings.Split(ran.Output, "\n"), blank)
	if len(lines) == 0 {
		return ", and printed nothing"
	}
	var causes, advice []string
	if last := len(lines) - 1; last > 0 && strings.HasPrefix(lines[last], "[The sandbox") { // It names the flag that helps.
		lines, advice = lines[:last], lines[last:]
	}
	complaints := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !complaint.MatchString(line) })
	switch at := slices.IndexFunc(ran.Tests, func(test project.Test) bool { return test.Status == project.Failed }); {
	case at >= 0:
		causes = []string{ran.Tests[at].ID + " failed", ran.Tests[at].Output}
	case len(complaints) > 0: // Some programs begin with the cause, and others end with it.
		causes = slices.Compact([]string{complaints[0], complaints[len(complaints)-1]})
	default:
		causes = []string{lines[len(lines)-1]}
	}
	causes = append(causes, advice...)
	for i, cause := range causes {
		causes[i] = clip.Line(cause, 300)
	}
	return ": " + strings.Join(slices.DeleteFunc(causes, blank), "; ")
}
