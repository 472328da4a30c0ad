package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenon-go/tenon/runs/internal/redact"
)

const createPoll = 20 * time.Millisecond

// Create records a run and its input without beginning it, so that a queue need carry only the id.
// The run is [Queued] until someone calls [Resume]. Options.ID is required.
//
// If the run exists, even with an owner, Create changes nothing. Its name, repository and input must then
// be the recorded ones, or the error is [ErrDiverged].
func Create[In any](ctx context.Context, m *Manager, opts Options, in In) error {
	if err := errors.Join(m.check(), opts.check()); err != nil {
		return err
	}
	ctx = WithSecrets(ctx, m.Secrets...)
	input, _, err := roundTrip(in, redact.From(ctx))
	if err != nil {
		return fmt.Errorf("%w: the input of a run must survive JSON: %w", ErrInvalid, err)
	}
	for deadline := time.Now().Add(storeTimeout); ; {
		switch _, h, err := m.read(ctx, opts.ID); {
		case err == nil && h.start.Repository != redact.From(ctx).Text(opts.Repository):
			return fmt.Errorf("%w: %s is a run on %q", ErrDiverged, opts.ID, h.start.Repository)
		case err == nil:
			return opts.match(h.start, input)
		case !errors.Is(err, ErrNotFound):
			return err
		}
		lease, err := m.Store.Acquire(ctx, opts.ID)
		if err == nil {
			r := &run{id: opts.ID, store: m.Store, lease: lease, secrets: redact.From(ctx), background: context.WithoutCancel(ctx)}
			return errors.Join(r.enqueue(ctx, m, opts, input), r.write(lease.Release))
		}
		if !errors.Is(err, ErrBusy) || time.Now().After(deadline) {
			return err
		}
		select { // Its owner is about to write the first record.
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(createPoll):
		}
	}
}

func (r *run) enqueue(ctx context.Context, m *Manager, opts Options, input []byte) error {
	if _, err := r.load(ctx, opts, input); err != nil || r.history.start != nil {
		return err
	}
	first := r.firstRecord(opts, input)
	first.Status = Queued
	if err := r.append(first, true); err != nil {
		return err
	}
	newReporter(r, m).stop()
	return nil
}

func (h *history) queued() bool { return h.records == 1 && h.start.Status == Queued }
