package runstest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

var epoch = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)

// saveState makes a run that has only a state file.
func saveState(t *testing.T, store runs.Store, state runs.State) {
	lease := acquire(t, store, state.ID)
	require.NoError(t, lease.WriteFile(t.Context(), "state.json", must(json.Marshal(state))(t)))
	require.NoError(t, lease.Release(t.Context()))
}

// saveJournal makes a run that has only a journal.
func saveJournal(t *testing.T, store runs.Store, id string, lines ...string) {
	lease := acquire(t, store, id)
	for _, line := range lines {
		require.NoError(t, lease.Append(t.Context(), []byte(line), false))
	}
	require.NoError(t, lease.Release(t.Context()))
}

// allPages returns the ids that q finds, two to a page.
func allPages(t *testing.T, manager *runs.Manager, q runs.Query) (ids []string) {
	for q.Limit = 2; len(ids) < 100; {
		page := must(manager.Find(t.Context(), q))(t)
		for _, state := range page.Runs {
			ids = append(ids, state.ID)
		}
		if page.Next.IsZero() {
			break
		}
		require.Len(t, page.Runs, 2)
		require.NoError(t, q.After.UnmarshalText([]byte(page.Next.String())))
	}
	return ids
}

// find passes on a store that is no [runs.Finder] too.
func find(t *testing.T, store runs.Store) {
	manager, odd := &runs.Manager{Store: store}, "é' %_\x00"
	at := func(nanos time.Duration) time.Time { return epoch.Add(nanos) }
	for _, state := range []runs.State{
		{ID: "a", Name: "audit", Tenant: "acme", Status: runs.Done, Outcome: runs.OutcomePassed, Started: at(1), Updated: at(9), Labels: map[string]string{"pr": "1", "team": odd}},
		{ID: "B", Name: "audit", Tenant: "acme", Status: runs.Failed, Started: at(3), Updated: at(3), Labels: map[string]string{"pr": "2"}},
		{ID: "c", Name: "edit", Tenant: odd, Status: runs.Done, Outcome: runs.OutcomeFailed, Started: at(3), Updated: at(4), Labels: map[string]string{"pr": "1"}},
		{ID: "d", Name: "edit", Status: runs.Paused, Started: at(3), Updated: at(5)},
		{ID: "e", Name: "edit", Tenant: "acme", Status: runs.Running, Started: at(5), Updated: at(5)},
	} {
		saveState(t, store, state)
	}
	start := `{"type":"start","version":1,"name":"edit","time":%q,"tenant":%q}`
	saveJournal(t, store, "e", fmt.Sprintf(start, at(5).Format(time.RFC3339Nano), "acme")) // Its process died.
	saveJournal(t, store, "bare", fmt.Sprintf(start, at(2).Format(time.RFC3339Nano), ""))
	saveJournal(t, store, "broken", "{")
	saveJournal(t, store, "empty")

	check := func(q runs.Query, want ...string) {
		t.Helper()
		assert.Equal(t, want, allPages(t, manager, q), "%+v", q)
	}
	check(runs.Query{}, "e", "B", "c", "d", "bare", "a", "broken")
	check(runs.Query{Tenant: "acme"}, "e", "B", "a")
	check(runs.Query{Tenant: odd}, "c")
	check(runs.Query{Tenant: "acm"})
	check(runs.Query{Name: "audit"}, "B", "a")
	check(runs.Query{Labels: map[string]string{"pr": "1"}}, "c", "a")
	check(runs.Query{Labels: map[string]string{"pr": "1", "team": odd}}, "a")
	check(runs.Query{Labels: map[string]string{"team": ""}})
	check(runs.Query{Statuses: []runs.Status{runs.Running}})
	check(runs.Query{Statuses: []runs.Status{runs.Interrupted, runs.Failed}}, "e", "B", "bare", "broken")
	check(runs.Query{Outcomes: []runs.Outcome{runs.OutcomePassed}}, "a")
	check(runs.Query{StartedAfter: at(2)}, "e", "B", "c", "d")
	check(runs.Query{UpdatedBefore: at(5), Name: "edit"}, "c", "bare")

	saveState(t, store, runs.State{ID: "d", Name: "edit", Status: runs.Done, Started: at(3), Updated: at(7)})
	require.NoError(t, store.Delete(t.Context(), "c"))
	check(runs.Query{Statuses: []runs.Status{runs.Paused}})
	check(runs.Query{Statuses: []runs.Status{runs.Done}}, "d", "a")
}

func erase(t *testing.T, store runs.Store) {
	manager := &runs.Manager{Store: store}
	for id, tenant := range map[string]string{"done": "acme", "live": "acme", "other": "globex"} {
		opts := runs.Options{Name: "job", ID: id, Labels: map[string]string{"kind": id}}
		must(runs.Execute(metrics.WithTenant(t.Context(), tenant), manager, opts, 0, func(context.Context, int) (int, error) { return 0, nil }))(t)
	}
	assert.Equal(t, []string{"live"}, allPages(t, manager, runs.Query{Tenant: "acme", Labels: map[string]string{"kind": "live"}}))
	acquire(t, store, "live")
	saveJournal(t, store, "broken", "{")

	deleted, err := manager.Erase(t.Context(), "acme")
	assert.Equal(t, []string{"done"}, deleted)
	var left *runs.NotDeletedError
	require.ErrorAs(t, err, &left)
	assert.Len(t, left.Runs, 2)
	assert.ErrorIs(t, left.Runs["live"], runs.ErrBusy)
	assert.ErrorIs(t, left.Runs["broken"], runs.ErrCorrupt)
	assert.ElementsMatch(t, []string{"live", "other", "broken"}, allPages(t, manager, runs.Query{}))
}

// repair is skipped for a store whose lease is no [runs.Cutter].
func repair(t *testing.T, store runs.Store) {
	ctx, manager, calls := t.Context(), &runs.Manager{Store: store}, 0
	job := func(ctx context.Context, _ int) (int, error) {
		count, err := runs.Do(ctx, runs.Call{Name: "count"}, func(context.Context) (int, error) { calls++; return calls, nil })
		if err != nil {
			return 0, err
		}
		return count, runs.Approve(ctx, runs.Question{Name: "send", Text: "Send it?"})
	}
	opts := runs.Options{Name: "job", ID: "a"}
	require.ErrorIs(t, errOf(runs.Execute(ctx, manager, opts, 0, job)), runs.ErrPaused)
	require.NoError(t, manager.Answer(ctx, "a", must(manager.Load(ctx, "a"))(t).Pauses[0].ID, runs.Decision{Approved: true}))
	good := must(store.Read(ctx, "a"))(t)
	saveJournal(t, store, "a", `{"type":"resume"}`, `{"type":"begin","position":"mail/1"}`)
	require.ErrorIs(t, errOf(manager.Load(ctx, "a")), runs.ErrCorrupt)

	done, err := manager.Repair(ctx, "a")
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	require.NoError(t, err)
	assert.Equal(t, runs.Repaired{Kept: 6, Cut: 2, Original: done.Original, Forgotten: []string{"mail/1"}}, done)
	assert.Greater(t, len(must(store.ReadFile(ctx, "a", done.Original))(t)), len(good))
	added, kept := bytes.CutPrefix(must(store.Read(ctx, "a"))(t), good)
	assert.True(t, kept)
	assert.Regexp(t, `^{"type":"repair".*\n$`, string(added))
	assert.Equal(t, 1, must(runs.Execute(ctx, manager, opts, 0, job))(t))
	assert.Zero(t, must(manager.Repair(ctx, "a"))(t).Cut)
}
