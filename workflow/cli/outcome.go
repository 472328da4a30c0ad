package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
)

// The exit codes.
const (
	ExitDone        = 0
	ExitFailed      = 1
	ExitUsage       = 2 // wrong usage or configuration
	ExitFound       = 3 // done, with the outcome failed or needs_input
	ExitLimit       = 4 // stopped at a limit: budget, turns, no progress
	ExitPaused      = 5 // waiting for a person
	ExitInterrupted = 130
)

// ErrLimit gives [ExitLimit]. Wrap it in the error for a limit of a flow's own.
var ErrLimit = runs.NewError("limit", "a limit was reached")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef is fmt.Errorf for an error that gives [ExitUsage].
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// classify gives the exit code of an error, and its status in JSON.
func classify(ctx context.Context, err error) (code int, status string) {
	isAny := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	_, usage := errors.AsType[usageError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ExitInterrupted, "interrupted"
	case isAny(runs.ErrPaused):
		return ExitPaused, "paused"
	case isAny(runs.ErrBudget, agent.ErrTurnLimit, agent.ErrStuck, agent.ErrCutOff, workflow.ErrRepeatLimit, workflow.ErrTimeout, ErrLimit):
		return ExitLimit, "limit"
	case usage || isAny(tenon.ErrConfig, runs.ErrInvalid, runs.ErrNoPrice, runs.ErrRepeat):
		return ExitUsage, "usage"
	case isAny(runs.ErrDiverged):
		return ExitFailed, "diverged"
	}
	return ExitFailed, "failed"
}

// failsAgain reports an error that follows from journaled replies, which a resume gets again.
func failsAgain(err error) bool {
	return slices.ContainsFunc([]error{agent.ErrInvalidOutput, agent.ErrRefused, agent.ErrStuck, agent.ErrCutOff},
		func(kind error) bool { return errors.Is(err, kind) })
}

// failure is what --json prints when there is an error.
type failure struct {
	Status   string            `json:"status"`
	Outcome  runs.Outcome      `json:"outcome,omitempty"`
	ExitCode int               `json:"exit_code"`
	Error    string            `json:"error"`
	Code     string            `json:"code,omitempty"`
	RunID    string            `json:"run_id,omitempty"`
	Usage    metrics.Usage     `json:"usage"`
	CostUSD  *metrics.USD      `json:"cost_usd"`
	Partial  any               `json:"partial,omitempty"`
	Pauses   []runs.Pause      `json:"pauses,omitempty"`
	Repeats  []runs.SideEffect `json:"repeats,omitempty"`
	Resume   string            `json:"resume,omitempty"`
}

// rerunAdvice finds the step that a divergence names as the one to rerun from.
var rerunAdvice = regexp.MustCompile(`start a new run, or rerun from ([^\s,]+)(?:$|, which needs)`)

// adviseOnDeploy gives the commands that go on after a divergence or a refused rerun.
func (s *session) adviseOnDeploy(f failure) {
	for _, call := range f.Repeats {
		s.view.note(fmt.Sprintf("  %s %.200s", call.Position, call.Input))
		if call.Unknown {
			s.view.note("    It was cut short, so check whether it took effect.")
		}
	}
	switch {
	case s.saved == nil:
	case len(f.Repeats) > 0 && s.flags.rerunFrom != "":
		s.view.note("Nothing was rerun. To make those calls again: " + s.resumeCommand("--rerun-from", s.flags.rerunFrom, "--repeat-side-effects"))
	case f.Status == "diverged" && s.run.ID != "":
		s.view.note("The run keeps its results and answers. Once that change is undone: " + s.resumeCommand())
		if s.flags.strictResume {
			s.view.note("If only a system prompt, the tools or the model changed: " + s.resumeWithout([]string{"strict-resume"}))
		}
		if step := rerunAdvice.FindStringSubmatch(f.Error); step != nil {
			s.view.note("To keep the change, and pay and be asked again from that step: " + s.resumeCommand("--rerun-from", step[1]))
		}
	}
}

