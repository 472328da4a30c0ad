package runs

import (
	"cmp"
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

// Erase is [Manager.Prune] for all the runs whose journal names a tenant. It also reports each run that is too
// damaged to say whose it is. So after a nil error, the store has no run that was recorded for the tenant
// before the call.
func (m *Manager) Erase(ctx context.Context, tenant string) ([]string, error) {
	if tenant == "" {
		return nil, fmt.Errorf("%w: name the tenant to erase", ErrInvalid)
	}
	return m.prune(ctx, func(run State) (bool, error) {
		owner, err := m.tenantOf(ctx, run)
		return owner == storedTenant(tenant), err
	})
}

// tenantOf asks the journal, since state.json has no checksum and may be stale. That counts only if damage hides the answer.
func (m *Manager) tenantOf(ctx context.Context, run State) (string, error) {
	_, journal, err := readDamaged(ctx, m.Store, run.ID)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return "", err
	}
	if first, _ := goodRecords(firstLine(journal)); len(first) > 0 && first[0].Tenant != "" {
		return first[0].Tenant, nil
	}
	records, damage := goodRecords(exposeBlankedEnd(ctx, m.Store, run.ID, journal))
	switch at := slices.IndexFunc(records, func(r Record) bool { return r.Tenant != "" }); {
	case at >= 0:
		return records[at].Tenant, nil
	case damage == nil && len(records) > 0:
		return "", nil
	case run.Started.IsZero():
		return "", fmt.Errorf("its tenant is unknown: %w", ErrCorrupt)
	}
	return run.Tenant, nil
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
