package runs_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/journaltest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// copyIn puts runs into a store's directory behind its back, as an earlier release or a backup would.
func copyIn(t testing.TB, store *runs.FileStore, from, to int) {
	for n := from; n < to; n++ {
		id, state := journaltest.State(t, n)
		require.NoError(t, os.MkdirAll(store.Dir(id), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(store.Dir(id), "journal.jsonl"), nil, 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(store.Dir(id), "state.json"), state, 0o600))
	}
}

func TestIndexOfAFileStoreFollowsEveryChange(t *testing.T) {
	dir := t.TempDir()
	store := runs.NewFileStore(dir)
	f, ctx := onStore(t, store), metrics.WithTenant(t.Context(), "tenant3")
	marks := func() []string {
		names, err := filepath.Glob(filepath.Join(dir, ".tenon-index", "[^.]*"))
		require.NoError(t, err)
		return names
	}
	agrees := func() {
		t.Helper()
		all, err := f.List(ctx)
		require.NoError(t, err)
		for _, q := range []runs.Query{
			{Tenant: "tenant3"}, {}, {Name: "job", Labels: map[string]string{"pr": "3"}}, {Statuses: []runs.Status{runs.Paused, runs.Failed}},
			{Outcomes: []runs.Outcome{runs.OutcomeNotChecked}}, {UpdatedBefore: all[70].Updated, StartedAfter: all[90].Started},
		} {
			want, got := slices.DeleteFunc(slices.Clone(all), func(s runs.State) bool { return !q.Matches(s) }), []runs.State{}
			for q.Limit = 30; ; {
				page, err := f.Find(ctx, q)
				require.NoError(t, err)
				if got, q.After = append(got, page.Runs...), page.Next; page.Next.IsZero() {
					break
				}
			}
			require.Equal(t, want, got, "%+v", q)
		}
		require.Len(t, marks(), len(all))
	}
	copyIn(t, store, 0, 120)
	agrees()
	read, err := store.Find(ctx, runs.Query{Tenant: "tenant3", Limit: 4})
	require.NoError(t, err)
	assert.Len(t, read, 4, "the index spares the others")

	require.ErrorIs(t, f.runIn(ctx, approve("go")), runs.ErrPaused)
	agrees()
	require.NoError(t, f.run(inOrder()))
	assert.Len(t, marks(), 121)
	agrees()
	require.NoError(t, os.RemoveAll(store.Dir("r")))
	require.Error(t, f.run(fail(errBroken)))
	copyIn(t, store, 120, 125)
	agrees()
	require.NoError(t, f.Delete(ctx, "r"))
	assert.Len(t, marks(), 125)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, ".tenon-index")))
	agrees()
}

func TestARunKeepsItsFirstTenantAndItsLabels(t *testing.T) {
	f := inMemory(t)
	f.Secrets, f.opts.Labels = []runs.Secret{"key-0123456"}, map[string]string{"pr": "7", "by": "key-0123456"}
	require.NoError(t, runs.Create(t.Context(), f.Manager, f.opts, "input"))
	f.opts.Labels = nil
	for _, tenant := range []string{"acme", "operator"} {
		require.Error(t, f.runIn(metrics.WithTenant(t.Context(), tenant), fail(errBroken)))
	}
	assert.Equal(t, "acme", f.load().Tenant)
	assert.Equal(t, map[string]string{"pr": "7", "by": runs.Redacted}, f.load().Labels)

	for _, f.opts.Labels = range []map[string]string{{"": "a"}, {"a=b": "c"}, {"a": "\xff"}, {"a": strings.Repeat("x", 257)}} {
		assert.ErrorIs(t, f.run(inOrder()), runs.ErrInvalid)
	}
	_, err := f.Find(t.Context(), runs.Query{Limit: 1001})
	assert.ErrorIs(t, err, runs.ErrInvalid)
	_, err = f.Erase(t.Context(), "")
	assert.ErrorIs(t, err, runs.ErrInvalid)
	assert.ErrorIs(t, new(runs.Cursor).UnmarshalText([]byte("soon.r")), runs.ErrInvalid)
}

func TestEraseGoesByTheJournal(t *testing.T) {
	store, ctx := runs.NewFileStore(t.TempDir()), t.Context()
	f := onStore(t, store)
	for id, c := range map[string]struct {
		tenants                  []string
		state, changed, becoming string
	}{
		"wrong":       {[]string{"acme"}, "globex", "", ""},
		"stale":       {[]string{"", "acme"}, "", "", ""},
		"damaged-end": {[]string{"acme"}, "globex", "finish", "Finish"},
		"hidden":      {[]string{"acme"}, "acme", "acme", "acne"},
		"globex":      {[]string{"globex", "acme"}, "acme", "", ""},
		"nobodys":     {[]string{""}, "acme", "", ""},
		"no-acme":     {[]string{"acne"}, "acne", "acne", "acme"},
	} {
		f.opts.ID = id
		for _, tenant := range c.tenants {
			require.ErrorIs(t, f.runIn(metrics.WithTenant(ctx, tenant), fail(errBroken)), errBroken)
		}
		state, _ := runs.ParseState(id, []byte(readFile(t, store.Dir(id), "state.json")))
		state.Tenant = c.state
		data, err := json.Marshal(state)
		require.NoError(t, err)
		journal := strings.Replace(readFile(t, store.Dir(id), "journal.jsonl"), c.changed, c.becoming, 1)
		require.NoError(t, os.WriteFile(filepath.Join(store.Dir(id), "state.json"), data, 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(store.Dir(id), "journal.jsonl"), []byte(journal), 0o600))
	}
	deleted, err := f.Erase(ctx, "acme")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"wrong", "stale", "damaged-end", "hidden"}, deleted)
}

func BenchmarkPage(b *testing.B) {
	b.Run("files", func(b *testing.B) {
		store := runs.NewFileStore(b.TempDir())
		copyIn(b, store, 0, 20_000)
		journaltest.ComparePageWithList(b, store)
	})
	b.Run("memory", func(b *testing.B) {
		store := runs.NewMemoryStore()
		for n := range 20_000 {
			id, state := journaltest.State(b, n)
			lease, err := store.Acquire(context.Background(), id)
			require.NoError(b, err)
			require.NoError(b, lease.WriteFile(context.Background(), "state.json", state))
		}
		journaltest.ComparePageWithList(b, store)
	})
}
