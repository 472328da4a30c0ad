package workflow

import (
	"context"
	"fmt"
)

// Repeat adds a step that calls fn on the value of from, and then on its own result, until that meets
// the condition. Each round is journaled by itself, and sees the variables of those before it.
//
// until is asked after each round, counted from 1, and again on a resume, so it must depend on its
// arguments alone. If it still says no after maxRounds, the step fails with [ErrRepeatLimit]. To settle
// for the last result instead, have it say yes to the last round.
func Repeat[T any](from Node[T], name string, maxRounds int, fn func(context.Context, T) (T, error), until func(round int, value T) bool) Node[T] {
	return addCompound(name, kindRepeat, func(ctx context.Context, whole *frame) (T, error) {
		value := valueOf(whole.exec, from)
		for round := 1; round <= maxRounds; round++ {
			done, err := perform(ctx, partOf(whole, round, value), func(ctx context.Context) (T, error) { return fn(ctx, value) })
			if err != nil {
				return value, fmt.Errorf("round %d: %w", round, err)
			}
			whole.set(done.Variables)
			if value = done.Value; until(round, value) {
				return value, nil
			}
		}
		return value, fmt.Errorf("%w: the limit is %d", ErrRepeatLimit, maxRounds)
	}, from.node).require(fn != nil, aFunction).require(until != nil, "a condition").require(maxRounds > 0, "at least one round")
}
