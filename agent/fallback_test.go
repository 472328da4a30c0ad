package agent_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

// sold names a scripted model, whose output costs five times its input.
func sold(p *pt.Scripted, model string, input metrics.USD) *pt.Scripted {
	p.Model.Name, p.Model.Model, p.Model.Price = model+"-vendor", model, &provider.Price{Input: input, Output: 5 * input}
	return p
}

func outage() pt.Reply { return pt.Fail(&provider.Error{Kind: provider.ErrUnavailable}) }

// fillsLimit replies with as many tokens as it may.
func fillsLimit(reply pt.Reply, model string) pt.Reply {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		resp, err := reply(ctx, req)
		resp.Model, resp.Usage = model, metrics.Usage{Input: 10, Output: req.MaxTokens}
		return resp, err
	}
}

func runUnder(ctx context.Context, m *runs.Manager, usd metrics.USD, p provider.Provider) (*agent.Result, error) {
	return runs.Execute(ctx, m, runs.Options{Name: "job", ID: "job", Budget: runs.Budget{USD: usd}}, agent.Request{Prompt: "Go."}, loopOf(p, echoTool()).Run)
}

func costOfRun(t *testing.T, m *runs.Manager) float64 {
	run, err := m.Load(t.Context(), "job")
	require.NoError(t, err)
	return float64(run.Summary.Cost.USD)
}

func TestABudgetHoldsWithADearerFallback(t *testing.T) {
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	dear := sold(pt.Always(fillsLimit(pt.Say("Done."), "")), "dear", 15)
	res, err := runUnder(t.Context(), m, 0.05, provider.Fallback(sold(pt.Always(outage()), "cheap", 1), dear))
	require.NoError(t, err)
	sent := dear.Requests()[0]
	assert.Less(t, sent.MaxTokens, 667)
	assert.InDelta(t, float64(10*15+sent.MaxTokens*75)/1e6, costOfRun(t, m), 1e-9)
	assert.LessOrEqual(t, costOfRun(t, m), 0.05)
	assert.Equal(t, provider.ToolsNone, sent.ToolChoice, "a second turn would not fit at this price")
	assert.True(t, res.Concluded)
}

func TestAFallbackThatTheBudgetCannotCoverIsNotCalled(t *testing.T) {
	for want, price := range map[error]*provider.Price{runs.ErrBudget: {Input: 1000, Output: 5000}, runs.ErrNoPrice: nil} {
		m, second := &runs.Manager{Store: runs.NewMemoryStore()}, pt.Always(pt.Say("Done."))
		second.Model.Price = price
		_, err := runUnder(t.Context(), m, 0.05, provider.Fallback(sold(pt.Always(outage()), "cheap", 1), second))
		require.ErrorIs(t, err, want)
		require.ErrorIs(t, err, provider.ErrUnavailable)
		assert.Empty(t, second.Requests())
		assert.Zero(t, costOfRun(t, m))
	}
}

func TestEachAttemptIsReportedAtItsModelAndAResumeStartsAtTheFirst(t *testing.T) {
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	var seen []string
	ctx := metrics.WithObserver(t.Context(), metrics.ObserverFunc(func(_ context.Context, e metrics.Event) {
		if e.Kind == metrics.Retry || e.Kind == metrics.TextDelta || e.Kind == metrics.ModelEnd && e.Err == nil {
			seen = append(seen, strings.TrimSpace(string(e.Kind)+" "+e.Name+" "+e.Provider))
		}
	}))
	used := func(resp provider.Message) pt.Reply {
		return pt.Respond(provider.Response{Message: resp, Usage: metrics.Usage{Input: 1000}})
	}
	call := provider.Message{Parts: []provider.Part{{Text: "Looking."}, {Call: new(callOf("1", "echo", "{}"))}}}
	broken := pt.Fail(&provider.Error{Kind: provider.ErrUnavailable, Accepted: true, Usage: metrics.Usage{Input: 500}})
	first := sold(pt.Script(broken, outage(), used(provider.TextMessage(provider.RoleAssistant, "Done."))), "cheap", 1)
	p := provider.Fallback(first, sold(pt.Script(used(call), outage()), "dear", 15))

	_, err := runUnder(ctx, m, 0, p)
	require.ErrorIs(t, err, provider.ErrUnavailable)
	_, err = runUnder(ctx, m, 0, p)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"retry cheap", "text_delta dear", "model_end dear dear-vendor", "retry cheap",
		"model_end dear dear-vendor", "text_delta cheap", "model_end cheap cheap-vendor",
	}, seen)

	data, err := m.Store.ReadFile(ctx, "job", "metrics.json")
	require.NoError(t, err)
	var report struct {
		Models []struct {
			Model    string
			Attempts int
			Cost     metrics.Cost
		}
	}
	require.NoError(t, json.Unmarshal(data, &report))
	require.Len(t, report.Models, 2)
	assert.Equal(t, []int{3, 2}, []int{report.Models[0].Attempts, report.Models[1].Attempts})
	assert.InDelta(t, 0.0015, float64(report.Models[0].Cost.USD), 1e-9)
	assert.InDelta(t, 0.015, float64(report.Models[1].Cost.USD), 1e-9)
	page, err := m.Store.ReadFile(ctx, "job", "summary.md")
	require.NoError(t, err)
	assert.Contains(t, string(page), "| dear-vendor | dear | 2 | 1000 | $0.015")
}

