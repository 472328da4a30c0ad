package metrics

import (
	"context"
	"sync/atomic"
)

// A Queue is an [Observer] for a reader that may be slow, such as a network client. It never makes a run
// wait: an event that finds it full is dropped and counted.
type Queue struct {
	events  chan Event
	dropped atomic.Int64
}

// NewQueue returns a queue that holds size events, and at least one.
func NewQueue(size int) *Queue { return &Queue{events: make(chan Event, max(size, 1))} }

// Observe queues e, or drops it.
func (q *Queue) Observe(_ context.Context, e Event) {
	select {
	case q.events <- e:
	default:
		q.dropped.Add(1)
	}
}

// Events returns the channel to read. It is never closed, since any number of runs may share a queue.
func (q *Queue) Events() <-chan Event { return q.events }

// Dropped returns how many events have been lost so far.
func (q *Queue) Dropped() int64 { return q.dropped.Load() }
