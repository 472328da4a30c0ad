package runs_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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

func orElse(code, reaction body) body {
	return func(ctx context.Context) error {
		err := code(ctx)
		if err != nil {
			_ = reaction(context.WithoutCancel(ctx))
		}
		return err
	}
}

func inSection(code body) body {
	return func(ctx context.Context) error {
		ctx, section, err := runs.Enter(ctx, "section")
		if err != nil {
			return err
		}
		defer section.Leave()
		return code(ctx)
	}
}

func (f *fixture) approveAll() {
	for _, pause := range f.load().Pauses {
		require.NoError(f, f.Answer(f.Context(), "r", pause.ID, runs.Decision{Approved: true}))
	}
}

func TestUnchangedCodeNeedsNoConsent(t *testing.T) {
	// Work that began beside a failure does not begin on a resume, where the failure comes at once.
	beside := func(failing, other body) body {
		first := true
		return ignoring(inSection(func(ctx context.Context) error {
			if first {
				first, _ = false, other(ctx)
			}
			return failing(ctx)
		}))
	}
	goroutine := func(key string, code ...body) body {
		return func(ctx context.Context) error { return inOrder(code...)(runs.Scope(ctx, key)) }
	}
	for name, start := range map[string]func(f *fixture, cancel func()) body{
		"a reaction to a pause": func(f *fixture, _ func()) body { return orElse(approve("first"), f.send("notify", "v2")) },
		"a reaction to a cancellation": func(f *fixture, cancel func()) body {
			cancels := func(context.Context) error { cancel(); return nil }
			return orElse(inOrder(f.call("a", runs.Once, cancels), f.call("b", runs.Idempotent)), f.send("undo", "v2"))
		},
		"a reaction to the timeout of a step": func(f *fixture, _ func()) body {
			limit := time.Duration(0)
			return f.step("step", nil, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, limit)
				defer cancel()
				limit = time.Hour
				return orElse(f.send("build", "v2"), f.send("undo", "v2"))(ctx)
			})
		},
		"a step beside a failure": func(f *fixture, _ func()) body {
			return beside(f.step("a", nil, fail(errBroken)), f.step("b", nil, f.send("deploy", "v1")))
		},
		"a goroutine beside a failure": func(f *fixture, _ func()) body {
			return beside(goroutine("a", f.call("read", runs.Idempotent), fail(errBroken)), goroutine("b", f.send("deploy", "v1")))
		},
	} {
		f := inMemory(t)
		ctx, cancel := context.WithCancel(t.Context())
		job := inOrder(start(f, cancel), waits, f.send("deploy", "v2"))
		err := f.runIn(ctx, job)
		for range 3 {
			f.approveAll()
			err = f.run(job)
		}
		assert.NoError(t, err, name)
	}
}

func TestConsentToAMoveIsGivenOnce(t *testing.T) {
	f := inMemory(t)
	require.ErrorIs(t, f.run(inOrder(f.send("mail", "a"), waits)), runs.ErrPaused)
	moved := inOrder(inSection(f.send("mail", "a")), waits, inSection(f.send("mail", "b")))
	require.ErrorIs(t, f.run(moved), runs.ErrRepeat)
	f.opts.RepeatSideEffects = true
	require.ErrorIs(t, f.run(moved), runs.ErrPaused)
	f.opts.RepeatSideEffects = false
	f.approveAll()
	require.NoError(t, f.run(moved))
}

func TestAMoveIsSeenWhateverElseTheRunHasDone(t *testing.T) {
	for name, job := range map[string]func(f *fixture, place func(body) body) body{
		"a keyed call that is no tool": func(f *fixture, place func(body) body) body {
			return place(func(ctx context.Context) error {
				return f.do(ctx, runs.Call{Name: "charge", Effect: runs.Idempotent, Keyed: true})
			})
		},
		"a reaction to a pause that is still open": func(f *fixture, place func(body) body) body {
			return orElse(waits, place(f.send("mail", "a")))
		},
		"beside a failure": func(f *fixture, place func(body) body) body {
			return inSection(inOrder(ignoring(f.step("a", nil, fail(errBroken))), f.step("b", nil, place(f.send("mail", "a")), waits)))
		},
	} {
		f := inMemory(t)
		require.ErrorIs(t, f.run(inOrder(job(f, func(code body) body { return code }), waits)), runs.ErrPaused, name)
		assert.ErrorIs(t, f.run(job(f, inSection)), runs.ErrRepeat, name)
	}
}

