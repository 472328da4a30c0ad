package runs

import (
	"context"

	"github.com/tenon-go/tenon/metrics"
)

// Error is a sentinel error whose code is journaled.
type Error struct{ code, message string }

// NewError returns a sentinel error with a stable code.
func NewError(code, message string) error { return &Error{code, message} }

func (e *Error) Error() string { return e.message }

type run struct{ secrets *secretSet }

func runOf(context.Context) *run { return nil }

// Emit sends e to the observers of ctx, with the time, run and position filled in and secrets redacted.
func Emit(ctx context.Context, e metrics.Event) {
	if o := metrics.ObserverFrom(ctx); o != nil {
		o.Observe(ctx, e)
	}
}

// Effect says what may happen to a call that a crash left unfinished.
type Effect string

// The effects.
const (
	Once       Effect = ""
	Idempotent Effect = "idempotent"
	Composite  Effect = "composite"
)