func TestOneModelsCountOfTokensIsNoBoundForAnother(t *testing.T) {
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	call := provider.Message{Parts: []provider.Part{{Call: new(callOf("1", "echo", "{}"))}}}
	first := sold(pt.Script(pt.Respond(provider.Response{Message: call, Usage: metrics.Usage{Input: 5000, Output: 10}}), outage()), "cheap", 1)
	loop := loopOf(provider.Fallback(first, sold(pt.Always(pt.Say("Done.")), "dear", 2)), echoTool())
	opts := runs.Options{Name: "job", ID: "job", Budget: runs.Budget{USD: 1}}
	_, err := runs.Execute(t.Context(), m, opts, agent.Request{Prompt: strings.Repeat("x", 20_000)}, loop.Run)
	require.NoError(t, err)
	run, err := m.Load(t.Context(), "job")
	require.NoError(t, err)
	held := map[string]int{}
	for _, record := range run.Records {
		if record.Reserved != nil {
			held[record.Reserved.Model] = record.Reserved.Usage.Input
		}
	}
	assert.Less(t, held["cheap"], 6000)
	assert.Greater(t, held["dear"], 20_000)
}

// silentWrapper plays a provider of a user's own, which describes one model and calls another.
func silentWrapper(replies ...pt.Reply) *pt.Scripted {
	p := sold(pt.Script(replies...), "cheap", 1)
	p.Model.Prices = map[string]provider.Price{"dear": {Input: 15, Output: 75}}
	return p
}

func TestAWrapperIsChargedAtTheModelThatAnswered(t *testing.T) {
	for _, c := range []struct {
		named  string
		stated *metrics.USD
		want   float64
	}{{"dear", nil, 0.315}, {"claude-opus-5", nil, 0.105}, {"unheard-of", nil, 0.021}, {"dear", new(metrics.USD(0.4)), 0.4}} {
		m := &runs.Manager{Store: runs.NewMemoryStore()}
		call := provider.Message{Parts: []provider.Part{{Call: new(callOf("1", "echo", "{}"))}}}
		p := silentWrapper(pt.Respond(provider.Response{Message: call, Model: c.named, Cost: c.stated, Usage: metrics.Usage{Input: 1000, Output: 4000}}), outage())
		_, err := runUnder(t.Context(), m, 0.05, p)
		assert.InDelta(t, c.want, costOfRun(t, m), 1e-9, c.named)
		if c.want > 0.05 {
			require.ErrorIs(t, err, runs.ErrBudget)
			assert.Len(t, p.Requests(), 1)
		}
	}
}

func TestAModelThatOnceAnsweredUnannouncedIsReservedFor(t *testing.T) {
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	call := provider.Message{Parts: []provider.Part{{Call: new(callOf("1", "echo", "{}"))}}}
	short := pt.Respond(provider.Response{Message: call, Model: "dear", Usage: metrics.Usage{Input: 10, Output: 10}})
	_, err := runUnder(t.Context(), m, 0.05, silentWrapper(short, fillsLimit(pt.Say("Done."), "dear")))
	require.NoError(t, err)
	assert.InDelta(t, 0.035, costOfRun(t, m), 0.015)
}

func TestAWrapperOfStockProvidersIsChargedAtTheUsersPrices(t *testing.T) {
	const events = `data: {"model":"dear","choices":[{"delta":{"content":"Done."},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":1000,"completion_tokens":4000}}` + "\n\ndata: [DONE]\n\n"
	server := imitation.Start(t, imitation.InOrder(imitation.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: events}))
	connect := func(model string) provider.Provider {
		prices := map[string]provider.Price{"cheap": {Input: 1, Output: 5}, "dear": {Input: 15, Output: 75}}
		p, err := openai.NewCompatible(provider.Config{BaseURL: server.URL, Model: model, Prices: map[string]provider.Price{model: prices[model]}})
		require.NoError(t, err)
		return p
	}
	m := &runs.Manager{Store: runs.NewMemoryStore()}
	_, err := runUnder(t.Context(), m, 0, wrapper{connect("cheap"), connect("dear").Generate})
	require.NoError(t, err)
	assert.InDelta(t, 0.315, costOfRun(t, m), 1e-9)
}
