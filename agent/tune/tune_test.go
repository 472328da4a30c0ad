package tune_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/tune"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func TestABetterPromptIsKeptAndItsGainIsThatOfTheTest(t *testing.T) {
	report := run(t, newTuner(proposing("L1 V1 V2 V3 T1"), 1), "base")
	assert.Equal(t, "L1 V1 V2 V3 T1\n", report.Prompt)
	assert.Equal(t, 1.0, report.Validation.After.Mean)
	assert.InDelta(t, 1.0/3, report.Gain.Delta, 1e-9)
	assert.Equal(t, eval.Noise, report.Gain.Verdict)
	assert.Contains(t, report.Markdown(), "from 0.000 to 0.333")
	assert.Contains(t, report.Markdown(), "-base")

	data, err := json.Marshal(report)
	require.NoError(t, err)
	var read tune.Report
	require.NoError(t, json.Unmarshal(data, &read))
	assert.Equal(t, report.Markdown(), read.Markdown())
}

func TestALossOnTheTestIsReportedAndDecidesNothing(t *testing.T) {
	report := run(t, newTuner(proposing("L1 V1"), 1), "T1 T2 T3")
	assert.Equal(t, "L1 V1\n", report.Prompt)
	assert.Equal(t, -1.0, report.Gain.Delta)
}

func TestAWorsePromptIsReverted(t *testing.T) {
	proposer := proposing("V1 V2 V3", "L1 L2 L3", "L1 V2", "L1 V1 again")
	report := run(t, newTuner(proposer, 4), "V1")
	assert.Equal(t, "V1", report.Prompt)
	assert.Equal(t, []string{"reverted", "reverted", "reverted", "reverted"}, fates(report))
	assert.Nil(t, report.Candidates[0].Validation, "no better on the batch, so never validated")
	assert.Zero(t, *report.Candidates[1].Validation)
	assert.Equal(t, eval.Same, report.Gain.Verdict)
	assert.Contains(t, sent(t, proposer)[2], "+L1 L2 L3", "the proposer is told what was rejected")
}

func TestTheResultIsNeverWorseOnValidation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() string {
		return "knows " + strings.Join(slices.DeleteFunc(slices.Clone(nine), func(string) bool { return random.IntN(2) == 0 }), " ")
	}
	changed := 0
	for range 100 {
		baseline := draw()
		report := run(t, newTuner(proposing(draw(), draw(), draw(), draw()), 4), baseline)
		if report.Prompt != baseline {
			changed++
			assert.Greater(t, strings.Count(report.Prompt, "V"), strings.Count(baseline, "V"))
		}
	}
	assert.Greater(t, changed, 20)
}

func TestTestAndValidationCasesNeverReachTheProposer(t *testing.T) {
	proposer := proposing("L1 V1", "L1 L2", secret("V3"), "L1 L2 V1 V2", "nothing")
	tuner := newTuner(proposer, 5)
	subject := tuner.Subject
	tuner.Subject = func(prompt string) eval.Subject[string, string] {
		return func(ctx context.Context, in string) (string, error) {
			if strings.HasPrefix(in, "ask-T") {
				assert.Len(t, proposer.Requests(), 5, "the test is run after the last proposal")
			}
			return subject(prompt)(ctx, in)
		}
	}
	assert.Equal(t, "it copies expected answers", run(t, tuner, "base").Candidates[2].Reason)
	all := strings.Join(sent(t, proposer), "\n")
	assert.NotRegexp(t, `T\d`, all)
	assert.NotRegexp(t, `(ask|id)-V|secret_of_V[12]`, all)
	for _, shown := range []string{"ask-L1", "wrong-about-ask-L1", "wanted " + secret("L1")} {
		assert.Contains(t, all, shown)
	}
}

func TestTheProposerSeesTraces(t *testing.T) {
	look := tool.New(tool.Spec{Name: "look", Description: "Looks."}, func(context.Context, struct{}) (string, error) { return "", errors.New("too dark") })
	proposer := proposing("other")
	tuner := newTuner(proposer, 1)
	tuner.Subject = func(prompt string) eval.Subject[string, string] {
		return eval.Agent(&agent.Loop{Prompt: prompt, Tools: []tool.Tool{look}, Provider: providertest.ByTurn(providertest.Call("look", "{}"), providertest.Say("no"))})
	}
	run(t, tuner, "base")
	assert.Contains(t, sent(t, proposer)[0], "look {} failed: too dark")
}

