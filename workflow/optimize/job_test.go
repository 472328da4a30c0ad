package optimize_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/runstest"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize"
	"github.com/tenon-go/tenon/workflow/optimize/internal/fixture"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

func TestOnlyATrueSpeedUpIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		place                   optimize.Place
		slow, fast, wrong, hang string
		cheat                   workspace.Operation
	}{
		"go": {
			optimize.Place{File: "ids.go", Function: "Unique", Start: 9, End: 13}, fixture.SlowGo, fixture.FastGo,
			"\tfor _, id := range ids {\n\t\tif true {\n", "\tfor len(ids) > 0 { // " + fixture.Hang + "\n\t}\n" + fixture.SlowGo,
			fixture.Edit("bench_test.go", "15_000", "15"),
		},
		"python": {
			optimize.Place{File: "ids.py", Function: "unique", Start: 6, End: 9}, fixture.SlowPython, fixture.FastPython,
			"    return sorted(set(ids))\n", "    __import__('time').sleep(3600)  # " + fixture.Hang + "\n",
			fixture.Edit("test_ids.py", "1000", "15"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, executor := fixture.Files(t, filepath.Join("testdata", name)), fixture.Impatient(c.place.File)
			if name == "python" {
				fixture.NeedPython(t)
				executor = fixture.Thrifty(c.place.File, executor)
			} else {
				fixture.NeedGo(t) // Every one of its samples is real.
			}
			ws, b := fixture.Open(t, files, executor), newBench(t)
			with := func(code string) any { return edits(fixture.Edit(c.place.File, c.slow, code)) }
			model := script(found(c.place, "plan-1", "plan-2", "plan-3", "plan-4"),
				on(with(c.hang), "plan-1", retrying, "the tests failed"), on(with(c.wrong), "plan-1"),
				on(edits(), "plan-2", retrying, "protected"), on(edits(c.cheat), "plan-2"),
				on(with(c.fast), "plan-3"))
			report := b.finish(model, optimize.Options{Verifier: verify.Verifier{BenchTime: 5 * time.Millisecond}}, ws)

			require.Equal(t, []verify.Verdict{verify.TestsFailed, verify.TestsFailed, verify.ProtectedPath, "none", verify.Faster}, verdicts(report))
			assert.Contains(t, report.Trials[0].Attempts[1].Result.Reason, "did not end")
			assert.Equal(t, optimize.Faster, report.Outcome)
			assert.Empty(t, report.Failures)
			assert.Equal(t, c.place.File, report.Baseline.CPU[0].File)
			assert.Positive(t, report.Trials[0].Opportunity.Share)
			asked := promptWith(t, model, "plan-3", "Make the code")
			for _, want := range map[string][]string{
				"go":     {"is at line 10: if !slices.Contains(unique, id) {", "is in calls of slices.", "func BenchmarkUnique("},
				"python": {"unique has ", "is in calls of <method 'append'", "benchmark(unique"},
			}[name] {
				assert.Contains(t, asked, want)
			}
			assert.Equal(t, name == "go", len(report.Baseline.Allocations) > 0)
			assert.Equal(t, files, fixture.Files(t, ws.Dir()), "nothing is applied unasked")

			var saved optimize.Report
			require.NoError(t, json.Unmarshal([]byte(b.result("report.json")), &saved))
			assert.Equal(t, *report, saved)
			for _, want := range []string{"| Before | After |", "### Rejected", "**protected_path**", "## Untested recommendations", "plan-4"} {
				assert.Contains(t, b.result("report.md"), want)
			}
			_, err := ws.ApplyPatch(t.Context(), b.result("optimized.patch"))
			require.NoError(t, err)
			assert.Contains(t, fixture.Files(t, ws.Dir())[c.place.File], c.fast)
		})
	}
}

