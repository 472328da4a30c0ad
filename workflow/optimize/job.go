package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

// DefaultTop is how many opportunities a job tries.
const DefaultTop = 3

// maxTries is the first try at an opportunity, and one more with the reason for its rejection.
const maxTries = 2

// Job declares the whole workflow. It needs only Agents.Provider. One value serves any number of runs, but
// jobs that share a machine disturb each other's timings.
type Job struct {
	Agents Agents
	Options
}

// Options are the settings of a [Job]. They survive JSON.
type Options struct {
	Verifier verify.Verifier `json:"verifier,omitzero"`
	// Files, if there are any, are the only ones that may change.
	Files []string `json:"files,omitempty"`
	// Top is how many opportunities are tried. It defaults to [DefaultTop].
	Top int `json:"top,omitempty"`
	// WriteBenchmark lets the model write a benchmark if there is none.
	WriteBenchmark bool `json:"write_benchmark,omitempty"`
	// Unmeasured asks, if there is no benchmark, for a patch that has only passed the tests.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// Apply makes the final patch in the workspace. Nothing else changes it.
	Apply bool `json:"apply,omitempty"`
}

// A jobRun is a Job at work on origin, a copy that keeps the repository as the run found it.
type jobRun struct {
	Job
	user, origin, guarded *workspace.Workspace
}

// Run does the job on ws as it is now, uncommitted changes included. In a run it saves optimized.patch,
// report.md, report.json and each patch that was tried in results/.
//
// A model that falls short is noted in the report, and is no error. Tests that fail before any change give
// verify.ErrBaseline, and a machine with no sandbox shell.ErrNoSandbox, before the model is called. If only
// applying the patch fails, the report comes with the error.
func (j Job) Run(ctx context.Context, ws *workspace.Workspace) (report *Report, err error) {
	switch err := errors.Join(j.Agents.Check(), j.Verifier.Check()); {
	case err != nil:
		return nil, err
	case j.Top < 0:
		return nil, fmt.Errorf("%w: the number of opportunities to try is negative", runs.ErrInvalid)
	case j.Apply && ws.Cloned():
		return nil, fmt.Errorf("%w: a patch cannot be applied to a clone, which is removed at the end", runs.ErrInvalid)
	}
	if !runs.Replaying(ctx) {
		if _, err := ws.Containment(ctx); err != nil {
			return nil, err
		}
	}
	if ctx, err = ws.Join(runs.WithSecrets(ctx, j.Agents.Provider.Info().Secrets...)); err != nil {
		return nil, err
	}
	if j.Apply {
		if err := ws.Recover(ctx); err != nil {
			return nil, err
		}
	}
	r := &jobRun{Job: j, user: ws}
	if r.origin, err = ws.Scratch(ctx, workspace.ScratchOptions{Include: j.Verifier.Include}); err != nil {
		return nil, err
	}
	defer r.origin.Close()
	if r.guarded, err = j.Verifier.Guard(r.origin); err != nil {
		return nil, err
	}
	flow, err := workflow.Define("optimize", r.steps)
	if err != nil {
		return nil, err
	}
	if report, err = flow.Run(ctx, j.Options); err != nil {
		return report, err
	}
	// A resume does not enter the last step if that has finished.
	if again, err := r.holdToTree(ctx, report); err != nil {
		return nil, err
	} else if again {
		return report, report.save(ctx)
	}
	return report, nil
}

// Mermaid returns the job's steps as a flowchart.
func (j Job) Mermaid() (string, error) {
	flow, err := workflow.Define("optimize", (&jobRun{Job: j}).steps)
	if err != nil {
		return "", err
	}
	return flow.Mermaid(), nil
}