func TestAPromptThatIsBestOnOneCaseCanBeAParent(t *testing.T) {
	prompts := []string{"L1 V3"} // Worse than the baseline, but for V3.
	for i := range 11 {
		prompts = append(prompts, strings.Repeat("useless ", i+1))
	}
	report := run(t, newTuner(proposing(prompts...), len(prompts)), "V1 V2")
	parents := map[int]bool{}
	for _, c := range report.Candidates {
		parents[c.Parent] = true
	}
	assert.Equal(t, map[int]bool{0: true, 1: true}, parents)
	assert.Equal(t, "V1 V2", report.Prompt)
}

func TestCandidatesThatAreRefusedAreNotTried(t *testing.T) {
	cutOff := providertest.Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "<prompt>L1 V1"), Stop: provider.StopLength})
	for _, c := range []struct {
		reply  providertest.Reply
		reason string
	}{
		{providertest.Say("L1 V1 say " + secret("L2")), `copies expected answers, such as ["secret_of_L2"]`},
		{providertest.Say("L1 V1 say **SECRET_OF_V2**."), "copies"},
		{providertest.Say("<prompt> </prompt>"), "empty"},
		{providertest.Say("```md\n base \n```"), "repeats"},
		{providertest.Say("L1 V1 rudely"), "be polite"},
		{cutOff, "no whole prompt"},
	} {
		tuner := newTuner(providertest.Always(c.reply), 1)
		tuner.Validators = []agent.Validator[string]{func(_ context.Context, prompt string) error {
			if strings.Contains(prompt, "rudely") {
				return errors.New("be polite")
			}
			return nil
		}}
		subject := tuner.Subject
		tuner.Subject = func(prompt string) eval.Subject[string, string] {
			assert.Equal(t, "base", prompt)
			return subject(prompt)
		}
		report := run(t, tuner, "base")
		assert.Equal(t, []string{"refused"}, fates(report), c.reason)
		assert.Contains(t, report.Candidates[0].Reason, c.reason)
	}
}

func TestAnOverflowStopsTheTuningOnlyIfTheBriefCausedIt(t *testing.T) {
	cutOff := providertest.Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "<prompt>L1"), Stop: provider.StopLength})
	overflow := providertest.Fail(provider.ErrContextOverflow)
	assert.Equal(t, []string{"refused"}, fates(run(t, newTuner(providertest.Script(cutOff, overflow), 1), "base")))
	_, err := newTuner(providertest.Script(overflow), 1).Run(t.Context(), "base")
	assert.ErrorIs(t, err, provider.ErrContextOverflow)
}

func TestATestAnswerInThePromptIsFlagged(t *testing.T) {
	report := run(t, newTuner(proposing("L1 V1 "+secret("T2")), 1), "base")
	assert.Equal(t, []string{"id-T2"}, report.Leaked)
	assert.Contains(t, report.Markdown(), "overstated")
}

func TestTheSearchEndsWhenNothingFails(t *testing.T) {
	report := run(t, newTuner(proposing(), 5), "L1 L2 L3")
	assert.Empty(t, report.Candidates)
	assert.Contains(t, report.Stopped, "no training case")
}

// costly makes each trial one model call of 1,000 tokens, and counts the calls of each prompt and input.
func costly(tuner *textTuner, before func(call int) error) map[string]int {
	var mu sync.Mutex
	paid, calls := map[string]int{}, 0
	model := providertest.Always(func(_ context.Context, req *provider.Request) (*provider.Response, error) {
		mu.Lock()
		defer mu.Unlock()
		calls++
		if err := before(calls); err != nil {
			return nil, err
		}
		in := req.Messages[0].Text()
		paid[req.System+in]++
		return &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, answer(req.System, in)), Usage: metrics.Usage{Input: 10, Output: 990}}, nil
	})
	model.Model.MaxTokens = 1000
	tuner.Subject = func(prompt string) eval.Subject[string, string] {
		return eval.Agent(&agent.Loop{Prompt: prompt, Provider: model})
	}
	return paid
}

func TestABudgetEndsTheSearchWithEnoughLeftForTheTest(t *testing.T) {
	prompts := []string{"L1 V1 T1"}
	for i := range 30 {
		prompts = append(prompts, strings.Repeat("useless ", i+1))
	}
	tuner := newTuner(proposing(prompts...), len(prompts))
	costly(tuner, func(int) error { return nil })
	tuner.Budget.Tokens = 45_000
	report := run(t, tuner, "base")
	assert.Contains(t, report.Stopped, "budget")
	assert.Equal(t, "L1 V1 T1\n", report.Prompt)
	assert.Positive(t, report.Gain.Delta)
	assert.LessOrEqual(t, report.Summary.Usage.Total(), 45_000)
}