// damage replaces the first old on a line of the journal, and takes away the state file.
func damage(t *testing.T, dir string, line int, old, now string) {
	lines := slices.Collect(bytes.Lines([]byte(readFile(t, dir, "journal.jsonl"))))
	require.Contains(t, string(lines[line]), old)
	lines[line] = bytes.Replace(lines[line], []byte(old), []byte(now), 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "journal.jsonl"), slices.Concat(lines...), 0o600))
	require.NoError(t, os.Remove(filepath.Join(dir, "state.json")))
}

func TestASecondRepairKeepsEqualAttemptsOfTheFirst(t *testing.T) {
	f, dir := onDisk(t)
	budget := runs.Budget{Tokens: 5000} // Its ids make an attempt long enough to be stored as a repeat.
	require.NoError(t, f.run(under(budget, under(budget, f.call("a", runs.Idempotent), f.pay(10), f.pay(10), f.pay(10)))))
	for _, line := range []int{2, 1} {
		damage(t, dir, line, "a/1", "b/1")
		_, err := f.Repair(t.Context(), "r")
		require.NoError(t, err)
		assert.EqualValues(t, 30, f.load().Summary.Cost.USD)
	}
}

func TestADamagedLineRaisesNoLimit(t *testing.T) {
	f, dir := onDisk(t)
	f.opts.Budget = runs.Budget{USD: 100, Tokens: 500}
	require.ErrorIs(t, f.run(fail(errBroken)), errBroken)
	f.opts.Budget.Tokens = 400
	require.ErrorIs(t, f.run(fail(errBroken)), errBroken)
	damage(t, dir, 2, `"usd":100`, `"usd":900`)
	_, err := f.Repair(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, runs.Amount{USD: 100, Tokens: 400}, f.load().Limit)
}

// Lines that a kill left behind the repair record would be charged again by the next repair.
func TestARepairReplacesTheJournalAtOnce(t *testing.T) {
	f, dir := onDisk(t)
	require.NoError(t, f.run(inOrder(f.call("a", runs.Idempotent), f.pay(10))))
	damage(t, dir, 1, "a/1", "b/1")
	damaged, other := string(f.journal()), t.TempDir()
	require.NoError(t, os.Link(filepath.Join(dir, "journal.jsonl"), filepath.Join(other, "link")))
	_, err := f.Repair(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, damaged, readFile(t, other, "link"))
}

func TestARunOfFormatOneIsRepairedInFormatOne(t *testing.T) {
	job := func(f *fixture) body { return inOrder(f.pay(10), f.send("mail", "a"), f.pay(20)) }
	whole := inMemory(t)
	require.NoError(t, whole.run(job(whole)))
	old := bytes.Replace(regexp.MustCompile(`,"sum":"\w+"`).ReplaceAll(whole.journal(), nil), []byte(`"version":2`), []byte(`"version":1`), 1)
	lines := slices.Collect(bytes.Lines(old))
	f := withJournal(t, damages(lines, 1)["unreadable"])
	done, err := f.Repair(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, []string{"mail/1"}, done.Forgotten)
	require.ErrorIs(t, f.run(job(f)), runs.ErrRepeat)
	f.opts.RepeatSideEffects = true
	require.NoError(t, f.run(job(f)))
	assert.EqualValues(t, 60, f.load().Summary.Cost.USD)
	assert.NotContains(t, string(f.journal()), `"sum"`)
}

func inParallel(keys []string, branch func(i int) body) body {
	return func(ctx context.Context) error {
		return runs.Parallel(ctx, keys, 1, func(ctx context.Context, i int) error { return branch(i)(ctx) })
	}
}

