package middleware_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool"
)

func summarizing(model provider.Provider, pageSize int, opts middleware.SummarizationOptions) *agent.Loop {
	return newLoop(model, []tool.Tool{pageTool(pageSize)}, middleware.Summarization(opts))
}

func summaries(model *providertest.Scripted) []provider.Request {
	return slices.DeleteFunc(model.Requests(), func(req provider.Request) bool { return !isSummary(&req) })
}

// limited refuses a request that, with its reply, has more tokens than that.
func limited(tokens int, reply providertest.Reply) *providertest.Scripted {
	return providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if provider.EstimateTokens(req)+req.MaxTokens > tokens {
			return nil, &provider.Error{Kind: provider.ErrContextOverflow}
		}
		return reply(ctx, req)
	})
}

func TestOneLongTurnShrinksBetweenGroups(t *testing.T) {
	model := providertest.Always(reader(30, 4, providertest.Say("notes")))
	res, _ := run(t, summarizing(model, 100, middleware.SummarizationOptions{TriggerTokens: 1500, KeepMessages: 3}))
	assert.Len(t, res.Messages, 62)
	assert.Contains(t, res.History[1].Text(), "notes")
	assert.NotEmpty(t, summaries(model))
	input := 0
	for _, req := range model.Requests() {
		input += provider.EstimateTokens(&req)
		if !isSummary(&req) {
			assert.Equal(t, "Work.", req.System)
			assert.Equal(t, task, req.Messages[0].Text())
			assert.LessOrEqual(t, provider.EstimateTokens(&req), 1500)
		}
	}
	assert.Equal(t, input, res.Summary.Usage.Input, "summaries are charged")
}

func TestTwentyMessagesAndTheLatestPromptStay(t *testing.T) {
	model := providertest.Always(reader(20, 1, providertest.Say("notes")))
	history := []provider.Message{provider.TextMessage(provider.RoleUser, "first"), provider.TextMessage(provider.RoleAssistant, "ok")}
	_, err := summarizing(model, 300, middleware.SummarizationOptions{TriggerTokens: 2000}).Run(t.Context(), agent.Request{History: history, Prompt: task})
	require.NoError(t, err)
	requests := model.Requests()
	after := requests[slices.IndexFunc(requests, func(req provider.Request) bool { return isSummary(&req) })+1].Messages
	assert.Equal(t, []string{"first", task}, []string{after[0].Text(), after[1].Text()})
	assert.Len(t, after, 3+20)
}

func TestHistoryStaysWhenASummaryIsOfNoUse(t *testing.T) {
	for name, c := range map[string]struct {
		reply providertest.Reply
		tries int
	}{
		"failed":  {providertest.Fail(provider.ErrUnavailable), 3},
		"empty":   {providertest.Say(""), 3},
		"cut off": {providertest.Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "no"), Stop: provider.StopLength}), 3},
		"no gain": {providertest.Say(strings.Repeat("long ", 900)), 1},
	} {
		model := providertest.Always(reader(12, 1, c.reply))
		res, trace := run(t, summarizing(model, 300, middleware.SummarizationOptions{TriggerTokens: 500, KeepMessages: 2}))
		assert.Equal(t, res.Messages, res.History, name)
		assert.Len(t, summaries(model), c.tries, name)
		assert.Len(t, texts(trace, metrics.Warning), c.tries, name)
	}
}

func TestOverflowShrinksAndNeverResends(t *testing.T) {
	for _, window := range []int{0, 4000, 200_000} {
		model := limited(4000, reader(25, 1, providertest.Say("notes")))
		model.Model.ContextWindow = window
		res, _ := run(t, summarizing(model, 1000, middleware.SummarizationOptions{}))
		assert.Equal(t, "done", res.Text)
		seen, refused := map[string]bool{}, 0
		for _, req := range model.Requests() {
			key := fmt.Sprint(req.Messages)
			assert.False(t, seen[key], "a request was sent twice")
			if seen[key] = true; provider.EstimateTokens(&req)+req.MaxTokens > 4000 {
				refused++
			}
		}
		assert.Equal(t, map[bool]int{true: 0, false: 1}[window == 4000], refused, "window %d", window)
	}
}