// steps runs no agent beside a timing, since a local model would disturb it.
func (r *jobRun) steps(in workflow.Node[Options]) workflow.Node[*Report] {
	base := workflow.Then(in, "baseline", func(ctx context.Context, _ Options) (*verify.Baseline, error) {
		if _, err := runs.Do(ctx, runs.Call{Name: "files", Effect: runs.Idempotent}, func(context.Context) ([]string, error) { return changeable(r.guarded, r.Files) }); err != nil {
			return nil, err
		}
		return r.Verifier.Baseline(ctx, r.origin)
	})
	summary := r.Agents.summarySteps(base, r.guarded)
	stick := workflow.Then(workflow.After(base, summary), "benchmark", r.addBenchmark)
	found := workflow.Join2(summary, stick, "analyze", func(ctx context.Context, s Summary, y yardstick) (Analysis, error) {
		return r.Agents.Analyze(ctx, r.guarded, Brief{Summary: s, Baseline: y.Baseline, Files: r.Files})
	})
	tried := workflow.Join2(stick, found, "optimize", r.tryBest)
	confirmed := workflow.Join2(stick, tried, "confirm", r.confirm)
	return workflow.Join4(summary, stick, found, confirmed, "report", r.report)
}

// work is what the optimizer did. Diff has all the patches that were kept.
type work struct {
	Trials       []Trial        `json:"trials"`
	Diff         workspace.Diff `json:"diff,omitzero"`
	Confirmation *verify.Result `json:"confirmation,omitempty"`
}

// whyNotTry is empty if patches can be judged.
func (r *jobRun) whyNotTry(base *verify.Baseline) string {
	switch {
	case len(base.Tests) == 0:
		return "No patch was tried, because no test was found. Give a test command."
	case len(base.Benchmarks) == 0 && !r.Unmeasured:
		return "No patch was tried, because there is no benchmark. Give a benchmark command, have one written, or ask for an unmeasured patch."
	}
	return ""
}

// tryBest judges each patch on top of those that were kept, so that no gain is counted twice.
func (r *jobRun) tryBest(ctx context.Context, y yardstick, found Analysis) (w work, err error) {
	if w.Trials = []Trial{}; r.whyNotTry(y.Baseline) != "" {
		return w, nil
	}
	best, err := r.guarded.Scratch(ctx, workspace.ScratchOptions{Include: r.Verifier.Include})
	if err != nil {
		return w, err
	}
	defer best.Close()
	for i, o := range found.Opportunities[:min(len(found.Opportunities), cmp.Or(r.Top, DefaultTop))] {
		trial, err := runs.Do(ctx, runs.Call{Name: "opportunity", Input: o.Place, Effect: runs.Composite}, func(ctx context.Context) (Trial, error) {
			return r.try(ctx, best, y.Baseline, o, i+1)
		})
		if err != nil {
			return w, err
		}
		w.Trials = append(w.Trials, trial)
	}
	w.Diff, err = best.Diff(ctx)
	return w, err
}

func (r *jobRun) try(ctx context.Context, best *workspace.Workspace, base *verify.Baseline, o Opportunity, number int) (Trial, error) {
	trial, feedback := Trial{Opportunity: o}, ""
	for len(trial.Attempts) < maxTries && !trial.Kept {
		runs.Progressf(ctx, "opportunity %d, try %d: %s", number, len(trial.Attempts)+1, o.Place)
		diff, err := r.Agents.propose(ctx, best, o, feedback)
		attempt := Attempt{Patch: diff.Patch}
		switch {
		case errors.Is(err, workspace.ErrProtected):
			attempt.Result = &verify.Result{Verdict: verify.ProtectedPath, Reason: err.Error(), Benchmarks: []verify.Comparison{}}
		case agent.FellShort(ctx, err), errors.Is(err, runs.ErrInvalid): // A patch that was kept may have removed the file.
			attempt.Failure = noteFailure(ctx, "writing a patch", err)
		case err != nil:
			return trial, err
		case !diff.Empty() && slices.ContainsFunc(trial.Attempts, func(a Attempt) bool { return a.Patch == diff.Patch }):
			attempt.Failure = "the model gave the rejected patch again" // Timing it again would give chance a second go.
		default:
			if attempt.Result, err = r.Verifier.Judge(ctx, best, base, diff.Patch); err != nil {
				return trial, err
			}
			runs.Progressf(ctx, "%s: %s", attempt.Result.Verdict, attempt.Result.Reason)
		}
		if trial.Attempts = append(trial.Attempts, attempt); attempt.Patch != "" {
			if err := runs.WriteFile(ctx, fmt.Sprintf("results/try-%d-%d.patch", number, len(trial.Attempts)), []byte(attempt.Patch)); err != nil {
				return trial, err
			}
		}
		if trial.Kept, feedback = outcomeOf(attempt.Result) != NoPatch, attempt.feedback(); trial.Kept {
			if _, err := best.ApplyDiff(ctx, diff); err != nil {
				return trial, err
			}
		}
	}
	return trial, nil
}

