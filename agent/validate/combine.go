package validate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent"
)

// All wants every validator to pass. It runs them in order and reports every failure, one a line.
//
// No combinator takes an interruption for a verdict: each stops at an error that is [agent.IsFatal], such as
// a pause or a cancellation, and returns it.
func All[T any](validators ...agent.Validator[T]) agent.Validator[T] {
	return func(ctx context.Context, value T) error {
		return gather(ctx, len(validators), func(i int) error { return validators[i](ctx, value) })
	}
}

// Any wants at least one validator to pass, and stops at the first that does. Otherwise it reports every failure.
func Any[T any](first agent.Validator[T], others ...agent.Validator[T]) agent.Validator[T] {
	validators := append([]agent.Validator[T]{first}, others...)
	return func(ctx context.Context, value T) error {
		var reasons []error
		for i, validator := range validators {
			err := validator(ctx, value)
			if err == nil || agent.IsFatal(ctx, err) {
				return err
			}
			reasons = append(reasons, labelled(fmt.Sprintf("  option %d", i+1), err))
		}
		return fmt.Errorf("meet at least one of these options:\n%w", errors.Join(reasons...))
	}
}

// Not wants validator to fail. If it passes, message is the failure, so it should say what to do instead.
func Not[T any](validator agent.Validator[T], message string) agent.Validator[T] {
	return func(ctx context.Context, value T) error {
		switch err := validator(ctx, value); {
		case err == nil:
			return errors.New(message)
		case agent.IsFatal(ctx, err):
			return err
		}
		return nil
	}
}

// Field applies validators to the part of a value that get returns. Failures start with name, which should be
// what the model knows the field by: its JSON name.
func Field[T, F any](name string, get func(T) F, validators ...agent.Validator[F]) agent.Validator[T] {
	all := All(validators...)
	return func(ctx context.Context, value T) error { return under(name, all(ctx, get(value))) }
}

// Each applies validators to every item. Failures start with the item's index, from 0.
func Each[T any](validators ...agent.Validator[T]) agent.Validator[[]T] {
	all := All(validators...)
	return func(ctx context.Context, items []T) error {
		return gather(ctx, len(items), func(i int) error { return under(fmt.Sprintf("[%d]", i), all(ctx, items[i])) })
	}
}

func gather(ctx context.Context, count int, check func(i int) error) error {
	var found failures
	for i := range count {
		err := check(i)
		if agent.IsFatal(ctx, err) {
			return err
		}
		found = append(found, flatten(err)...)
	}
	if len(found) == 0 {
		return nil
	}
	return found
}

// failure is one verdict, at a path such as "tasks[2].title".
type failure struct {
	path string
	err  error
}

type failures []failure

func flatten(err error) failures {
	if many, ok := err.(failures); ok || err == nil { //nolint:errorlint // a wrapper's own words must be kept
		return many
	}
	return failures{{err: err}}
}

// relocate changes each failure in err.
func relocate(err error, change func(failure) failure) error {
	if err == nil {
		return nil
	}
	var changed failures
	for _, f := range flatten(err) {
		changed = append(changed, change(f))
	}
	return changed
}

// under puts one more step in front of each failure's path.
func under(step string, err error) error {
	return relocate(err, func(f failure) failure {
		if f.path != "" && f.path[0] != '[' {
			f.path = "." + f.path
		}
		return failure{step + f.path, f.err}
	})
}

// labelled puts words in front of each failure.
func labelled(label string, err error) error {
	return relocate(err, func(f failure) failure { return failure{err: fmt.Errorf("%s: %w", label, failures{f})} })
}

func (all failures) Error() string {
	const shown = 50
	var lines []string
	for _, f := range all[:min(len(all), shown)] {
		if f.path == "" {
			lines = append(lines, f.err.Error())
		} else {
			lines = append(lines, f.path+": "+f.err.Error())
		}
	}
	if len(all) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(all)-shown))
	}
	return strings.Join(lines, "\n")
}

func (all failures) Unwrap() []error {
	causes := make([]error, len(all))
	for i, f := range all {
		causes[i] = f.err
	}
	return causes
}
