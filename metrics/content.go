package metrics

import (
	"context"
	"errors"
)

// ErrorCode names an error in a word that holds nothing of a user's: "cancelled", "timeout", the code of
// the first runs.NewError that it wraps, such as "budget", or else "other". For nil it is "".
func ErrorCode(err error) string {
	switch coded, ok := errors.AsType[codedError](err); {
	case err == nil:
		return ""
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case ok:
		return coded.Code()
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	default:
		return "other"
	}
}

// WithoutContent returns an observer that gives o no text that could quote code, a prompt or a reply.
// Deltas are left out, Text and Content are empty, and the message of Err is its [ErrorCode]. Err still
// matches what it did. If o is a [Tracer], it stays one.
func WithoutContent(o Observer) Observer { return contentFilter{o} }

type contentFilter struct{ next Observer }

func (f contentFilter) Observe(ctx context.Context, e Event) {
	if e.Kind != TextDelta && e.Kind != ReasoningDelta {
		f.next.Observe(ctx, withoutContent(e))
	}
}

func (f contentFilter) Start(ctx context.Context, e Event) context.Context {
	if tracer, ok := f.next.(Tracer); ok {
		return tracer.Start(ctx, withoutContent(e))
	}
	return ctx
}

func withoutContent(e Event) Event {
	e.Text, e.Content = "", nil
	if e.Err != nil {
		e.Err = codeOnlyError{e.Err}
	}
	return e
}

type codeOnlyError struct{ err error }

func (e codeOnlyError) Error() string { return ErrorCode(e.err) }
func (e codeOnlyError) Unwrap() error { return e.err }