func (a Attempt) feedback() string {
	if a.Result == nil {
		return a.Failure
	}
	return strings.TrimSpace(a.Result.Reason + "\n" + a.Result.Output + "\n" + a.Patch)
}

// confirm takes fresh timings even of a single patch: those that won it its place are biased in its favour.
func (r *jobRun) confirm(ctx context.Context, y yardstick, w work) (_ work, err error) {
	if !w.Diff.Empty() {
		w.Confirmation, err = r.Verifier.Judge(ctx, r.origin, y.Baseline, w.Diff.Patch)
	}
	return w, err
}

func (r *jobRun) report(ctx context.Context, summary Summary, y yardstick, found Analysis, w work) (*Report, error) {
	report := &Report{
		Version: reportVersion, Outcome: outcomeOf(w.Confirmation), Confirmation: w.Confirmation, Trials: w.Trials,
		Recommendations: found.Opportunities[len(w.Trials):], Failures: failuresOf(summary, y, found, w),
		Notes: y.Baseline.Notes, GeneratedBenchmark: y.Generated.Patch, Baseline: y.Baseline, Summary: summary,
	}
	if why := r.whyNotTry(y.Baseline); why != "" {
		report.Notes = slices.Concat([]string{why}, report.Notes)
	}
	switch report.Outcome {
	case Faster:
		report.Patch = w.Diff.Patch
	case Unmeasured:
		report.Patch = unmeasuredLabel + w.Diff.Patch
	}
	var err error
	if report.Applied, err = r.user.Applied(ctx, w.Diff); err != nil { // A resume may find it so.
		return nil, err
	}
	if _, err := r.holdToTree(ctx, report); errors.Is(err, workspace.ErrConflict) {
		return report, errors.Join(err, report.save(ctx)) // The user can still merge the patch by hand.
	} else if err != nil {
		return nil, err
	}
	var applyErr error
	if r.Apply && report.Patch != "" {
		if _, applyErr = r.user.ApplyDiff(ctx, w.Diff); applyErr != nil {
			applyErr = fmt.Errorf("apply the patch: %w", applyErr)
		}
		report.Applied = applyErr == nil
	}
	return report, errors.Join(applyErr, report.save(ctx))
}

func failuresOf(summary Summary, y yardstick, found Analysis, w work) []Failure {
	failures := []Failure{}
	add := func(phase string, reasons ...string) {
		for _, reason := range reasons {
			if reason != "" {
				failures = append(failures, Failure{Phase: phase, Reason: reason})
			}
		}
	}
	for _, side := range summary.sides() {
		add(strings.ToLower(side.name), side.failure)
	}
	add("benchmark", y.Failure)
	add("analyze", found.Failures...)
	for _, trial := range w.Trials {
		for _, attempt := range trial.Attempts {
			if attempt.Failure != "" {
				add("optimize", trial.Opportunity.String()+": "+attempt.Failure)
			}
		}
	}
	return failures
}
