package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-go/tenon/metrics"
)

const (
	maxListeners = 16
	queuedEvents = 1024
)

var errListeners = fmt.Errorf("a run may have %d listeners", maxListeners)

// job is a run at work. It passes events on to its listeners, and waits for none.
type job struct {
	cancelled context.Context
	cancel    context.CancelFunc
	done      chan struct{}

	mu        sync.Mutex
	listeners []*metrics.Queue
}

func newJob() *job {
	j := &job{done: make(chan struct{})}
	j.cancelled, j.cancel = context.WithCancel(context.Background())
	return j
}

func (j *job) Observe(ctx context.Context, e metrics.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Content = nil // It would keep a whole history in memory.
	for _, queue := range j.listeners {
		queue.Observe(ctx, e)
	}
}

func (j *job) listen() (*metrics.Queue, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.listeners) == maxListeners {
		return nil, errListeners
	}
	queue := metrics.NewQueue(queuedEvents)
	j.listeners = append(j.listeners, queue)
	return queue, nil
}

func (j *job) forget(queue *metrics.Queue) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.listeners = slices.DeleteFunc(j.listeners, func(other *metrics.Queue) bool { return other == queue })
}
