package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/runs"
)

// ErrNotScheduled is a run that Temporal is not at work on: it has ended, or its batch has not reached it.
var ErrNotScheduled = runs.NewError("not_scheduled", "the run is not scheduled")

// Ledgers keeps budgets that machines share, by name. A *postgres.Store is one.
type Ledgers interface {
	Ledger(name string) runs.Ledger
	SetLimit(ctx context.Context, name string, limit runs.Amount) error
}

// A Cluster is what the clients and workers of one task queue have in common. It needs a Client and Runs.
// It is safe for concurrent use; change no field after the first.
type Cluster struct {
	Client client.Client
	// Queue is the task queue. It defaults to "tenon".
	Queue string
	// Runs must have the same store on every client and worker.
	Runs *runs.Manager
	// Ledgers is needed for [Options.Ledger] and [Batch.Limit].
	Ledgers Ledgers

	// Heartbeat is how long a worker may be silent before its runs go to another. A cancellation takes up
	// to a third of it to arrive. It defaults to 30 seconds.
	Heartbeat time.Duration
	// MaxAttempts bounds the tries at a run between two pauses. It defaults to 20.
	MaxAttempts int
	// Recheck is how often a paused run looks for an answer that came without [Cluster.Answer] or
	// [Cluster.Wake]. It defaults to 5 minutes.
	Recheck time.Duration
	// MaxPause is how long a pause is waited for. [Job.Start] takes the run up again later. It defaults to 30 days.
	MaxPause time.Duration

	// Drain is how long a worker that is stopping waits for calls in flight. It defaults to 15 seconds.
	Drain time.Duration
	// Retry, if set, names more errors of a run that a later attempt may get past. A failed store, and an
	// error for which provider.Temporary holds, are always retried.
	Retry func(error) bool
}

// policy is the part of a client's Cluster that its runs take along.
type policy struct {
	Heartbeat   time.Duration `json:"heartbeat"`
	MaxAttempts int32         `json:"max_attempts"`
	Recheck     time.Duration `json:"recheck"`
	MaxPause    time.Duration `json:"max_pause"`
}

func (c *Cluster) policy() policy {
	return policy{
		Heartbeat: cmp.Or(c.Heartbeat, 30*time.Second), MaxAttempts: int32(min(cmp.Or(c.MaxAttempts, 20), 1<<30)),
		Recheck: cmp.Or(c.Recheck, 5*time.Minute), MaxPause: cmp.Or(c.MaxPause, 30*24*time.Hour),
	}
}

func (c *Cluster) queue() string        { return cmp.Or(c.Queue, "tenon") }
func (c *Cluster) drain() time.Duration { return cmp.Or(c.Drain, 15*time.Second) }

func (c *Cluster) check() error {
	if c == nil || c.Client == nil || c.Runs == nil || c.Runs.Store == nil {
		return fmt.Errorf("%w: a Cluster needs a Client, and Runs with a Store", runs.ErrInvalid)
	}
	if p := c.policy(); min(p.Heartbeat, p.Recheck, p.MaxPause, c.drain()) < time.Millisecond || c.MaxAttempts < 0 {
		return fmt.Errorf("%w: a Cluster's durations must be at least a millisecond, and MaxAttempts not negative", runs.ErrInvalid)
	}
	return nil
}

const (
	// DefaultWorkerRuns is how many runs a worker has at once.
	DefaultWorkerRuns = 32
	// heartbeats is how many are sent within the time that they may be missing.
	heartbeats = 6
	// maxDecisionTime is how long a worker may keep a workflow task.
	maxDecisionTime = 10 * time.Second
	// windDown is what a cancelled run gets to save its last records and release its lease.
	windDown = 10 * time.Second
)

// NewWorker returns a worker on the cluster's queue, for [Job.Register]. Where opts is silent, it takes
// [DefaultWorkerRuns] runs at once, hears of cancellations promptly, and drains in its Stop method: each
// run goes to another worker once its calls in flight are journaled, or after [Cluster.Drain].
func (c *Cluster) NewWorker(opts worker.Options) worker.Worker {
	opts.MaxHeartbeatThrottleInterval = cmp.Or(opts.MaxHeartbeatThrottleInterval, c.policy().Heartbeat/heartbeats)
	opts.WorkerStopTimeout = cmp.Or(opts.WorkerStopTimeout, c.drain()+windDown)
	if opts.Tuner == nil {
		opts.MaxConcurrentActivityExecutionSize = cmp.Or(opts.MaxConcurrentActivityExecutionSize, DefaultWorkerRuns)
	}
	return worker.New(c.Client, c.queue(), opts)
}

// Cancel asks a run or a batch to stop, and does not wait for that. What it has done stays in the journal,
// and starting it again resumes it. One that is not at work gives [ErrNotScheduled].
func (c *Cluster) Cancel(ctx context.Context, id string) error {
	if err := errors.Join(c.check(), runs.CheckID(id)); err != nil {
		return err
	}
	switch open, err := c.open(ctx, id); {
	case err != nil:
		return err
	case !open:
		return fmt.Errorf("%s: %w", id, ErrNotScheduled)
	}
	return c.Client.CancelWorkflow(ctx, workflowID(id), "")
}

// Answer is runs.Manager.Answer, and then wakes the run. An approval takes a runs.Decision. If the error
// is [ErrNotScheduled], the answer is saved for when the run is started again.
func (c *Cluster) Answer(ctx context.Context, id, pauseID string, answer any) error {
	if err := c.check(); err != nil {
		return err
	}
	err := c.Runs.Answer(ctx, id, pauseID, answer)
	if err != nil && !errors.Is(err, runs.ErrAnswered) { // Whoever answered first may have failed to wake it.
		return err
	}
	if wakeErr := c.Wake(ctx, id); err == nil && wakeErr != nil {
		return fmt.Errorf("the answer is saved, but %w", wakeErr)
	}
	return err
}

// Wake has a paused run look at once for answers that were saved in another way, such as by the viewer.
// It does no harm if there is none. A run that is not at work gives [ErrNotScheduled].
func (c *Cluster) Wake(ctx context.Context, id string) error {
	if err := errors.Join(c.check(), runs.CheckID(id)); err != nil {
		return err
	}
	err := c.Client.SignalWorkflow(ctx, workflowID(id), "", answeredSignal, nil)
	if unknown(err) {
		err = ErrNotScheduled
	}
	if err != nil {
		return fmt.Errorf("run %s was not woken: %w", id, err)
	}
	return nil
}

// workflowID keeps runs apart from the other workflows of the namespace.
func workflowID(id string) string { return "tenon:" + id }

// start starts a workflow, unless one with that id is open.
func (c *Cluster) start(ctx context.Context, id, workflowType string, argument any) error {
	_, err := c.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: workflowID(id), TaskQueue: c.queue(), WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		WorkflowTaskTimeout: min(c.policy().Heartbeat, maxDecisionTime),
	}, workflowType, argument)
	if err != nil {
		return fmt.Errorf("%s is saved, but could not be scheduled; start it again: %w", id, err)
	}
	return nil
}

// wait returns how the latest workflow of id ended.
func (c *Cluster) wait(ctx context.Context, id string) error {
	return c.Client.GetWorkflow(ctx, workflowID(id), "").Get(ctx, nil)
}

func (c *Cluster) open(ctx context.Context, id string) (bool, error) {
	described, err := c.Client.DescribeWorkflow(ctx, workflowID(id), "")
	if unknown(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return described.Status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING || described.Status == enumspb.WORKFLOW_EXECUTION_STATUS_PAUSED, nil
}

// unknown reports a workflow that never started, or that Temporal has forgotten.
func unknown(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
