package runs

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tenon-go/tenon/internal/errlist"
)

// Parallel calls fn with the index of each key, in order and at most limit at once, each under the [Scope]
// of its key. It returns when no call is at work.
//
// After a failure no other call starts. None is cancelled, since those at work have been paid for. A pause
// holds up only its own call. The error wraps every failure, so that a resume makes each again, and is
// [ErrPaused] only if there was none. A panic in fn is a [PanicError].
func Parallel(ctx context.Context, keys []string, limit int, fn func(ctx context.Context, i int) error) error {
	if limit < 1 {
		return fmt.Errorf("%w: the limit of Parallel must be at least 1, not %d", ErrInvalid, limit)
	}
	noteBranches(ctx, branchPlanned, keys...)
	var (
		mu               sync.Mutex
		next             int
		failures, pauses errlist.Alike
		workers          sync.WaitGroup
	)
	// advance takes note of how a worker's last call ended, and gives it the next.
	advance := func(err error) (i int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if errors.Is(err, ErrPaused) {
			pauses = append(pauses, err)
		} else if err != nil {
			failures = append(failures, err)
		}
		if next == len(keys) || failures != nil {
			return 0, false
		}
		if err := ctx.Err(); err != nil {
			failures = append(failures, err)
			return 0, false
		}
		next++
		return next - 1, true
	}
	call := func(i int) (err error) {
		defer Recover(&err)
		if err = fn(Scope(ctx, keys[i]), i); err == nil {
			noteBranches(ctx, branchSucceeded, keys[i])
		}
		return err
	}
	for range min(limit, len(keys)) {
		workers.Go(func() {
			for i, ok := advance(nil); ok; {
				i, ok = advance(call(i))
			}
		})
	}
	workers.Wait()
	switch {
	case failures != nil: // An answer would not mend these, so they are told first.
		return failures
	case pauses != nil:
		return pauses
	}
	return nil
}

// branchState lets a resume tell a side effect that a goroutine has skipped from one that it may yet come to.
type branchState uint8

const (
	notABranch branchState = iota
	branchPlanned
	branchSucceeded
)

func noteBranches(ctx context.Context, state branchState, keys ...string) {
	s := scopeOf(ctx)
	if s == nil || s.run == nil {
		return
	}
	s.run.mu.Lock()
	defer s.run.mu.Unlock()
	h := s.run.history
	if len(h.unreached) == 0 {
		return
	}
	if h.branches == nil {
		h.branches = map[string]branchState{}
	}
	for _, key := range keys {
		h.branches[s.keyed(key)] = state
	}
}
