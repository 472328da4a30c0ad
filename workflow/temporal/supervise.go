package temporal

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/tenon-go/tenon/metrics"
)

var errHandOver = errors.New("the run is left to another worker")

// supervise sends the heartbeats of an activity, and returns the context of its run. Only a cancellation
// by a client ends that at once. When the worker stops or loses touch with Temporal, the calls in flight
// get time to finish, since they are paid for and the lease still keeps other workers out.
func supervise(activityCtx context.Context, drain time.Duration) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(activityCtx))
	stopping := activity.GetWorkerStopChannel(activityCtx)
	calls := &callCounter{onIdle: func() {
		select {
		case <-stopping:
		case <-activityCtx.Done():
		default:
			return
		}
		cancel(cmp.Or(clientCancellation(activityCtx), errHandOver))
	}}
	var group sync.WaitGroup
	group.Go(func() {
		ticker := time.NewTicker(activity.GetInfo(activityCtx).HeartbeatTimeout / heartbeats)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(activityCtx)
			}
		}
	})
	group.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-stopping:
		case <-activityCtx.Done():
			if cause := clientCancellation(activityCtx); cause != nil {
				cancel(cause)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(drain):
			cancel(errHandOver)
		}
	})
	return metrics.WithObserver(ctx, calls), func() {
		cancel(nil)
		group.Wait()
	}
}

func clientCancellation(activityCtx context.Context) error {
	if cause := context.Cause(activityCtx); sdk.IsCanceledError(cause) {
		return cause
	}
	return nil
}

// callCounter finds the moments at which a run has journaled all its calls.
type callCounter struct {
	inFlight atomic.Int64
	onIdle   func()
}

func (c *callCounter) Observe(_ context.Context, e metrics.Event) {
	switch e.Kind {
	case metrics.ModelStart, metrics.ToolStart, metrics.CallStart:
		c.inFlight.Add(1)
	case metrics.ModelEnd, metrics.ToolEnd, metrics.CallEnd:
		if !e.Replayed && c.inFlight.Add(-1) == 0 {
			c.onIdle()
		}
	}
}
