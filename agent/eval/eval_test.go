package eval_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func sayOK(context.Context, string) (string, error) { return "ok", nil }

func fixed(value float64) func(context.Context, textCase, string) (eval.Score, error) {
	return func(context.Context, textCase, string) (eval.Score, error) { return eval.Score{Value: value}, nil }
}

func lookup() []tool.Tool {
	return []tool.Tool{tool.New(tool.Spec{Name: "look", Description: "Looks.", ReadOnly: true}, func(_ context.Context, in struct {
		At string `json:"at"`
	}) (string, error) {
		if in.At == "nothing" {
			return "", errors.New("not there")
		}
		return "seen", nil
	})}
}

func TestWeightsAndMinimums(t *testing.T) {
	e := numbered(1)
	e.PassAt, e.Scorers = 0.6, []textScorer{{Name: "a", Weight: 2, Score: fixed(0)}, {Name: "b", Weight: 3, Score: fixed(1)}, {Name: "shown", Score: fixed(0)}}
	report, err := e.Run(t.Context(), sayOK)
	require.NoError(t, err)
	assert.InDelta(t, 0.6, report.Mean, 1e-9)
	assert.Equal(t, 1.0, report.PassRate)

	e.Scorers[0].Min = 0.5
	report, err = e.Run(t.Context(), sayOK)
	require.NoError(t, err)
	assert.Zero(t, report.PassRate)
	assert.Equal(t, []string{"a"}, report.Cases[0].Trials[0].BelowMin)
}

func TestAFailingSubjectScoresZero(t *testing.T) {
	e := numbered(5)
	e.Timeout = time.Hour
	report, err := e.Run(t.Context(), func(_ context.Context, in string) (string, error) {
		switch in {
		case "0":
			return "ok", agent.ErrTurnLimit
		case "1":
			panic("boom")
		case "2":
			return "", runs.ErrBudget // Its own: the evaluation has none.
		}
		return "ok", nil
	})
	require.NoError(t, err)
	assert.True(t, report.Complete)
	assert.Equal(t, 3, report.Errors)
	assert.InDelta(t, 0.4, report.Mean, 1e-9)
	assert.InDelta(t, 0.4, report.Scorers[0].Mean, 1e-9)

	e.Timeout = time.Nanosecond
	_, run := resumable(e, func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "ok", nil })
	report, err = run(t.Context(), runs.Budget{})
	require.NoError(t, err)
	assert.Equal(t, 5, report.Errors)
}

func TestTrialsRunTogether(t *testing.T) {
	e := numbered(2)
	e.Repeat = 2
	var arrived sync.WaitGroup
	arrived.Add(4)
	_, run := resumable(e, func(context.Context, string) (string, error) { arrived.Done(); arrived.Wait(); return "ok", nil })
	report, err := run(t.Context(), runs.Budget{})
	require.NoError(t, err)
	assert.Len(t, report.Cases[1].Trials, 2)
}

func TestAgentsGetAFreshConversationAndNoExpectedAnswer(t *testing.T) {
	model := providertest.ByTurn(
		providertest.Calls(provider.ToolCall{Name: "look", Arguments: `{"at":"nothing"}`}, provider.ToolCall{Name: "look", Arguments: `{"at":"it"}`}),
		providertest.Say("ok"))
	report, err := numbered(3).Run(t.Context(), eval.Agent(agent.NewConversation(&agent.Loop{Prompt: "Answer.", Provider: model, Tools: lookup()})))
	require.NoError(t, err)
	assert.Equal(t, 1.0, report.PassRate)
	assert.Equal(t, 2.0, report.Turns)
	assert.Equal(t, 0.5, *report.ToolSuccess)
	assert.ElementsMatch(t, []eval.Step{
		{Tool: "look", Arguments: `{"at":"nothing"}`, Text: "not there", Failed: true}, {Tool: "look", Arguments: `{"at":"it"}`, Text: "seen"},
	}, report.Cases[2].Trials[0].Trace)
	for _, req := range model.Requests() {
		assert.Regexp(t, `^\d$`, req.Messages[0].Text())
	}
}

func TestWhatSaysNothingOfTheSubjectStopsTheEvaluation(t *testing.T) {
	for name, cause := range map[string]error{"outage": provider.ErrUnavailable, "key": provider.ErrAuth, "cancel": context.Canceled, "scorer": assert.AnError} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			e, asked, broken := numbered(4), map[string]int{}, true
			e.Concurrency = 1
			e.Scorers[0].Score = func(ctx context.Context, c textCase, out string) (eval.Score, error) {
				if broken && c.ID == "2" {
					return eval.Score{}, cause
				}
				return exact(ctx, c, out)
			}
			_, run := resumable(e, func(_ context.Context, in string) (string, error) {
				if broken && in == "2" && name != "scorer" {
					if name == "cancel" {
						cancel()
					}
					return "", cause
				}
				asked[in]++
				return "ok", nil
			})
			report, err := run(ctx, runs.Budget{})
			require.ErrorIs(t, err, cause)
			assert.False(t, report.Complete)
			assert.Equal(t, []string{"2", "3"}, report.Unfinished)
			assert.Equal(t, 1.0, report.PassRate)
			assert.Contains(t, report.Terminal(), "Incomplete")

			broken = false
			report, err = run(t.Context(), runs.Budget{})
			require.NoError(t, err)
			assert.Len(t, report.Cases, 4)
			assert.Equal(t, map[string]int{"0": 1, "1": 1, "2": 1, "3": 1}, asked)
		})
	}
}

