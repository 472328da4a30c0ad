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
// the policy, and returns its last error. It waits at least as long as an [Error] asks. Before each
// wait it calls onRetry, if that is not nil, and stops with the error that this returns. If ctx ends
// during a wait, the error matches the context's and carries no usage, since onRetry has been told.
func (p RetryPolicy) Do(ctx context.Context, onRetry func(Retry) error, attempt func() error) error {
	maxWait := cmp.Or(p.MaxWait, defaultMaxWait)
	backoff := min(cmp.Or(p.FirstWait, defaultFirstWait), maxWait)
	for number := 1; ; number++ {
		err := attempt()
		if !Temporary(err) || number >= cmp.Or(p.MaxAttempts, defaultAttempts) || ctx.Err() != nil {
			return err
		}
		var asked time.Duration
		if failure, ok := errors.AsType[*Error](err); ok {
			asked = failure.RetryAfter
		}
		if asked > maxWait {
			return err
		}
		wait := max(backoff, asked, 0)
		wait = min(wait+rand.N(wait/4+1), maxWait)
		if onRetry != nil {
			if err := onRetry(Retry{Attempt: number, Wait: wait, Err: err}); err != nil {
				return err
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		backoff += min(backoff, maxWait-backoff)
	}
}
