package runs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// storeTimeout bounds each write, since finished work is saved even after a cancellation.
const storeTimeout = time.Minute

// run is one owner's hold on a journal.
type run struct {
	id      string
	store   Store
	lease   Lease
	secrets *redact.Set
	// background has the values of the run's context, and is never cancelled.
	background context.Context
	replay     bool
	// strict and repeatSideEffects are those of [Options].
	strict, repeatSideEffects bool
	warnedOfChange            atomic.Bool

	mu      sync.Mutex
	history *history
	lines   lineCodec
	// stopped is why no further call may be made.
	stopped error
	// divergedAt is the position of the recorded call that stopped it, if one did.
	divergedAt string
	// unwritable is why no further record may be appended.
	unwritable error
}

// write gives one operation on the store its own deadline.
func (r *run) write(operation func(context.Context) error) error {
	if _, local := r.lease.(localLease); local {
		return operation(r.background)
	}
	ctx, cancel := context.WithTimeout(r.background, storeTimeout)
	defer cancel()
	return operation(ctx)
}

// localLease is a lease whose writes do not watch a context, and so need no timer.
type localLease interface{ local() }

func (r *run) append(record *Record, durable bool) error {
	if r.replay {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unwritable != nil {
		return r.unwritable
	}
	record.Time = time.Now().UTC()
	if (record.Type == RecordStart || record.Type == RecordResume) && r.history.tenant == "" {
		record.Tenant = storedTenant(metrics.TenantFrom(r.background))
	}
	line, err := r.lines.encode(record)
	if err == nil {
		err = r.write(func(ctx context.Context) error { return r.lease.Append(ctx, line, durable) })
	}
	if err == nil {
		err = r.history.apply(record)
	}
	if err != nil {
		r.unwritable = fmt.Errorf("%w: %w", ErrStore, err)
		r.stopped = r.unwritable
	}
	return r.unwritable
}

// stop ends the run at its next call, whatever the code does with err, and returns the first such error.
func (r *run) stop(err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped == nil {
		r.stopped = err
	}
	return r.stopped
}

func (r *run) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopped
}

func (r *run) isStep(position string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.calls[position].isStep()
}

// close shuts out goroutines that outlive the run.
func (r *run) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unwritable = fmt.Errorf("%w: run %s has ended", ErrNoRun, r.id)
	r.stopped = r.unwritable
}

// enter returns the run's outermost scope.
func (r *run) enter(ctx context.Context) *scope {
	root := &scope{}
	root.init(ctx, nil, "")
	root.run, root.rare = r, &rareState{key: r.history.start.Key}
	return root
}

// Stopped returns the error that has stopped the run of ctx, if any: a failed store, a divergence or an
// overlap. Code that handles the errors of calls, as a retry does, should give up when there is one.
func Stopped(ctx context.Context) error {
	if r := runOf(ctx); r != nil {
		return r.failure()
	}
	return nil
}

// Attach journals value, as JSON, under topic and the position of the current call. Use it inside a
// call that is not [Composite]: other code runs again on a resume, and would attach it again.
// Outside a run, and in a replay, it does nothing. [driver.Notes] reads the values back.
func Attach(ctx context.Context, topic string, value any) error {
	s := scopeOf(ctx)
	if s == nil || s.run == nil {
		return nil
	}
	data, err := plainjson.Encode(value)
	if err != nil {
		return fmt.Errorf("%w: the note %s cannot be journaled: %w", ErrInvalid, topic, err)
	}
	return s.run.append(&Record{Type: RecordNote, Position: s.caller().position, Name: topic, Input: redact.From(ctx).JSON(data)}, true)
}

// Recorded, Notes and AddSecret serve package driver.

func (r *run) Recorded(hash string) (input json.RawMessage, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	begin, ok := r.history.inputs[hash]
	return begin.input(), ok
}

func (r *run) Notes(topic string) []driver.Note {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.history.notes), func(note driver.Note) bool { return note.Topic != topic })
}

func (r *run) AddSecret(secret string) { r.secrets.Add(secret) }
