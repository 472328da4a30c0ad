package temporal

import (
	"fmt"
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tenon-go/tenon/runs"
)

// This file is the code that Temporal replays. A change to the commands that it issues needs
// workflow.GetVersion; the histories in testdata check that.

const (
	answeredSignal = "tenon.answered"
	pausedSignal   = "tenon.paused"
	// maxAttemptTime ends an attempt, and the next goes on from there.
	maxAttemptTime = 24 * time.Hour
	maxRetryWait   = time.Minute
	// maxRounds keeps the history of a long pause short.
	maxRounds = 100
)

// An order is all that Temporal knows of a run.
type order struct {
	ID     string      `json:"id"`
	Limit  runs.Amount `json:"limit,omitzero"`
	Ledger string      `json:"ledger,omitempty"`
	Tenant string      `json:"tenant,omitempty"`
	Policy policy      `json:"policy"`
	// HasSlot is set while the run counts toward the concurrency of its batch.
	HasSlot bool `json:"has_slot,omitempty"`
	// GiveUp is when the present pause has lasted too long.
	GiveUp time.Time `json:"give_up,omitzero"`
}

// An outcome is how an attempt ended, if without an error.
type outcome string

const (
	done   outcome = "done"
	paused outcome = "paused"
	// unanswered is a run that was paused before, and so was not resumed.
	unanswered outcome = "unanswered"
	// handedOver is a run that its worker left for another.
	handedOver outcome = "handed_over"
)

// scheduleRun makes attempts at a run until it is done, and waits out its pauses.
func scheduleRun(ctx workflow.Context, o order) error {
	name := workflow.GetInfo(ctx).WorkflowType.Name
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: maxAttemptTime, HeartbeatTimeout: o.Policy.Heartbeat, WaitForCancellation: true,
		RetryPolicy: &sdk.RetryPolicy{MaximumAttempts: o.Policy.MaxAttempts, MaximumInterval: maxRetryWait},
	})
	answered := workflow.GetSignalChannel(ctx, answeredSignal)
	for range maxRounds {
		for answered.Len() > 0 { // The attempt finds these answers.
			answered.Receive(ctx, nil)
		}
		var result outcome
		err := workflow.ExecuteActivity(ctx, name, o).Get(ctx, &result)
		switch {
		case err == nil && result == done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return err
		case result == handedOver:
			continue
		}
		if parent := workflow.GetInfo(ctx).ParentWorkflowExecution; o.HasSlot && parent != nil {
			o.HasSlot = false
			_ = workflow.SignalExternalWorkflow(ctx, parent.ID, "", pausedSignal, o.ID).Get(ctx, nil) // A batch that is gone has no slots.
		}
		if result == paused || o.GiveUp.IsZero() {
			o.GiveUp = workflow.Now(ctx).Add(o.Policy.MaxPause)
		}
		left := o.GiveUp.Sub(workflow.Now(ctx))
		if left <= 0 && answered.Len() == 0 {
			failure := &runs.Failure{Message: fmt.Sprintf("%v, and none came in %v", runs.ErrPaused, o.Policy.MaxPause), Codes: []string{"paused"}}
			return sdk.NewNonRetryableApplicationError(failure.Message, notRun, nil, failure)
		}
		if _, err := workflow.AwaitWithTimeout(ctx, min(left, o.Policy.Recheck), func() bool { return answered.Len() > 0 }); err != nil {
			return err
		}
	}
	if ctx.Err() != nil { // It came with an answer. The next execution would not inherit it.
		return ctx.Err()
	}
	return workflow.NewContinueAsNewError(ctx, name, o)
}

// A batchOrder is all that Temporal knows of a batch.
type batchOrder struct {
	// Each is the order of every run, but for its ID, which is the batch's.
	Each        order  `json:"each"`
	RunType     string `json:"run_type"`
	Size        int    `json:"size"`
	Concurrency int    `json:"concurrency"`
}

func memberID(batch string, index int) string { return fmt.Sprintf("%s.%04d", batch, index+1) }

// scheduleBatch starts each run when there is a slot for it, and ends when all have.
func scheduleBatch(ctx workflow.Context, b batchOrder) error {
	var slots []string
	free := func(id string) { slots = slices.DeleteFunc(slots, func(holder string) bool { return holder == id }) }
	patient, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(patient, func(ctx workflow.Context) {
		var id string
		for pauses := workflow.GetSignalChannel(ctx, pausedSignal); pauses.Receive(ctx, &id); {
			free(id)
		}
	})
	children := workflow.NewWaitGroup(patient)
	for index := range b.Size {
		if workflow.Await(ctx, func() bool { return len(slots) < b.Concurrency }) != nil || ctx.Err() != nil {
			break
		}
		o := b.Each
		o.ID, o.HasSlot = memberID(o.ID, index), true
		slots = append(slots, o.ID)
		options := workflow.ChildWorkflowOptions{WorkflowID: workflowID(o.ID), WaitForCancellation: true}
		child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), b.RunType, o)
		children.Go(patient, func(ctx workflow.Context) {
			_ = child.Get(ctx, nil) // A failure is the run's own, and the report has it.
			free(o.ID)
		})
	}
	children.Wait(patient)
	return ctx.Err()
}