func TestABudgetStopsAndALargerOneGoesOn(t *testing.T) {
	model := providertest.Always(providertest.Respond(provider.Response{
		Message: provider.TextMessage(provider.RoleAssistant, "ok"), Usage: metrics.Usage{Input: 10, Output: 490},
	}))
	model.Model.MaxTokens = 500
	subject := eval.Agent(&agent.Loop{Prompt: "Answer.", Provider: model})
	e := numbered(10)
	manager, run := resumable(e, subject)
	report, err := run(t.Context(), runs.Budget{Tokens: 3000})
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.NotEmpty(t, report.Cases)
	assert.Zero(t, report.Errors)
	_, err = eval.Compare(report, report)
	require.ErrorIs(t, err, eval.ErrInvalid)

	report, err = run(t.Context(), runs.Budget{Tokens: 100_000})
	require.NoError(t, err)
	assert.Len(t, model.Requests(), 10)
	assert.Equal(t, 5000, report.Spent.Usage.Total())

	journal, err := manager.Store.Read(t.Context(), "1")
	require.NoError(t, err)
	replayed, err := runs.Replay(t.Context(), journal, func(ctx context.Context, _ string) (*eval.Report, error) { return e.Run(ctx, subject) })
	require.NoError(t, err)
	assert.Equal(t, 1.0, replayed.Mean)
}

func TestAnAnswerThatTheBudgetHurriedIsNotScored(t *testing.T) {
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.ToolChoice == provider.ToolsNone {
			return providertest.Say("I had no time to look.")(ctx, req)
		}
		return providertest.Say("ok")(ctx, req)
	})
	_, run := resumable(numbered(1), eval.Agent(&agent.Loop{Prompt: "Answer.", Provider: model, Tools: lookup()}))
	report, err := run(t.Context(), runs.Budget{Tokens: 2000})
	require.ErrorIs(t, err, runs.ErrBudget)
	require.Len(t, model.Requests(), 1)
	assert.Empty(t, report.Cases)

	report, err = run(t.Context(), runs.Budget{Tokens: 1_000_000})
	require.NoError(t, err)
	assert.Equal(t, 1.0, report.PassRate)
}

func TestAPauseHoldsOnlyItsOwnCase(t *testing.T) {
	e := numbered(3)
	e.Concurrency = 1
	var answers atomic.Int32
	manager, run := resumable(e, func(ctx context.Context, in string) (string, error) {
		if in == "0" {
			return runs.Await[string](ctx, runs.Question{Name: "word", Text: "Which?"})
		}
		answers.Add(1)
		return "ok", nil
	})
	report, err := run(t.Context(), runs.Budget{})
	require.ErrorIs(t, err, runs.ErrPaused)
	assert.Equal(t, []string{"0"}, report.Unfinished)

	saved, err := manager.Load(t.Context(), "1")
	require.NoError(t, err)
	require.NoError(t, manager.Answer(t.Context(), "1", saved.Pauses[0].ID, "ok"))
	report, err = run(t.Context(), runs.Budget{})
	require.NoError(t, err)
	assert.Equal(t, 1.0, report.PassRate)
	assert.EqualValues(t, 2, answers.Load())
}

func TestWrongDeclarationsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*textEval){
		"no cases":           func(e *textEval) { e.Suite.Cases = nil },
		"also that of":       func(e *textEval) { e.Suite.Cases[1].ID = "0" },
		"no scorer":          func(e *textEval) { e.Scorers = nil },
		"finite Weight":      func(e *textEval) { e.Scorers[0].Weight = math.NaN() },
		"cannot be negative": func(e *textEval) { e.Repeat = -1 },
		"at most":            func(e *textEval) { e.Repeat = math.MaxInt },
		"from 0 to 1":        func(e *textEval) { e.Scorers[0].Score = fixed(math.NaN()) },
	} {
		e := numbered(2)
		spoil(e)
		_, err := e.Run(t.Context(), sayOK)
		assert.ErrorContains(t, err, want)
	}
}

func TestAResumeUnderAnotherLabelIsRefused(t *testing.T) {
	e := numbered(2)
	e.Label = "one model"
	_, run := resumable(e, func(context.Context, string) (string, error) { return "", provider.ErrUnavailable })
	_, err := run(t.Context(), runs.Budget{})
	require.ErrorIs(t, err, provider.ErrUnavailable)
	e.Label = "another"
	_, err = run(t.Context(), runs.Budget{})
	require.ErrorIs(t, err, runs.ErrDiverged)
}