func TestAMoveAcrossGoroutinesIsNotRepeatedUnasked(t *testing.T) {
	people, numbers := []string{"ada", "bob"}, []string{"0", "1"}
	f := inMemory(t)
	mail := func(i int) body { return f.send("mail", people[i]) }
	reworded := func(i int) body { return f.send("mail", "dear "+people[i]) }
	read := func(int) body { return f.call("read", runs.Idempotent) }
	readAndMail := func(i int) body { return inOrder(read(i), mail(i)) }
	loop := inOrder(mail(0), mail(1))
	for name, change := range map[string]struct{ before, after body }{
		"from a loop to Parallel":           {loop, inParallel(people, mail)},
		"from a loop to Parallel, reworded": {loop, inParallel(people, reworded)},
		"from a loop to goroutines":         {loop, together(mail(0), mail(1))},
		"from Parallel to a loop":           {inParallel(people, mail), loop},
		"from goroutines to a loop":         {together(mail(0), mail(1)), loop},
		"to other keys":                     {inParallel(numbers, mail), inParallel(people, mail)},
		"to after Parallel":                 {inParallel(people, readAndMail), inOrder(inParallel(people, read), reworded(0))},
		"to before Parallel":                {inParallel(people, readAndMail), inOrder(loop, inParallel(people, read))},
	} {
		f.opts.ID = strings.NewReplacer(" ", "-", ",", "").Replace(name)
		require.ErrorIs(t, f.run(inOrder(change.before, waits)), runs.ErrPaused, name)
		assert.ErrorIs(t, f.run(inOrder(change.after, waits)), runs.ErrRepeat, name)
		assert.Empty(t, f.made, name)
		assert.ErrorIs(t, f.run(inOrder(change.before, waits)), runs.ErrPaused, name)
	}
}

func TestEqualSideEffectsOfUnchangedBranchesNeedNoConsent(t *testing.T) {
	keys := []string{"a", "b"}
	for name, start := range map[string]func(build body, firstWaits func(int) body) body{
		"Parallel":   func(_ body, firstWaits func(int) body) body { return inParallel(keys, firstWaits) },
		"goroutines": func(_ body, firstWaits func(int) body) body { return together(firstWaits(0), firstWaits(1)) },
		"a reaction to a branch's pause": func(build body, firstWaits func(int) body) body {
			return orElse(inParallel(keys, firstWaits), build)
		},
		"a reaction in other goroutines": func(build body, firstWaits func(int) body) body {
			return orElse(inParallel(keys, firstWaits), inParallel([]string{"c", "d"}, func(int) body { return build }))
		},
	} {
		f := inMemory(t)
		build := f.send("build", "all")
		job := inOrder(start(build, func(i int) body { return []body{inOrder(waits, build), build}[i] }), inSection(build))
		require.ErrorIs(t, f.run(job), runs.ErrPaused, name)
		f.approveAll()
		assert.NoError(t, f.run(job), name)
		assert.Equal(t, []string{"build", "build"}, f.made, name)
	}
}

// A resume cannot tell these two apart, so the unchanged code has to ask too.
func TestACallThatABranchSkipsBesideAPauseNeedsConsent(t *testing.T) {
	keys := []string{"a", "b"}
	for _, moved := range []bool{true, false} {
		f := inMemory(t)
		mail := f.send("mail", "bob")
		branches := func(a, b body) body { return inParallel(keys, func(i int) body { return []body{a, b}[i] }) }
		before := inOrder(orElse(branches(waits, inOrder()), branches(inOrder(), mail)), mail)
		after := before
		if moved {
			before, after = branches(waits, mail), inOrder(branches(waits, inOrder()), mail)
		}
		require.ErrorIs(t, f.run(before), runs.ErrPaused)
		f.approveAll()
		require.ErrorIs(t, f.run(after), runs.ErrRepeat)
		assert.Empty(t, f.made)
		f.opts.RepeatSideEffects = true
		require.NoError(t, f.run(after))
	}
}

// randomJob nests equal side effects and pauses in sequences, goroutines and sections.
func (f *fixture) randomJob(random *rand.Rand, depth int) body {
	if depth == 0 || random.IntN(3) == 0 {
		return []body{f.send("mail", "ada"), f.send("mail", "bob"), waits}[random.IntN(3)]
	}
	parts := []body{f.randomJob(random, depth-1), f.randomJob(random, depth-1)}
	keys := [][]string{{"a", "b"}, {"b", "c"}}[random.IntN(2)]
	return []body{
		inOrder(parts...), inSection(inOrder(parts...)), together(parts...), inParallel(keys, func(i int) body { return parts[i] }),
	}[random.IntN(4)]
}

func TestRandomUnchangedJobsNeedNoConsent(t *testing.T) {
	for seed := range uint64(100) {
		f := inMemory(t)
		job := inOrder(f.randomJob(rand.New(rand.NewPCG(seed, 0)), 3), waits, f.send("mail", "ada"))
		err := f.run(job)
		for resumes := 0; errors.Is(err, runs.ErrPaused) && resumes < 10; resumes++ {
			f.approveAll()
			err = f.run(job)
		}
		require.NoError(t, err, "seed %d", seed)
	}
}
