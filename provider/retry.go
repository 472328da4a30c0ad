package provider

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	defaultAttempts  = 4
	defaultFirstWait = time.Second
	defaultMaxWait   = time.Minute
)

// Do calls attempt until it succeeds, fails in a way that is not [Temporary], or reaches a bound of
// the policy, and returns its last error. It waits at least as long as an [Error] asks, and stops if
// the server asked for no retry. Before each wait it calls onRetry, if that is not nil, and stops
// with the error that this returns. If ctx ends during a wait, the error is an [*Error] of the
// context's kind, for an attempt that never began.
func (p RetryPolicy) Do(ctx context.Context, onRetry func(Retry) error, attempt func() error) error {
	maxWait := cmp.Or(p.MaxWait, defaultMaxWait)
	backoff := min(cmp.Or(p.FirstWait, defaultFirstWait), maxWait)
	for number := 1; ; number++ {
		err := attempt()
		if !Temporary(err) || number >= cmp.Or(p.MaxAttempts, defaultAttempts) || ctx.Err() != nil {
			return err
		}
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			failure = &Error{Provider: "provider"}
		}
		if failure.final || failure.RetryAfter > maxWait {
			return err
		}
		wait := max(backoff, failure.RetryAfter, 0)
		wait = min(wait+rand.N(wait/4+1), maxWait)
		if onRetry != nil {
			if err := onRetry(Retry{Attempt: number, Wait: wait, Err: err}); err != nil {
				return err
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return &Error{Kind: ctx.Err(), Provider: failure.Provider}
		}
		backoff += min(backoff, maxWait-backoff)
	}
}
