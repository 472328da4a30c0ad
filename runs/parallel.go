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
		return fn(Scope(ctx, keys[i]), i)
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
