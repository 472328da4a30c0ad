package runs_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

func waits(ctx context.Context) error {
	return runs.Approve(ctx, runs.Question{Name: "ok", Text: "Go on?"})
}

func (f *fixture) send(name, to string) body {
	return func(ctx context.Context) error { return f.do(ctx, runs.Call{Name: name, Input: to}) }
}

func (f *fixture) keyed(ctx context.Context) error {
	return f.do(ctx, runs.Call{Name: "charge", Kind: runs.KindTool, Effect: runs.Idempotent, Keyed: true})
}

func TestAMovedSideEffectIsNotRepeatedUnasked(t *testing.T) {
	for name, moved := range map[string]func(*fixture) body{
		"renamed":         func(f *fixture) body { return f.send("post", "ada") },
		"wrapped":         func(f *fixture) body { return f.call("outer", runs.Composite, f.send("mail", "Ada")) },
		"under a new key": func(f *fixture) body { return f.call("outer", runs.Composite, f.keyed) },
	} {
		f := inMemory(t)
		before := inOrder(f.send("mail", "ada"), f.keyed, waits)
		require.ErrorIs(t, f.run(before), runs.ErrPaused)

		err := f.run(inOrder(moved(f), waits))
		var refused *runs.RepeatError
		require.ErrorAs(t, err, &refused, name)
		assert.Len(t, refused.Calls, 1, name)
		assert.Subset(t, []string{"outer"}, f.made, name)
		assert.Equal(t, runs.Diverged, f.load().Status, name)

		require.ErrorIs(t, f.run(before), runs.ErrPaused, "the old code still goes on")
		assert.Empty(t, f.made, name)
		f.opts.RepeatSideEffects = true
		require.ErrorIs(t, f.run(inOrder(moved(f), waits)), runs.ErrPaused, name)
	}
}

func TestNewSideEffectsNeedNoConsent(t *testing.T) {
	f := inMemory(t)
	finished, beside := f.step("first", nil, f.send("mail", "a")), f.step("second", nil, f.send("mail", "b"), waits)
	require.ErrorIs(t, f.run(inOrder(finished, beside, together(f.send("mail", "c")))), runs.ErrPaused)
	require.ErrorIs(t, f.run(inOrder(f.send("log", "x"), finished, f.step("third", nil, f.send("mail", "d")), beside)), runs.ErrPaused)
	assert.Equal(t, []string{"log", "third", "mail", "second"}, f.made)
}

// damages are the ways in which the lines from at on can be harmed.
func damages(lines [][]byte, at int) map[string][]byte {
	head, next := slices.Concat(lines[:at]...), min(at+3, len(lines))
	zeroed := func(lines [][]byte) []byte { return make([]byte, len(slices.Concat(lines...))) }
	all := map[string][]byte{
		"changed":     slices.Concat(head, bytes.Replace(lines[at], []byte(`"usd":`), []byte(`"usd":0.`), 1), []byte("x"), slices.Concat(lines[at+1:]...), []byte("\n")),
		"unreadable":  slices.Concat(head, lines[at][9:], slices.Concat(lines[at+1:]...)),
		"blanked end": slices.Concat(head, zeroed(lines[at:])),
	}
	if next < len(lines) {
		all["lost"] = slices.Concat(head, slices.Concat(lines[at+1:]...))
		all["blanked"] = slices.Concat(head, zeroed(lines[at:next]), slices.Concat(lines[next:]...))
	}
	return all
}

func TestRepairForgetsNoSpendAndRepeatsNoSideEffect(t *testing.T) {
	job := func(f *fixture) body {
		return under(runs.Budget{Tokens: 5000}, f.pay(10), f.call("mail", runs.Once), f.pay(20), f.keyed, f.pay(30))
	}
	whole, dir := onDisk(t)
	require.NoError(t, whole.run(job(whole)))
	lines, state := slices.Collect(bytes.Lines(whole.journal())), []byte(readFile(t, dir, "state.json"))
	for at := 1; at < len(lines); at++ {
		for name, damaged := range damages(lines, at) {
			f := withJournal(t, damaged)
			require.NoError(t, os.WriteFile(filepath.Join(f.Store.(*runs.FileStore).Dir("r"), "state.json"), state, 0o600))
			require.ErrorIs(t, f.run(job(f)), runs.ErrCorrupt, "line %d %s", at, name)
			_, err := f.Repair(t.Context(), "r")
			require.NoError(t, err)
			// An attempt whose end is in doubt counts at its reservation of 200.
			assert.InDelta(t, 260, float64(f.load().Summary.Cost.USD), 200, "line %d %s", at, name)
			_ = f.run(job(f))
			assert.Subset(t, []string{"model"}, f.made, "line %d %s", at, name)
		}
	}
}

func TestRepairsKeepTheLimitsAndTheSpendOfWhatTheyCut(t *testing.T) {
	f, dir := onDisk(t)
	root := func(code ...body) body { return under(runs.Budget{Tokens: 420}, code...) }
	afresh := f.step("step", nil, under(runs.Budget{Tokens: 200}, f.pay(150)))
	require.ErrorIs(t, f.run(root(f.call("a", runs.Idempotent), waits)), runs.ErrPaused)
	f.opts.Budget = runs.Budget{USD: 900, Parent: runs.NewMemoryLedger(runs.Amount{})}
	require.ErrorIs(t, f.run(root(f.call("a", runs.Idempotent), afresh, f.call("mail", runs.Once), waits)), runs.ErrPaused)

	for _, line := range []int{3, 2} { // The second repair cuts the first.
		lines := slices.Collect(bytes.Lines([]byte(readFile(t, dir, "journal.jsonl"))))
		lines[line] = lines[line][1:]
		require.NoError(t, os.WriteFile(filepath.Join(dir, "journal.jsonl"), slices.Concat(lines...), 0o600))
		require.NoError(t, os.Remove(filepath.Join(dir, "state.json")))
		done, err := f.Repair(t.Context(), "r")
		require.NoError(t, err)
		assert.Equal(t, []string{"mail/1"}, done.Forgotten)
		assert.EqualValues(t, 150, f.load().Summary.Cost.USD)
		assert.EqualValues(t, 900, f.load().Limit.USD)
	}
	parent := f.opts.Budget.Parent
	f.opts.Budget = runs.Budget{}
	require.ErrorIs(t, f.run(root(afresh)), runs.ErrInvalid, "the shared budget is still needed")
	f.opts.Budget.Parent = parent
	require.ErrorIs(t, f.run(root(afresh, f.pay(1))), runs.ErrBudget, "the step's own limit is new, and the one around it is not")
	assert.EqualValues(t, 300, f.load().Summary.Cost.USD)
}

func TestATenantThatIsNotUTF8IsFoundAndErased(t *testing.T) {
	f := inMemory(t)
	for id, tenant := range map[string]string{"a": "\xff", "b": "\xfe"} {
		f.opts.ID = id
		require.NoError(t, f.runIn(metrics.WithTenant(t.Context(), tenant), inOrder()))
	}
	page, err := f.Find(t.Context(), runs.Query{Tenant: "\xff"})
	require.NoError(t, err)
	assert.Len(t, page.Runs, 1)
	deleted, err := f.Erase(t.Context(), "\xff")
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, deleted)
}
