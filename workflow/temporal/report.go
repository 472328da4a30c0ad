package temporal

import (
	"context"
	"errors"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// A Report is where the runs of a batch stand.
type Report[Out any] struct {
	ID string `json:"id"`
	// Active says that Temporal is at work on the batch. A run that has failed or been interrupted may
	// then be waiting for its next attempt.
	Active bool `json:"active"`
	// Ledger is the batch's shared budget, if it has one.
	Ledger string `json:"ledger,omitempty"`
	// Runs are in the order of the repositories.
	Runs []Result[Out] `json:"runs"`
	// Summary totals them, failures included.
	Summary metrics.Summary `json:"summary"`
}

// A Result is where one run of a batch stands.
type Result[Out any] struct {
	runs.State
	// Output is set if the run is done.
	Output Out          `json:"output,omitzero"`
	Pauses []runs.Pause `json:"pauses,omitempty"`
	// Failure is set if the run has failed, or if the batch has ended without it. It works with errors.Is.
	Failure *runs.Failure `json:"failure,omitempty"`
}

// AwaitBatch waits until every run of a batch has ended, and returns the report. A run's failure, or
// the batch's cancellation, is in the report and is no error.
func (j Job[In, Out]) AwaitBatch(ctx context.Context, id string) (*Report[Out], error) {
	if err := j.check(Options{ID: id}); err != nil {
		return nil, err
	}
	ended := j.Cluster.wait(ctx, id)
	report, err := j.Report(ctx, id)
	if err == nil && report.Active {
		err = ended
	}
	return report, err
}

// Report says where a batch stands now. It reads the journal of each run.
func (j Job[In, Out]) Report(ctx context.Context, id string) (*Report[Out], error) {
	if err := j.check(Options{ID: id}); err != nil {
		return nil, err
	}
	saved, err := j.manifest(ctx, id)
	if err != nil {
		return nil, err
	}
	report := &Report[Out]{ID: id, Ledger: saved.Ledger, Runs: make([]Result[Out], len(saved.Repositories))}
	if report.Active, err = j.Cluster.open(ctx, id); err != nil { // First, so that the runs of an ended batch are final.
		return nil, err
	}
	err = forEach(ctx, len(report.Runs), func(ctx context.Context, index int) error {
		result := &report.Runs[index]
		result.State = runs.State{ID: memberID(id, index), Name: j.Name, Repository: saved.Repositories[index]}
		err := j.fill(ctx, result, report.Active)
		if errors.Is(err, runs.ErrNotFound) || errors.Is(err, runs.ErrCorrupt) || errors.Is(err, runs.ErrDiverged) {
			result.Status, result.Error, result.Failure, err = runs.Failed, err.Error(), runs.FailureOf(ctx, err), nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, result := range report.Runs {
		report.Summary = report.Summary.Add(result.Summary)
	}
	return report, nil
}

func (j Job[In, Out]) fill(ctx context.Context, result *Result[Out], active bool) error {
	run, err := j.load(ctx, result.ID, j.Name)
	if err != nil {
		return err
	}
	result.State, result.Pauses, result.Failure = run.State, run.Pauses, journaledFailure(run)
	if run.Status == runs.Done {
		result.Output, err = decode[Out](run.Output)
		return err
	}
	if active || result.Failure != nil {
		return nil
	}
	if open, err := j.Cluster.open(ctx, run.ID); err != nil || open { // It has been started by itself.
		return err
	}
	result.Failure = runs.FailureOf(ctx, explain(run, j.Cluster.wait(ctx, run.ID)))
	result.Error = result.Failure.Message
	return ctx.Err()
}
