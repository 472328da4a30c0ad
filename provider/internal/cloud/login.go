package cloud

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/provider"
)

// MaxWait bounds each use of a cloud's library, which may ask several servers and start programs.
const MaxWait = 30 * time.Second

// A Login finds a cloud's credentials, of type C, when they are first needed. It keeps them, but not a failure.
type Login[C any] struct {
	Provider string
	// Advice says how to sign in.
	Advice string
	Find   func(ctx context.Context) (C, error)
	// Status returns the HTTP status with which a token service caused an error, or 0.
	Status func(err error) int

	found  atomic.Pointer[C]
	worked atomic.Bool
}

// Found returns the credentials, if they have been found.
func (l *Login[C]) Found() *C { return l.found.Load() }

// Use returns what get makes of the credentials, such as a token. Its error is a *provider.Error, which
// the caller must redact.
func Use[C, T any](ctx context.Context, l *Login[C], get func(context.Context, C) (T, error)) (T, error) {
	value, err := Within(ctx, func(ctx context.Context) (none T, _ error) {
		if l.found.Load() == nil {
			found, err := l.Find(ctx)
			if err != nil {
				return none, err
			}
			l.found.CompareAndSwap(nil, &found) // Callers that raced share one cache of tokens.
		}
		return get(ctx, *l.found.Load())
	})
	if err == nil {
		l.worked.Store(true)
		return value, nil
	}
	failure := &provider.Error{Kind: provider.ErrAuth, Provider: l.Provider, Message: "cannot get credentials"}
	// A server out of reach is an outage only if it once answered: off the cloud there is no metadata server.
	_, unreachable := errors.AsType[net.Error](err)
	status := l.Status(err)
	if errors.Is(err, errSlow) || unreachable && l.worked.Load() || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		failure.Kind = provider.ErrUnavailable
	} else {
		failure.Message += " (" + l.Advice + ")"
	}
	failure.Message += ": " + phrase.OneLine(err.Error())
	return value, failure
}

var errSlow = errors.New("the cloud's library gave no answer in time")

// Within returns what do returns, and waits for it no longer than ctx lasts or than [MaxWait], since not
// every library heeds a context.
func Within[T any](ctx context.Context, do func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // Nobody above this goroutine could catch it.
				done <- result{err: fmt.Errorf("the cloud's library panicked: %v", cause)}
			}
		}()
		value, err := do(ctx)
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		if r.err == nil || ctx.Err() == nil {
			return r.value, r.err
		}
	case <-ctx.Done():
	}
	return none, errSlow
}
