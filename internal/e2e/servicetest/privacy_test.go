package servicetest_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
	"github.com/tenon-go/tenon/runs/runstest"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/workflow"
)

func TestTheLogHasEveryIDAndNoCustomersText(t *testing.T) {
	model, _ := served(t, provider.Config{APIKey: "key-of-the-service"}, imitation.InOrder(
		calling(code.ProgressTool().Spec().Name, `{"message":"PRIVATE progress"}`), imitation.Reply{Text: []string{"PRIVATE reply"}}))
	flow, err := workflow.Define("review", func(in workflow.Node[string]) workflow.Node[string] {
		return workflow.Then(in, "read", func(ctx context.Context, prompt string) (string, error) {
			text, _, err := agent.Ask(ctx, loopOf(model, code.ProgressTool()), agent.Request{Prompt: prompt},
				func(context.Context, string) error { return errors.New("PRIVATE compiler output") })
			return text, err
		})
	})
	require.NoError(t, err)
	core, logs := observer.New(zap.DebugLevel)
	manager := inMemory()
	manager.Observer = metrics.WithoutContent(metrics.Log(zap.New(core)))
	unread := metrics.NewQueue(1)
	_, err = flow.Execute(metrics.WithObserver(metrics.WithTenant(t.Context(), "acme"), unread), manager, runs.Options{ID: "pr-1"}, "PRIVATE prompt")
	require.ErrorContains(t, err, "PRIVATE")
	assert.Positive(t, unread.Dropped(), "a subscriber that reads nothing has not held up the run")

	for _, entry := range logs.All() {
		assert.NotContains(t, fmt.Sprint(entry.Entry, entry.ContextMap()), "PRIVATE")
	}
	assert.Equal(t, 1, logs.FilterMessage("progress").Len())
	assert.Subset(t, logs.FilterMessage("model finished").All()[0].ContextMap(),
		map[string]any{"tenant": "acme", "run_id": "pr-1", "step": "read", "request_id": "req_1"})
	assert.Equal(t, "invalid_output", logs.FilterMessage("run failed").All()[0].ContextMap()["error"])
}

func encrypted(t *testing.T, store runs.Store, keys ...byte) *runs.Manager {
	var full [][]byte
	for _, key := range keys {
		full = append(full, bytes.Repeat([]byte{key}, 32))
	}
	store, err := runs.Encrypt(store, full...)
	require.NoError(t, err)
	return &runs.Manager{Store: store, Config: []byte("PRIVATE settings")}
}

func TestAnEncryptedStoreConforms(t *testing.T) {
	runstest.TestStore(t, func(t *testing.T) runs.Store { return encrypted(t, runs.NewFileStore(t.TempDir()), 1, 2).Store })
	for _, keys := range [][][]byte{nil, {[]byte("a password")}} {
		_, err := runs.Encrypt(runs.NewMemoryStore(), keys...)
		assert.ErrorIs(t, err, runs.ErrInvalid)
	}
	assert.NotContains(t, fmt.Sprintf("%v %+v", *encrypted(t, runs.NewMemoryStore(), 77), encrypted(t, runs.NewMemoryStore(), 77).Store), "77 77")
}