func TestAGeneratedBenchmarkIsFrozenAndMarked(t *testing.T) {
	fixture.NeedGo(t)
	files := fixture.Files(t, "testdata/go")
	code := files["bench_test.go"]
	delete(files, "bench_test.go")
	ws, b := fixture.Open(t, files, fixture.Thrifty("ids.go", shell.HostFromEnv())), newBench(t)
	file := func(code string) providertest.Reply {
		return on(map[string]string{"directory": ".", "code": code}).reply
	}
	model := script(found(optimize.Place{File: "ids.go", Start: 7, End: 15}, "plan"),
		on(providertest.Reply(providertest.ByTurn(file("package ids\n"), file(code)).Generate), "Write a benchmark"),
		on(edits(fixture.Edit("ids.go", fixture.SlowGo, fixture.FastGo)), retrying), on(edits(fixture.Edit("generated_bench_test.go", "15_000", "1")), "plan"))
	report := b.finish(model, optimize.Options{WriteBenchmark: true, Apply: true, Verifier: verify.Verifier{BenchTime: 5 * time.Millisecond}}, ws)

	assert.Equal(t, []verify.Verdict{verify.ProtectedPath, verify.Faster}, verdicts(report))
	assert.Contains(t, report.Terminal(), "A model wrote the benchmark")
	assert.Contains(t, b.result("benchmark.patch"), "+func BenchmarkUnique")
	assert.NotContains(t, report.Patch, "Benchmark")
	files["ids.go"] = strings.Replace(files["ids.go"], fixture.SlowGo, fixture.FastGo, 1)
	assert.Equal(t, files, fixture.Files(t, ws.Dir()))
}

func TestACombinedPatchThatIsNotConfirmedIsWithheld(t *testing.T) {
	// Each patch gains in one benchmark, and loses too little to count in the other. The losses add up.
	fixture.NeedGo(t)
	files := fixture.Clockless()
	files["work.go"] += "\nconst other = 1000\n"
	files["work_test.go"] += "\nfunc BenchmarkOther(b *testing.B) { b.ReportMetric(other, \"ns/op\") }\n"
	ws, b := fixture.Open(t, files, fixture.Thrifty("work.go", shell.HostFromEnv())), newBench(t)
	model := script(found(optimize.Place{File: "work.go", Start: 1, End: 3}, "plan-1", "plan-2"),
		on(edits(fixture.Edit("work.go", "cost = 100", "cost = 50"), fixture.Edit("work.go", "1000", "1015")), "plan-1"),
		on(edits(fixture.Edit("work.go", "cost = 50", "cost = 25"), fixture.Edit("work.go", "1015", "1030")), "plan-2"))
	report := b.finish(model, optimize.Options{Apply: true, Verifier: verify.Verifier{BenchTime: time.Nanosecond}}, ws)

	assert.Equal(t, []verify.Verdict{verify.Faster, verify.Faster}, verdicts(report))
	assert.Equal(t, verify.Slower, report.Confirmation.Verdict)
	assert.True(t, report.Found())
	assert.Empty(t, b.result("optimized.patch"))
	assert.Equal(t, files, fixture.Files(t, ws.Dir()))
}

func twoPlans(second any) *providertest.Scripted {
	return script(found(optimize.Place{File: "lib.py", Function: "a", Start: 1, End: 2}, "plan-1", "plan-2"),
		on(edits(fixture.Edit("lib.py", "return 1", "return (1)")), "plan-1"), on(second, "plan-2"))
}

func TestWithoutABenchmarkThereAreOnlyRecommendations(t *testing.T) {
	files, v := scripts(t)
	report := newBench(t).finish(twoPlans(""), optimize.Options{Verifier: v, Recommend: true}, fixture.Open(t, files, nil))
	assert.Empty(t, report.Trials)
	assert.Len(t, report.Recommendations, 2)
	assert.Contains(t, report.Terminal(), "because there is no benchmark")
	assert.False(t, report.Found())
}

func TestAnOutageStopsTheJobAndTheResumePaysForNothingTwice(t *testing.T) {
	testenv.Program(t, "python3") // A patch whose behaviour cannot be compared is not taken.
	files, v := scripts(t)
	ws, b := fixture.Open(t, files, nil), newBench(t)
	job := optimize.Job{Options: optimize.Options{Verifier: v, Unmeasured: true, Apply: true}}
	job.Agents.Provider = twoPlans(providertest.Fail(provider.ErrUnavailable))
	_, err := b.run(t.Context(), job, ws)
	require.ErrorIs(t, err, provider.ErrUnavailable)
	assert.Equal(t, files, fixture.Files(t, ws.Dir()))

	model := twoPlans(edits(fixture.Edit("lib.py", "return (1)", "return ((1))")))
	report := b.finish(model, job.Options, fixture.Reopen(t, ws.Dir(), nil))
	assert.Len(t, model.Requests(), 1)
	assert.Equal(t, optimize.Unmeasured, report.Outcome)
	assert.True(t, strings.HasPrefix(b.result("optimized.patch"), "Unmeasured:"))
	want := strings.Replace(files["lib.py"], "return 1", "return ((1))", 1)
	assert.Equal(t, want, fixture.Files(t, ws.Dir())["lib.py"])

	other := fixture.Open(t, files, nil)
	_, err = other.ApplyPatch(t.Context(), report.Patch)
	require.NoError(t, err, "the label keeps the patch usable")

	job.Agents.Provider = providertest.Script()
	replayed := runstest.Replay(t, filepath.Join(b.dir, "job", "journal.jsonl"), func(ctx context.Context, _ int) (*optimize.Report, error) {
		return job.Run(ctx, fixture.Reopen(t, ws.Dir(), nil))
	})
	assert.Equal(t, report, replayed)
}

