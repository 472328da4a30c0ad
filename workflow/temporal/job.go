package temporal

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A Job is one kind of run, as clients and workers both declare it. In and Out must survive JSON.
type Job[In, Out any] struct {
	Cluster *Cluster
	// Name is that of its runs. Its workflow type in Temporal is "tenon.<Name>".
	Name string
}

func (j Job[In, Out]) runType() string   { return "tenon." + j.Name }
func (j Job[In, Out]) batchType() string { return "tenon-batch." + j.Name }

// Options describe one run.
type Options struct {
	// ID is as for runs.Options, and is made up if empty.
	ID string
	// Repository is what the run works on, and what [Job.RegisterOnClone] clones. It is stored, so it may
	// hold no credentials: give those to the workers' git.
	Repository string
	// Limit is the run's own budget, over all its attempts. If it is zero, a run keeps the one that it has.
	Limit runs.Amount
	// Ledger names a budget of [Cluster.Ledgers] that is charged too.
	Ledger string
}

// Start schedules a run, and returns its id without waiting. The tenant of ctx goes with it.
//
// An id that is started twice is one run. If it is scheduled, nothing changes; if it failed or was
// cancelled, it is resumed; if it is done, it keeps its result. Another input or repository for it is
// runs.ErrDiverged.
func (j Job[In, Out]) Start(ctx context.Context, opts Options, in In) (id string, err error) {
	opts.ID = cmp.Or(opts.ID, runs.NewID(j.Name))
	if err := j.check(opts); err != nil {
		return "", err
	}
	if err := j.create(ctx, opts, in); err != nil {
		return "", err
	}
	return opts.ID, j.Cluster.start(ctx, opts.ID, j.runType(), j.order(ctx, opts))
}

func (j Job[In, Out]) check(opts Options) error {
	switch redacted := workspace.RedactURL(opts.Repository); {
	case j.Name == "":
		return fmt.Errorf("%w: a Job needs a Name", runs.ErrInvalid)
	case redacted != opts.Repository:
		return fmt.Errorf("%w: the URL of %s has credentials or a query, which would be stored; give them to the workers' git", runs.ErrInvalid, redacted)
	case !(opts.Limit.USD >= 0 && opts.Limit.USD <= math.MaxFloat64) || opts.Limit.Tokens < 0:
		return fmt.Errorf("%w: a limit of %v and %d tokens", runs.ErrInvalid, opts.Limit.USD, opts.Limit.Tokens)
	}
	return cmp.Or(j.Cluster.check(), runs.CheckID(opts.ID))
}

func (j Job[In, Out]) create(ctx context.Context, opts Options, in In) error {
	return runs.Create(ctx, j.Cluster.Runs, runs.Options{
		Name: j.Name, ID: opts.ID, Repository: opts.Repository, Budget: runs.Budget{USD: opts.Limit.USD, Tokens: opts.Limit.Tokens},
	}, in)
}

func (j Job[In, Out]) order(ctx context.Context, opts Options) order {
	return order{ID: opts.ID, Limit: opts.Limit, Ledger: opts.Ledger, Tenant: metrics.TenantFrom(ctx), Policy: j.Cluster.policy()}
}

// Await waits for a run to end, through its retries and pauses, and returns its result from the journal.
// The error of one that failed matches under errors.Is what it matched on the worker, such as
// runs.ErrBudget; that of a cancelled one matches context.Canceled. Ending ctx leaves the run at work.
func (j Job[In, Out]) Await(ctx context.Context, id string) (out Out, err error) {
	if err := j.check(Options{ID: id}); err != nil {
		return out, err
	}
	ended := j.Cluster.wait(ctx, id)
	if ctx.Err() != nil {
		return out, ctx.Err()
	}
	run, err := j.load(ctx, id, j.Name)
	switch {
	case err != nil:
		return out, err
	case run.Status == runs.Done:
		return decode[Out](run.Output)
	}
	return out, fmt.Errorf("run %s: %w", id, explain(run, ended))
}

func (j Job[In, Out]) load(ctx context.Context, id, name string) (*runs.Run, error) {
	run, err := j.Cluster.Runs.Load(ctx, id)
	if err == nil && run.Name != name {
		return nil, fmt.Errorf("%w: %s is a run of %q, not of %q", runs.ErrInvalid, id, run.Name, name)
	}
	return run, err
}

func decode[T any](data []byte) (value T, err error) {
	if err := plainjson.Decode(data, &value); err != nil {
		return value, fmt.Errorf("%w: the saved value does not fit its type: %w", runs.ErrDiverged, err)
	}
	return value, nil
}