func TestAResumeFromAnyCallPaysForNothingTwice(t *testing.T) {
	tuning := func(failAt int) (*tune.Report, map[string]int) {
		proposer := proposing("L1 V1", "L1 L2 V1 V2 T1")
		tuner := newTuner(proposer, 2)
		paid := costly(tuner, func(call int) error {
			if call == failAt {
				return provider.ErrUnavailable
			}
			return nil
		})
		manager := &runs.Manager{Store: runs.NewMemoryStore()}
		execute := func() (*tune.Report, error) {
			return runs.Execute(t.Context(), manager, runs.Options{Name: "tune", ID: "1"}, "base", tuner.Run)
		}
		report, err := execute()
		if failAt > 0 {
			require.ErrorIs(t, err, provider.ErrUnavailable)
			assert.Nil(t, report.Gain)
			assert.Contains(t, report.Markdown(), "no gain is claimed")
			report, err = execute()
		}
		require.NoError(t, err)
		assert.Len(t, proposer.Requests(), 2)
		return report, paid
	}
	whole, wholePaid := tuning(0)
	require.Equal(t, []string{"kept", "kept"}, fates(whole))
	for failAt := 1; failAt <= len(wholePaid); failAt++ {
		report, paid := tuning(failAt)
		assert.Equal(t, wholePaid, paid)
		assert.Equal(t, whole.Candidates, report.Candidates)
		assert.Equal(t, whole.Gain, report.Gain)
	}
}

func TestAResumeUnderAnotherLabelIsRefused(t *testing.T) {
	tuner := newTuner(providertest.Always(providertest.Fail(provider.ErrUnavailable)), 1)
	tuner.Eval.Label, tuner.Eval.Suite.Labels = "small model", "model-labelled"
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	report, err := runs.Execute(t.Context(), manager, runs.Options{Name: "tune", ID: "1"}, "base", tuner.Run)
	require.ErrorIs(t, err, provider.ErrUnavailable)
	assert.Contains(t, report.Markdown(), "Measured: small model\nExpected answers: model-labelled\n")

	tuner.Eval.Label = "large model"
	_, err = runs.Execute(t.Context(), manager, runs.Options{Name: "tune", ID: "1"}, "base", tuner.Run)
	require.ErrorIs(t, err, runs.ErrDiverged)
}

func TestCasesAreDealtOutByInput(t *testing.T) {
	split := func(seed uint64, order func([]eval.Case[string, string])) map[eval.Split][]string {
		tuner := newTuner(proposing("other"), 1)
		cases := append(tuner.Eval.Suite.Cases, eval.Case[string, string]{ID: "twin", Input: "ask-L1"}, eval.Case[string, string]{ID: "tenth", Input: "x"})
		for i := range cases {
			cases[i].Split = ""
		}
		order(cases)
		tuner.Eval.Suite.Cases, tuner.Seed = cases, seed
		parts := run(t, tuner, "base").Split
		for name, ids := range parts {
			assert.Equal(t, slices.Contains(ids, "twin"), slices.Contains(ids, "id-L1"))
			parts[name] = slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id string) bool { return id == "twin" })
		}
		return parts
	}
	asIs := func([]eval.Case[string, string]) {}
	parts := split(0, asIs)
	assert.Equal(t, []int{4, 3, 3}, []int{len(parts[eval.Train]), len(parts[eval.Validation]), len(parts[eval.Test])})
	assert.Equal(t, parts, split(0, slices.Reverse))
	assert.NotEqual(t, parts, split(1, asIs))
}

func TestWrongDeclarationsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*textTuner){
		"needs an Eval":    func(t *textTuner) { t.Proposer = nil },
		"negative":         func(t *textTuner) { t.Iterations = -1 },
		"no case is left":  func(t *textTuner) { t.Eval.Suite.Cases = t.Eval.Suite.Cases[:6] },
		"same input as a ": func(t *textTuner) { t.Eval.Suite.Cases[8].Input = "ask-L1" },
	} {
		tuner := newTuner(proposing(), 1)
		spoil(tuner)
		_, err := tuner.Run(t.Context(), "base")
		assert.ErrorIs(t, err, eval.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
