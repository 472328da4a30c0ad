package workflow

import (
	"context"
	"errors"
	"io/fs"
	"slices"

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
	failure := &runs.Failure{Message: err.Error()}
	collect(failure, err)
	// System errors match these through an Is method, which a text cannot carry.
	for _, standard := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, errors.ErrUnsupported, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, standard) {
			failure.Sentinels = append(failure.Sentinels, standard.Error())
		}
	}
	failure.Codes = slices.Compact(slices.Sorted(slices.Values(failure.Codes)))
	failure.Sentinels = slices.Compact(slices.Sorted(slices.Values(failure.Sentinels)))
	return Outcome[T]{Value: value, Failure: failure}, nil
}

// A longer text is a message and not a sentinel, as in the journal.
const maxSentinelBytes = 200

func collect(failure *runs.Failure, err error) {
	if err == nil {
		return
	}
	// Any link may be a sentinel, even one that wraps another.
	if _, coded := err.(interface{ Code() string }); !coded && len(err.Error()) <= maxSentinelBytes {
		failure.Sentinels = append(failure.Sentinels, err.Error())
	}
	switch e := err.(type) { //nolint:errorlint // This is the walk of the chain.
	case *runs.Failure:
		failure.Codes, failure.Sentinels = append(failure.Codes, e.Codes...), append(failure.Sentinels, e.Sentinels...)
	case interface{ Unwrap() error }:
		collect(failure, e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			collect(failure, inner)
		}
	case interface{ Code() string }:
		failure.Codes = append(failure.Codes, e.Code())
	}
}
