package temporal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxOwnerWait is how long an attempt waits for the lease of the last owner to run out.
	maxOwnerWait = 5 * time.Minute
	ownerPoll    = 500 * time.Millisecond
)

// Register has a worker serve the job with run, which is often a workflow's Run method. Call it before
// the worker starts, once for each job. Every worker on a queue must have all its jobs.
func (j Job[In, Out]) Register(w worker.Registry, run func(context.Context, In) (Out, error)) {
	w.RegisterWorkflowWithOptions(scheduleRun, workflow.RegisterOptions{Name: j.runType()})
	w.RegisterWorkflowWithOptions(scheduleBatch, workflow.RegisterOptions{Name: j.batchType()})
	w.RegisterActivityWithOptions(func(ctx context.Context, o order) (outcome, error) { return j.attempt(ctx, o, run) },
		activity.RegisterOptions{Name: j.runType()})
}

type repositoryKey struct{}

// Repository returns [Options.Repository] of the run that a worker has under ctx, or its repository in a batch.
func Repository(ctx context.Context) string {
	repository, _ := ctx.Value(repositoryKey{}).(string)
	return repository
}

// RegisterOnClone is [Job.Register] for work on a clone of the run's [Repository]. A resume, on any worker,
// gets the commit that the run began with and every journaled edit. The clone is removed when the attempt
// ends, so return a patch. options may be nil.
func (j Job[In, Out]) RegisterOnClone(w worker.Registry, options func(In) workspace.Options, run func(context.Context, *workspace.Workspace, In) (Out, error)) {
	j.Register(w, func(ctx context.Context, in In) (out Out, err error) {
		var opts workspace.Options
		if options != nil {
			opts = options(in)
		}
		ws, err := workspace.Clone(ctx, Repository(ctx), opts)
		if err != nil {
			return out, err
		}
		defer func() {
			if err := ws.Close(); err != nil {
				runs.Warnf(ctx, "%v", err)
			}
		}()
		if ctx, err = ws.Join(ctx); err != nil {
			return out, err
		}
		return run(ctx, ws, in)
	})
}

// attempt is the activity. It takes a run as far as it can go.
func (j Job[In, Out]) attempt(activityCtx context.Context, o order, run func(context.Context, In) (Out, error)) (outcome, error) {
	if err := j.check(Options{ID: o.ID}); err != nil {
		return "", err
	}
	// A task that reached a frozen worker may long since have been given to another, or cancelled.
	if activity.RecordHeartbeat(activityCtx); activityCtx.Err() != nil {
		return "", context.Cause(activityCtx)
	}
	ctx, stop := supervise(metrics.WithTenant(activityCtx, o.Tenant), j.Cluster.drain())
	defer stop()
	entered := false
	result, err := j.resume(ctx, o, func(ctx context.Context, in In) (Out, error) {
		entered = true
		return run(ctx, in)
	})
	switch {
	case err == nil:
		return result, nil
	case errors.Is(context.Cause(ctx), errHandOver):
		// A result would complete the activity that an operator has paused, and the next would start at once.
		if cause := context.Cause(activityCtx); errors.Is(cause, activity.ErrActivityPaused) {
			return "", cause
		}
		return handedOver, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	return "", j.Cluster.conceal(ctx, err, entered)
}

func (j Job[In, Out]) resume(ctx context.Context, o order, run func(context.Context, In) (Out, error)) (outcome, error) {
	c := j.Cluster
	opts := runs.Options{Name: j.Name, ID: o.ID, Budget: runs.Budget{USD: o.Limit.USD, Tokens: o.Limit.Tokens}}
	if o.Ledger != "" {
		if c.Ledgers == nil {
			return "", fmt.Errorf("%w: the run has the ledger %q, and the worker has no Cluster.Ledgers", runs.ErrInvalid, o.Ledger)
		}
		opts.Budget.Parent = c.Ledgers.Ledger(o.Ledger)
	}
	if err := c.awaitOwner(ctx, o.ID); err != nil {
		return "", err
	}
	saved, err := j.load(ctx, o.ID, j.Name)
	if err != nil {
		return "", err
	}
	if saved.Status == runs.Paused && len(saved.Pauses) > 0 && !slices.ContainsFunc(saved.Pauses, func(p runs.Pause) bool { return p.Answer != nil }) {
		return unanswered, nil
	}
	_, err = runs.Resume(context.WithValue(ctx, repositoryKey{}, saved.Repository), c.Runs, opts, run)
	if errors.Is(err, runs.ErrPaused) && !errors.Is(err, runs.ErrStore) {
		return paused, nil
	}
	return done, err
}

// awaitOwner spends no attempts on a worker that died and whose lease has yet to run out.
func (c *Cluster) awaitOwner(ctx context.Context, id string) error {
	for deadline := time.Now().Add(maxOwnerWait); time.Now().Before(deadline); {
		if owned, err := c.Runs.Store.Owned(ctx, id); err != nil || !owned {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(ownerPoll):
		}
	}
	return fmt.Errorf("run %s: %w", id, runs.ErrBusy)
}
