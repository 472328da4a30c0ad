package workflow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenon-go/tenon/internal/errlist"
	"github.com/tenon-go/tenon/runs"
)

// slots holds a token for each function at work.
type slots chan struct{}

func (s slots) release() { <-s }

// group is the steps of a flow, or the items of an Each: work that stops together.
type group struct {
	sync.WaitGroup
	cancel context.CancelFunc
	halted atomic.Bool
	// continueAfter matches the failures that do not halt the group.
	continueAfter error

	mu sync.Mutex
	// These are by the index of the work, so that an error does not depend on timing.
	failed, passed, paused map[int]error
}

func (g *group) start(ctx context.Context, cancelOnFailure bool) context.Context {
	if cancelOnFailure {
		ctx, g.cancel = context.WithCancel(ctx)
	}
	return ctx
}

// admit takes a slot, unless nothing more may start.
func (g *group) admit(ctx context.Context, s slots) bool {
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return false
	}
	if g.halted.Load() || ctx.Err() != nil {
		s.release()
		return false
	}
	return true
}

func (g *group) fail(ctx context.Context, index int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failed == nil {
		g.failed, g.passed, g.paused = map[int]error{}, map[int]error{}, map[int]error{}
	}
	switch {
	case errors.Is(err, runs.ErrPaused):
		g.paused[index] = err
	case len(g.failed) > 0 && errors.Is(ctx.Err(), context.Canceled) && errors.Is(err, context.Canceled):
		// It only follows from what has been noted. A deadline is journaled, and must be reported to be retried.
	case errors.Is(err, g.continueAfter):
		g.passed[index] = err
	default:
		g.failed[index] = err
		g.halted.Store(true)
		if g.cancel != nil {
			g.cancel()
		}
	}
}

// wait returns, when all work has ended, the failures or else the pauses.
func (g *group) wait(ctx context.Context) error {
	g.Wait()
	if g.cancel != nil {
		g.cancel()
	}
	if stopped := runs.Stopped(ctx); stopped != nil {
		return stopped
	}
	errs := inOrder(g.failed)
	if len(g.passed) > 0 {
		errs = append(errs, errlist.Alike(inOrder(g.passed)))
	}
	if len(errs) == 0 {
		errs = inOrder(g.paused)
	}
	return errors.Join(errs...)
}

func inOrder(byIndex map[int]error) (errs []error) {
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		errs = append(errs, byIndex[index])
	}
	return errs
}
