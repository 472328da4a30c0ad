package runs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// NotDeletedError lists the runs that [Manager.Prune] or [Manager.Erase] had to leave. It matches each cause.
type NotDeletedError struct {
	// Runs has the cause by id. It is [ErrBusy] for a run that is at work.
	Runs map[string]error
}

func (e *NotDeletedError) Error() string {
	lines := []string{"some runs were not deleted:"}
	for _, id := range slices.Sorted(maps.Keys(e.Runs)) {
		lines = append(lines, id+": "+strings.TrimPrefix(e.Runs[id].Error(), "run "+id+": "))
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the causes.
func (e *NotDeletedError) Unwrap() []error { return slices.Collect(maps.Values(e.Runs)) }

// Prune deletes the runs that match, and returns their ids. It goes on past those that it cannot delete, such
// as one that is at work, and reports them in a [*NotDeletedError].
func (m *Manager) Prune(ctx context.Context, match func(State) bool) ([]string, error) {
	return m.prune(ctx, func(run State) (bool, error) { return match(run), nil })
}

// Erase is [Manager.Prune] for all the runs of a tenant. It also reports each run that is too damaged to say
// whose it is. So after a nil error, the store has no run that was recorded for the tenant before the call.
func (m *Manager) Erase(ctx context.Context, tenant string) ([]string, error) {
	if tenant == "" {
		return nil, fmt.Errorf("%w: name the tenant to erase", ErrInvalid)
	}
	return m.prune(ctx, func(run State) (bool, error) {
		if run.Started.IsZero() {
			return false, fmt.Errorf("its tenant is unknown: %w", ErrCorrupt)
		}
		return run.Tenant == storedTenant(tenant), nil
	})
}

// prune reads every run, so that what it deletes never depends on an index.
func (m *Manager) prune(ctx context.Context, match func(State) (bool, error)) (deleted []string, err error) {
	states, err := m.List(ctx)
	if err != nil {
		return nil, err
	}
	left := map[string]error{}
	for _, state := range states {
		due, err := match(state)
		if due {
			if err = ctx.Err(); err == nil {
				err = m.Delete(ctx, state.ID)
			}
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			left[state.ID] = err
		} else if due && err == nil {
			deleted = append(deleted, state.ID)
		}
	}
	if len(left) > 0 {
		return deleted, &NotDeletedError{left}
	}
	return deleted, nil
}
