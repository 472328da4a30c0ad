package workflow

import (
	"context"
	"errors"

	"github.com/tenon-go/tenon/runs"
)

// Outcome is how one item of a [TryEach] ended.
type Outcome[T any] struct {
	// Value is what the function returned, beside an error too.
	Value T `json:"value"`
	// Failure is nil after a success.
	Failure *runs.Failure `json:"failure,omitempty"`
}

// Get returns what the function did. The error keeps its text and what it matches under errors.Is.
func (o Outcome[T]) Get() (T, error) {
	if o.Failure == nil {
		return o.Value, nil
	}
	return o.Value, o.Failure
}

func outcomeOf[T any](ctx context.Context, value T, err error) (Outcome[T], error) {
	if err == nil || errors.Is(err, runs.ErrPaused) || ctx.Err() != nil || runs.Stopped(ctx) != nil {
		return Outcome[T]{Value: value}, err
	}
	return Outcome[T]{Value: value, Failure: runs.FailureOf(ctx, err)}, nil
}
