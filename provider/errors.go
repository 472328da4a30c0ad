package provider

import (
	"errors"
	"fmt"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// The kinds of [Error], for errors.Is.
var (
	ErrAuth            = runs.NewError("auth", "credentials were refused")
	ErrRateLimit       = runs.NewError("rate_limit", "rate limit reached")
	ErrQuota           = runs.NewError("quota", "quota or credit is used up")
	ErrContextOverflow = runs.NewError("context_overflow", "the request does not fit the model's context window")
	ErrModelNotFound   = runs.NewError("model_not_found", "model or endpoint not found")
	ErrInvalidRequest  = runs.NewError("invalid_request", "the request was rejected")
	// ErrUnavailable is a server that is down, overloaded or out of reach, or a stream that broke.
	ErrUnavailable = runs.NewError("unavailable", "the service is unavailable")
	// ErrIdle is a server that stayed silent for longer than Config.Timeout.
	ErrIdle = runs.NewError("idle_timeout", "the server went silent")
)

// Error is a failed model call. It holds no credentials.
type Error struct {
	// Kind is one of this package's sentinel errors, or the context's error if that ended the call.
	Kind     error
	Provider string
	// Status is the HTTP status, or 0.
	Status int
	// Message is the server's explanation, or ours.
	Message string
	// RetryAfter is how long the server asked callers to wait, or 0.
	RetryAfter time.Duration
	RequestID  string
	// Accepted says that the server may have begun the work, and so may bill it.
	Accepted bool
	// Usage is what the server had reported when the call failed.
	Usage metrics.Usage
	// Err is the cause, if there is one.
	Err error

	// final says that the server asked for no retry.
	final bool
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s: %v", e.Provider, e.Kind)
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	if e.RetryAfter > 0 {
		text += fmt.Sprintf("; retry after %v", e.RetryAfter)
	}
	return text
}

// Unwrap returns the kind and the cause.
func (e *Error) Unwrap() []error {
	if e.Err == nil {
		return []error{e.Kind}
	}
	return []error{e.Kind, e.Err}
}

// Temporary reports whether the same request may succeed later, so that it is worth requeueing.
func Temporary(err error) bool {
	return errors.Is(err, ErrRateLimit) || errors.Is(err, ErrUnavailable) || errors.Is(err, ErrIdle)
}