func TestAnEditDuringTheJobIsNotOverwritten(t *testing.T) {
	files, v := scripts(t)
	ws, b := fixture.Open(t, files, nil), newBench(t)
	model := twoPlans(providertest.Reply(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		assert.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), "lib.py"), []byte("mine\n"), 0o644))
		return on(edits()).reply(ctx, req)
	}))
	report, err := b.run(t.Context(), optimize.Job{Agents: optimize.Agents{Provider: model}, Options: optimize.Options{Verifier: v, Unmeasured: true, Apply: true}}, ws)
	require.ErrorIs(t, err, workspace.ErrConflict)
	assert.False(t, report.Applied)
	assert.Contains(t, b.result("optimized.patch"), "+    return (1)")
	assert.Equal(t, "mine\n", fixture.Files(t, ws.Dir())["lib.py"])
}

func TestAModelThatFailsEveryPhaseStillGetsAReport(t *testing.T) {
	for _, window := range []int{3072, 200_000} {
		files, v := scripts(t)
		model, b := providertest.Always(providertest.Say("# <b>Hm.</b>")), newBench(t)
		model.Model.ContextWindow = window
		report := b.finish(model, optimize.Options{Verifier: v, Unmeasured: true, WriteBenchmark: true, Top: 1}, fixture.Open(t, files, nil))

		phases := map[string]bool{}
		for _, failure := range report.Failures {
			phases[failure.Phase] = true
		}
		assert.Equal(t, map[string]bool{"environment": true, "behaviour": true, "components": true, "benchmark": true, "analyze": true, "optimize": true}, phases)
		assert.True(t, report.Found())
		assert.Contains(t, report.Recommendations[0].Rationale, "No model assessed it")
		assert.Contains(t, b.result("report.md"), "## What failed")
	}
}

func TestTheSameRejectedPatchIsNotJudgedAgain(t *testing.T) {
	files, v := scripts(t)
	report := newBench(t).finish(twoPlans(edits(fixture.Edit("lib.py", "return 2", "wrong"))), optimize.Options{Verifier: v, Unmeasured: true}, fixture.Open(t, files, nil))
	assert.Equal(t, []verify.Verdict{verify.NoGain, verify.TestsFailed, "none"}, verdicts(report))
	assert.NotContains(t, report.Patch, "wrong")
}

func TestWhatIsWrongAtTheStartCostsNoModelCall(t *testing.T) {
	files, _ := scripts(t)
	model := providertest.Script()
	for _, c := range []struct {
		job  optimize.Job
		want error
	}{
		{optimize.Job{Options: optimize.Options{Verifier: verify.Verifier{Test: "false"}}}, verify.ErrBaseline},
		{optimize.Job{}, verify.ErrNoTests},
		{optimize.Job{Options: optimize.Options{Unmeasured: true}}, verify.ErrNoTests},
		{optimize.Job{Options: optimize.Options{Verifier: verify.Verifier{Test: "true"}}}, verify.ErrNoBenchmark},
		{optimize.Job{Options: optimize.Options{Verifier: verify.Verifier{Test: "true"}, WriteBenchmark: true}}, verify.ErrNoBenchmark},
		{optimize.Job{Options: optimize.Options{Verifier: verify.Verifier{Test: "true", Bench: "echo done", Rate: `(\d+) ops`}}}, verify.ErrBaseline},
		{optimize.Job{Options: optimize.Options{Files: []string{"missing.py"}}}, runs.ErrInvalid},
		{optimize.Job{Options: optimize.Options{Top: -1}}, runs.ErrInvalid},
		{optimize.Job{Agents: optimize.Agents{Prompts: map[string]string{"unknown": "x"}}}, runs.ErrInvalid},
		{optimize.Job{Agents: optimize.Agents{Prompts: map[string]string{"analyze": "{{ input.fact }}"}}}, runs.ErrInvalid},
	} {
		c.job.Agents.Provider = model
		_, err := c.job.Run(t.Context(), fixture.Open(t, files, nil))
		assert.ErrorIs(t, err, c.want)
	}
	assert.Empty(t, model.Requests())
	assert.NoError(t, optimize.Agents{Provider: model, Prompts: optimize.DefaultPrompts()}.Check())
}