func TestEncryptionOnPostgreSQL(t *testing.T) {
	ctx := t.Context()
	pool, err := pgxpool.New(ctx, pgtest.Start(t).URL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	in := func(t *testing.T, schema string) runs.Store {
		store, err := postgres.Open(ctx, pool, postgres.Options{Schema: schema})
		require.NoError(t, err)
		return store
	}
	runstest.TestStore(t, func(t *testing.T) runs.Store {
		return encrypted(t, in(t, "s"+strings.ToLower(rand.Text())), 1, 2).Store
	})

	database := in(t, "tenon")
	loop, model := asksToMerge()
	old := encrypted(t, database, 1)
	_, err = review(ctx, old, "a", loop)
	require.ErrorIs(t, err, runs.ErrPaused)
	require.NoError(t, old.Answer(ctx, "a", load(t, old, "a").Pauses[0].ID, runs.Decision{Approved: true, Reason: "PRIVATE reason"}))
	_, err = review(ctx, encrypted(t, database, 2), "a", loop)
	require.ErrorIs(t, err, runs.ErrCorrupt)
	rotated := encrypted(t, database, 2, 1)
	res, err := review(ctx, rotated, "a", loop)
	require.NoError(t, err)
	assert.Equal(t, "PRIVATE answer", res.Text)
	assert.Len(t, model.Requests(), 2)

	stored := func(table string) (text string) {
		require.NoError(t, pool.QueryRow(ctx, "SELECT coalesce(string_agg(encode(data, 'escape'), ''), '') FROM tenon."+table).Scan(&text))
		return text
	}
	tables := []string{"records", "files", "answers"}
	for _, table := range tables {
		assert.NotEmpty(t, stored(table), table)
		assert.NotRegexp(t, `PRIVATE|[{}]`, stored(table), table)
	}
	require.NoError(t, rotated.Delete(ctx, "a"))
	for _, table := range tables {
		assert.Empty(t, stored(table), table)
	}
}

// asksToMerge is an agent that writes a file and pauses once.
func asksToMerge() (*agent.Loop, *pt.Scripted) {
	model := pt.ByTurn(pt.Call("merge", `{}`), pt.Say("PRIVATE answer"))
	return loopOf(model, toolOf("merge", func(ctx context.Context) (string, error) {
		return "PRIVATE code", errors.Join(runs.WriteFile(ctx, "results/a", []byte("PRIVATE file")), runs.Approve(ctx, runs.Question{Name: "merge", Text: "PRIVATE question"}))
	})), model
}

func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			contents[name] = string(data)
		}
		return err
	}))
	return contents
}

func TestAnEncryptedRunResumesUnderANewKeyAndOneCallDeletesIt(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	disk := runs.NewFileStore(dir)
	loop, model := asksToMerge()
	old := encrypted(t, disk, 1)
	_, err := review(ctx, old, "a", loop)
	require.ErrorIs(t, err, runs.ErrPaused)
	require.NoError(t, old.Answer(ctx, "a", load(t, old, "a").Pauses[0].ID, runs.Decision{Approved: true, Reason: "PRIVATE reason"}))

	before := contentsOf(t, dir)
	for _, wrong := range []*runs.Manager{encrypted(t, disk, 2), {Store: disk}} {
		_, err = review(ctx, wrong, "a", loop)
		require.ErrorIs(t, err, runs.ErrCorrupt)
		states, err := wrong.List(ctx)
		require.NoError(t, err)
		assert.Equal(t, runs.Failed, states[0].Status)
	}
	require.Equal(t, before, contentsOf(t, dir), "a wrong key loses nothing")

	journal := filepath.Join(disk.Dir("a"), "journal.jsonl")
	require.NoError(t, os.WriteFile(journal, []byte(before["a/journal.jsonl"]+"torn"), 0o600))
	rotated := encrypted(t, disk, 2, 1)
	res, err := review(ctx, rotated, "a", loop)
	require.NoError(t, err)
	assert.Equal(t, "PRIVATE answer", res.Text)
	assert.Len(t, model.Requests(), 2)
	assert.Equal(t, runs.Done, load(t, rotated, "a").Status)
	after := contentsOf(t, dir)
	for name, content := range after {
		assert.NotRegexp(t, `PRIVATE|[{}]`, content, name)
	}

	require.NoError(t, os.CopyFS(disk.Dir("b"), os.DirFS(disk.Dir("a"))))
	require.NoError(t, os.WriteFile(filepath.Join(disk.Dir("a"), "results/a"), []byte(after["a/response.md"]), 0o600))
	_, err = rotated.Load(ctx, "b")
	assert.ErrorIs(t, err, runs.ErrCorrupt, "moved to another run")
	_, err = rotated.Store.ReadFile(ctx, "a", "results/a")
	assert.ErrorIs(t, err, runs.ErrCorrupt, "moved to another file")
	changed := []byte(after["a/journal.jsonl"])
	changed[30] ^= 1
	require.NoError(t, os.WriteFile(journal, changed, 0o600))
	_, err = rotated.Load(ctx, "a")
	assert.ErrorIs(t, err, runs.ErrCorrupt, "changed")

	require.NoError(t, rotated.Delete(ctx, "a"))
	for name := range contentsOf(t, dir) {
		assert.False(t, strings.HasPrefix(name, "a/"), name)
	}
}