func TestSummaryRequestsFitASmallerModel(t *testing.T) {
	small := limited(1000, providertest.Say("notes"))
	small.Model.ContextWindow = 4000
	model := providertest.Always(reader(6, 1, nil))
	res, _ := run(t, summarizing(model, 1000, middleware.SummarizationOptions{TriggerTokens: 2000, KeepMessages: 2, Provider: small}))
	assert.Less(t, len(res.History), len(res.Messages))
	requests := small.Requests()
	assert.Contains(t, requests[len(requests)-1].Messages[0].Text(), "<earlier_notes>\nnotes")
}

func TestNothingIsPaidForWhatASummaryCannotMend(t *testing.T) {
	model := providertest.Always(reader(2, 1, providertest.Say("notes")))
	model.Model.ContextWindow = 4000
	loop := summarizing(model, 150_000, middleware.SummarizationOptions{})
	res, _ := run(t, loop)
	assert.Less(t, len(results(res)[0]), 4000, "a huge result is clipped on entry")

	before := len(model.Requests())
	loop.Prompt = strings.Repeat("x", 15_000)
	_, err := loop.Run(t.Context(), agent.Request{Prompt: task, History: res.Messages})
	assert.ErrorIs(t, err, provider.ErrContextOverflow)
	assert.ErrorContains(t, err, "tool definitions alone")
	assert.Len(t, model.Requests(), before)

	refusing := limited(1, nil)
	_, err = summarizing(refusing, 1, middleware.SummarizationOptions{}).Run(t.Context(), agent.Request{Prompt: task})
	assert.ErrorIs(t, err, provider.ErrContextOverflow)
	assert.Len(t, refusing.Requests(), 1)
}

func TestSummarizationResumes(t *testing.T) {
	for _, window := range []int{0, 2000} {
		assertResumes(t, func() *agent.Loop {
			model := limited(2000, reader(8, 1, providertest.Say("notes")))
			model.Model.ContextWindow = window
			return summarizing(model, 900, middleware.SummarizationOptions{})
		})
	}
}

func clearing(rounds, perRound int) *agent.Loop {
	model := providertest.Always(reader(rounds, perRound, nil))
	model.Model.ContextWindow = 3000
	return newLoop(model, []tool.Tool{pageTool(600)}, middleware.ContextEditing(middleware.ContextEditingOptions{}))
}

func TestOldResultsAreClearedInBatches(t *testing.T) {
	loop := clearing(20, 1)
	res, trace := run(t, loop)
	assert.NotContains(t, strings.Join(results(res), ""), "cleared")
	requests, rewrites := loop.Provider.(*providertest.Scripted).Requests(), 0
	for i, req := range requests[1:] {
		if before := requests[i].Messages; !assert.ObjectsAreEqual(before, req.Messages[:len(before)]) {
			rewrites++
			kept := slices.DeleteFunc(results(&agent.Result{Messages: req.Messages}), func(text string) bool { return strings.Contains(text, "cleared") })
			assert.Len(t, kept, 3)
		}
	}
	assert.Len(t, texts(trace, metrics.Progress), rewrites)
	assert.True(t, 1 < rewrites && rewrites < 8, "%d rewrites", rewrites)
}

func TestResultsThatTheModelHasNotSeenStay(t *testing.T) {
	res, _ := run(t, clearing(2, 8))
	assert.Contains(t, res.History[2].Results()[7].Text, "cleared")
	assert.Equal(t, res.Messages[4], res.History[4])
}

func TestContextEditingResumes(t *testing.T) {
	assertResumes(t, func() *agent.Loop { return clearing(9, 1) })
}
