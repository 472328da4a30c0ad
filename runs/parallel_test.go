package runs_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

func parallel(limit int, code ...body) body {
	return func(ctx context.Context) error {
		keys := []string{"a", "b", "c", "d", "e"}[:len(code)]
		return runs.Parallel(ctx, keys, limit, func(ctx context.Context, i int) error { return code[i](ctx) })
	}
}

func TestParallelKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		sleep := func(context.Context) error { time.Sleep(time.Second); return nil }
		require.NoError(t, parallel(2, sleep, sleep, sleep, sleep, sleep)(t.Context()))
		assert.Equal(t, 3*time.Second, time.Since(started))
		assert.ErrorIs(t, parallel(0, sleep)(t.Context()), runs.ErrInvalid)
		assert.NoError(t, parallel(1)(t.Context()))
	})
}

func TestAResumeOfParallelMakesOnlyWhatFailedOrNeverBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inMemory(t)
		var mended atomic.Bool
		flaky := func(context.Context) error {
			if time.Sleep(time.Second); !mended.Load() {
				return errBroken
			}
			return nil
		}
		slow := func(ctx context.Context) error { time.Sleep(time.Minute); return ctx.Err() }
		job := parallel(3, f.call("first", runs.Once, flaky), f.call("second", runs.Once, flaky), f.call("slow", runs.Once, slow), f.call("late", runs.Once))
		assert.EqualError(t, f.run(job), "broken (and 1 more)")
		assert.ElementsMatch(t, []string{"first", "second", "slow"}, f.made)

		mended.Store(true)
		require.NoError(t, f.run(job))
		assert.ElementsMatch(t, []string{"first", "second", "late"}, f.made)
	})
}

func TestAPauseInParallelHoldsUpOnlyItselfAndYieldsToAFailure(t *testing.T) {
	f := inMemory(t)
	assert.ErrorIs(t, f.run(parallel(1, approve("deploy"), f.call("next", runs.Once))), runs.ErrPaused)
	assert.Equal(t, []string{"next"}, f.made)

	err := inMemory(t).run(parallel(1, approve("deploy"), func(context.Context) error { panic("bug") }))
	assert.ErrorIs(t, err, runs.ErrPanic)
	assert.NotErrorIs(t, err, runs.ErrPaused)
}

func TestParallelStartsNothingAfterACancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := inMemory(t)
	assert.ErrorIs(t, parallel(1, func(context.Context) error { cancel(); return nil }, f.call("next", runs.Once))(ctx), context.Canceled)
	assert.Empty(t, f.made)
}