// report prints how the call ended, and returns the exit code.
func (s *session) report(ctx context.Context, err error) int {
	code := ExitDone
	if err == nil && s.result != nil {
		if err = s.print(s.result); s.result.outcome.NeedsAttention() {
			code = ExitFound
		}
		s.result = nil
	}
	if err != nil {
		code = s.reportFailure(ctx, err)
	}
	if s.run.Summary.ModelCalls > 0 || s.run.Summary.ToolCalls > 0 {
		s.view.note(s.run.Summary.String())
	}
	return code
}

func (s *session) print(r *result) error {
	if !s.env.JSON {
		rest := s.env.unprinted(r.text)
		return s.env.write(rest, r.markdown-(len(r.text)-len(rest)))
	}
	data, err := r.document()
	if err == nil {
		_, err = s.proc.Stdout.Write(data)
	}
	return err
}

func (s *session) reportFailure(ctx context.Context, err error) int {
	f := failure{Error: s.withoutCredentials(err.Error()), RunID: s.run.ID, Usage: s.run.Summary.Usage, CostUSD: s.run.costUSD()}
	f.ExitCode, f.Status = classify(ctx, err)
	var coded interface{ Code() string }
	if errors.As(err, &coded) {
		f.Code = coded.Code()
	}
	advice := "To resume"
	_, badInput := errors.AsType[usageError](err) // A resume would have the same input.
	if s.run.ID != "" && !badInput && !errors.Is(err, runs.ErrDiverged) {
		f.Resume = s.resumeCommand()
		if raised := s.budgetFlags(err); errors.Is(err, runs.ErrBudget) && raised != nil {
			advice, f.Resume = "To go on with a higher limit", s.resumeCommand(raised...)
		} else if step := s.view.deadStep(); failsAgain(err) && step != "" {
			advice, f.Resume = "To ask the model afresh", s.resumeCommand("--rerun-from", step)
		}
	}
	if refused, ok := errors.AsType[*runs.RepeatError](err); ok {
		f.Repeats = refused.Calls
	}
	if f.ExitCode == ExitPaused {
		f.Pauses = s.pauses
	}

	if s.run.ID != "" {
		f.Outcome = runs.OutcomeNotChecked
	}
	shown := &result{}
	if s.result != nil {
		f.Outcome = cmp.Or(s.result.outcome, f.Outcome)
		f.Partial = s.result.json
		if _, err := encodeJSON(f.Partial); err != nil {
			f.Partial = nil
		}
		if *shown = *s.result; s.env.unprinted(shown.text) != "" && !s.env.JSON {
			s.view.note("The result so far:")
		}
	}
	shown.json, shown.outcome = f, ""
	_ = s.print(shown) // The first failure is the one to tell.

	switch f.ExitCode {
	case ExitInterrupted:
		if s.proc.Interactive {
			s.view.note("\n") // The terminal has echoed ^C.
		}
		s.view.note("Interrupted.")
	case ExitPaused:
		if s.run.ID == "" { // The pause is of a run that the flow made itself, so only the flow knows how to go on.
			s.view.note("Waiting for an answer.")
			break
		}
		s.view.note("Waiting for an answer:\n" + s.describePauses())
	case ExitLimit:
		s.view.note("Stopped at a limit: " + f.Error)
	default:
		s.view.note("Error: " + f.Error)
	}
	s.adviseOnDeploy(f)
	if panicked, ok := errors.AsType[*runs.PanicError](err); ok {
		s.view.note(panicked.Stack())
	}
	if _, usage := errors.AsType[usageError](err); usage && s.saved == nil && s.run.ID == "" {
		s.view.note("See " + shellLine(append(s.flowCommand(), "--help")))
	}
	if f.Resume != "" {
		s.view.note(advice + ": " + f.Resume)
		if errors.Is(err, runs.ErrDenied) {
			s.view.note("The denial stands. To be asked again, add --rerun-from and the step that asked.")
		}
		if workspace.RedactURL(s.source) != s.source {
			s.view.note("The credentials in the repository's URL were not saved. Give them again with --repo.")
		}
	}
	return f.ExitCode
}
