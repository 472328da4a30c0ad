package runs

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Replay runs fn on the input of a recorded run, and answers every call from the journal. It enters
// every [Composite] call, so your code in them runs and each request is compared, but it calls no
// model or tool and writes nothing. It fails with [ErrDiverged] at the first call that differs from
// the recorded one, and if a recorded call is never made.
func Replay[In, Out any](ctx context.Context, journal []byte, fn func(context.Context, In) (Out, error)) (out Out, err error) {
	records, _, err := parseJournal(journal)
	if err != nil {
		return out, err
	}
	if len(records) == 0 {
		return out, fmt.Errorf("%w: it has no records", ErrCorrupt)
	}
	h, err := readHistory(records)
	if err != nil {
		return out, err
	}
	in, err := savedInput[In](h)
	if err != nil {
		return out, err
	}
	ctx = WithSecrets(ctx)
	r := &run{id: "replay", store: NewMemoryStore(), secrets: redact.From(ctx), background: context.WithoutCancel(ctx), replay: true, history: h}
	if r.lease, err = r.store.Acquire(ctx, r.id); err != nil {
		return out, err
	}
	defer r.close()

	out, err = guarded(&r.enter(ctx).ctx, func(ctx context.Context) (Out, error) { return fn(ctx, in) })
	if stopped := r.failure(); stopped != nil {
		return out, stopped
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	missed := h.begun(h.missed)
	if len(missed) > 0 && h.done() {
		return out, errors.Join(fmt.Errorf("%w: the recorded call at %s was not made", ErrDiverged, missed[0].begin.Position), err)
	}
	return out, err
}

// missed reports a finished call that a replay should have come to and did not.
func (h *history) missed(e *entry) bool {
	if e.visited || e.end == nil || e.retry || e.aftermath || e.revisable || e.begin.Effect == Composite || e.begin.Kind == KindPin {
		return false
	}
	for _, position := range levels(e.begin.Position) {
		around := h.calls[position]
		if around != nil && around != e && around.begin != nil && (around.begin.Effect != Composite || around.end == nil || around.end.Error != nil) {
			return false
		}
	}
	return true
}

// Replaying reports whether ctx belongs to a [Replay], in which nothing may be written or waited for.
func Replaying(ctx context.Context) bool {
	r := runOf(ctx)
	return r != nil && r.replay
}

// reenter replays a composite call. Its code gives the result, so that a test sees a change to it.
// A recorded failure stands, since its cause, a timeout say, need not come again.
func reenter[T any](s *callScope, call *Call, past entry, fn func(context.Context) (T, error)) (T, bool, error) {
	value, err := guarded(&s.ctx, fn)
	if stopped := s.run.failure(); stopped != nil {
		return value, true, stopped
	}
	if past.end != nil && past.end.Error != nil {
		value, err = outcome[T](s, past.end, past.end.Error)
		s.countCall(call, err)
		return value, true, err
	}
	value, _, err = finish(s, call, value, err)
	return value, true, err
}

// interruption is what a replay gives for a call that has no outcome. It is nil for a new pin or optional call.
func (e entry) interruption() error {
	switch {
	case e.begin == nil || e.begin.Kind == KindPin:
		return nil
	case e.inDoubt:
		return fmt.Errorf("%s was interrupted in the recorded run: %w", e.begin.Position, context.Canceled)
	default:
		return fmt.Errorf("%w at %s", ErrPaused, e.begin.Position)
	}
}