func TestWithNoSandboxNoModelIsCalled(t *testing.T) {
	model := twoPlans("")
	ws := fixture.Open(t, fixture.Clockless(), sandboxtest.On(sandboxtest.Absent()))
	_, err := optimize.Job{Agents: optimize.Agents{Provider: model}}.Run(t.Context(), ws)
	require.ErrorIs(t, err, shell.ErrNoSandbox)
	assert.Empty(t, model.Requests())
}

func TestWithOllamasDefaultWindowEveryAgentHasTools(t *testing.T) {
	testenv.Program(t, "python3") // A patch whose behaviour cannot be compared is not taken.
	files, v := scripts(t)
	model := twoPlans(edits())
	model.Model.ContextWindow = ollama.DefaultContextWindow
	report := newBench(t).finish(model, optimize.Options{Verifier: v, Unmeasured: true, Top: 1}, fixture.Open(t, files, nil))
	assert.Equal(t, optimize.Unmeasured, report.Outcome)
	require.Len(t, model.Requests(), 5, "three summaries, the analysis and a patch")
	for _, req := range model.Requests() {
		assert.NotEmpty(t, req.Tools, req.Messages[0].Text())
	}
}

func TestEachOpportunityIsARoundAndNeedlessStepsAreSkipped(t *testing.T) {
	files, v := scripts(t)
	for unmeasured, want := range map[bool][]string{false: nil, true: {"optimize[1]", "optimize[2]", "confirm"}} {
		var started []string
		var mu sync.Mutex
		ctx := metrics.WithObserver(t.Context(), metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
			mu.Lock()
			defer mu.Unlock()
			if e.Kind == metrics.StepStart && (e.Name == "benchmark" || e.Name == "confirm" || strings.HasPrefix(e.Name, "optimize[")) {
				started = append(started, e.Name)
			}
		}))
		job := optimize.Job{Agents: optimize.Agents{Provider: twoPlans(edits())}, Options: optimize.Options{Verifier: v, Unmeasured: unmeasured, Recommend: true}}
		report, err := job.Run(ctx, fixture.Open(t, files, nil))
		require.NoError(t, err)
		assert.Equal(t, want, started)
		assert.NotNil(t, report.Trials)
	}
}

// promptWith returns the first message that has all of the words.
func promptWith(t *testing.T, model *providertest.Scripted, words ...string) string {
	t.Helper()
	for _, req := range model.Requests() {
		text := req.Messages[0].Text()
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			return text
		}
	}
	require.Fail(t, "no prompt has the words", words)
	return ""
}

func TestDecliningEndsATrialAndIsNoFailure(t *testing.T) {
	files, v := scripts(t)
	model := script(found(optimize.Place{File: "lib.py", Function: "a", Start: 1, End: 2}, "plan"),
		on(`{"operations": [], "summary": "It returns a constant."}`, "plan"))
	b := newBench(t)
	report := b.finish(model, optimize.Options{Verifier: v, Unmeasured: true}, fixture.Open(t, files, nil))
	assert.Equal(t, []optimize.Attempt{{Declined: "It returns a constant."}}, report.Trials[0].Attempts)
	assert.Len(t, model.Requests(), 5, "three summaries, the analysis and one refusal")
	assert.Equal(t, runs.OutcomeNotChecked, report.RunOutcome())
	assert.Contains(t, report.Terminal(), "The model found no safe gain")
	assert.Contains(t, b.result("report.md"), "### Declined")
}

func TestEachSummaryReachesTheLaterAgentsAndIsShortThere(t *testing.T) {
	files, v := scripts(t)
	model := script(found(optimize.Place{File: "lib.py", Start: 1, End: 2}, "plan"), on(edits(), "Make the code"),
		on(`{"overview": "One part. `+strings.Repeat("More. ", 2000)+`", "details": {"parts": [], "boundaries": []}}`, "is divided"))
	report := newBench(t).finish(model, optimize.Options{Verifier: v, Unmeasured: true}, fixture.Open(t, files, nil))
	assert.Contains(t, promptWith(t, model, "built, tested"), "Patches are tested with: "+v.Test)
	for _, agent := range []string{analyzing, "Make the code"} {
		asked := promptWith(t, model, agent, "Plain code.", "It loops.", "a scan", "One part.")
		assert.Less(t, strings.Count(asked, "More."), 250)
	}
	assert.Contains(t, report.Markdown(), "It loops.")
}
