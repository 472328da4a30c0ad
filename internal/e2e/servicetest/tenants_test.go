package servicetest_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
)

// served is a real provider on an imitation, with a client of the service's own and a price of $1 a thousand.
func served(t *testing.T, config provider.Config, answer func(imitation.Request) imitation.Reply) (provider.Provider, *imitation.Server) {
	server := imitation.Start(t, answer)
	config.Model, config.BaseURL, config.MaxTokens = "m", server.URL, 100
	config.Prices = map[string]provider.Price{"m": {Input: 1000, Output: 1000}}
	config.HTTPClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	p, err := anthropic.New(config)
	require.NoError(t, err)
	return p, server
}

func calling(name, arguments string) imitation.Reply {
	return imitation.Reply{Calls: []provider.ToolCall{{ID: "a", Name: name, Arguments: arguments}}, Usage: metrics.Usage{Input: 90, Output: 10}}
}

func TestTwoHundredTenantsShareOneAgentAndNothingElse(t *testing.T) {
	const tenants = 200
	var arrived sync.WaitGroup
	arrived.Add(tenants)
	keyOf := func(ctx context.Context) (provider.Secret, error) {
		return provider.Secret("key-of-" + metrics.TenantFrom(ctx)), nil
	}
	model, server := served(t, provider.Config{Token: keyOf}, func(req imitation.Request) imitation.Reply {
		if len(req.Results) > 0 {
			return imitation.Reply{Text: req.Results}
		}
		arrived.Done()
		arrived.Wait() // All are at work at once.
		return calling("read_file", `{"path":"marker.txt"}`)
	})
	markers := func(text string) []string {
		return slices.Compact(regexp.MustCompile(`tenant-\d+`).FindAllString(text, -1))
	}
	loop, manager, trace := loopOf(model), inMemory(), &metrics.Trace{}
	manager.Observer = trace
	var group sync.WaitGroup
	for i := range tenants {
		tenant := fmt.Sprint("tenant-", i)
		ws := open(t, folder(t, map[string]string{"marker.txt": "code of " + tenant}), workspace.Options{})
		group.Go(func() {
			res, err := runs.Execute(metrics.WithTenant(t.Context(), tenant), manager, runs.Options{Name: "review", ID: tenant}, "Read it.",
				func(ctx context.Context, prompt string) (*agent.Result, error) {
					return loop.Run(ctx, agent.Request{Prompt: prompt, Tools: []tool.Tool{code.ReadTool(ws)}})
				})
			if assert.NoError(t, err) {
				assert.Contains(t, res.Text, "code of "+tenant)
			}
			journal, _ := manager.Store.Read(t.Context(), tenant)
			assert.Equal(t, []string{tenant}, markers(string(journal)))
			assert.NotContains(t, string(journal), "key-of-")
		})
	}
	group.Wait()
	require.Len(t, server.Requests(), 2*tenants)
	for _, req := range server.Requests() {
		assert.Len(t, markers(fmt.Sprint(req.Header)), 1)
		assert.Len(t, markers(fmt.Sprint(req.Header, req.Body)), 1)
	}
	for _, e := range trace.Events() {
		assert.Equal(t, []string{e.Tenant}, markers(e.RunID+" "+e.Text))
	}
}

func TestAKeyRotatesInARunAndAnEmptyOneIsNotReplaced(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "key-of-the-process")
	keys := []provider.Secret{"first-key", "second-key", ""}
	var asked atomic.Int32
	rotating := func(context.Context) (provider.Secret, error) { return keys[asked.Add(1)-1], nil }
	model, server := served(t, provider.Config{APIKey: "key-of-the-service", Token: rotating}, imitation.InOrder(calling("look", `{}`)))
	_, err := review(t.Context(), inMemory(), "a", loopOf(model, saying("look", "fine")))
	require.ErrorIs(t, err, provider.ErrAuth)
	require.Len(t, server.Requests(), 2)
	for i, req := range server.Requests() {
		assert.Contains(t, fmt.Sprint(req.Header), string(keys[i]))
		assert.NotContains(t, fmt.Sprint(req.Header), "key-of-the")
	}
}

// billed is a model that keeps its own account, as a vendor does.
func billed(bill *atomic.Int64, reply pt.Reply) *pt.Scripted {
	model := pt.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		res, err := reply(ctx, req)
		if err != nil {
			return nil, err
		}
		counted := *res
		counted.Usage = metrics.Usage{Input: 10, Output: min(req.MaxTokens, 90)}
		if req.MaxTokens == 0 {
			counted.Usage.Output = 90
		}
		bill.Add(int64(counted.Usage.Total()))
		return &counted, nil
	})
	model.Model.MaxTokens, model.Model.Price = 100, &provider.Price{Input: 1000, Output: 1000}
	return model
}

func TestTwentyBranchesKeepToTheLowestOfTenantRunAndStep(t *testing.T) {
	const low, high = 9000, 1_000_000
	for binding, limit := range map[string]struct{ tenant, run, step int }{
		"tenant": {low, high, high}, "run": {high, low, high}, "step": {high, high, low},
	} {
		var bill atomic.Int64
		endless := loopOf(billed(&bill, pt.Call("look", `{}`)), toolOf("look", func(context.Context) (string, error) { return fmt.Sprint(bill.Load()), nil }))
		endless.MaxTurns = 1000
		var arrived sync.WaitGroup
		arrived.Add(20)
		branches, err := workflow.Define("branches", func(in workflow.Node[[]agent.Request]) workflow.Node[[]*agent.Result] {
			return workflow.Each(in, "branch", func(ctx context.Context, req agent.Request) (*agent.Result, error) {
				arrived.Done()
				arrived.Wait()
				return endless.Run(ctx, req)
			})
		})
		require.NoError(t, err)
		tenant, manager := runs.NewMemoryLedger(runs.Amount{Tokens: limit.tenant}), inMemory()
		_, err = runs.Execute(t.Context(), manager, runs.Options{Name: "review", ID: "a", Budget: runs.Budget{Tokens: limit.run, Parent: tenant}},
			slices.Repeat([]agent.Request{{Prompt: "Go."}}, 20), func(ctx context.Context, in []agent.Request) ([]*agent.Result, error) {
				return branches.With(workflow.Options{Concurrency: 20}).Run(runs.WithBudget(ctx, runs.Budget{Tokens: limit.step}), in)
			})
		assert.ErrorIs(t, err, runs.ErrBudget, binding)
		assert.LessOrEqual(t, int(bill.Load()), low, binding)
		assert.Positive(t, bill.Load(), binding)
		assert.Equal(t, runs.Balance{Limit: runs.Amount{Tokens: limit.tenant}, Spent: tenant.Balance().Spent}, tenant.Balance(), binding)
		assert.Equal(t, int(bill.Load()), tenant.Balance().Spent.Tokens, binding)
		assert.InDelta(t, float64(bill.Load())/1000, float64(load(t, manager, "a").Summary.Cost.USD), 1e-6, "a failed run has its cost")
	}
}

func TestSummariesRetriesAndSubAgentsAreChargedToTheTenant(t *testing.T) {
	var summaries, delegated, own atomic.Int64
	turn := 0
	lead := loopOf(billed(&own, func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if turn++; turn <= 4 {
			return pt.Call("helper", fmt.Sprintf(`{"task":"Part %d."}`, turn))(ctx, req)
		}
		own.Add(7) // An attempt that broke after the vendor had begun.
		if err := req.OnRetry(provider.Retry{Attempt: 1, Err: &provider.Error{Kind: provider.ErrUnavailable, Accepted: true, Usage: metrics.Usage{Input: 6, Output: 1}}}); err != nil {
			return nil, err
		}
		return pt.Say("Done.")(ctx, req)
	}), agent.AsTool(loopOf(billed(&delegated, pt.Say(strings.Repeat("finding ", 300)))), tool.Spec{Name: "helper", Description: "Helps."}))
	lead.Middleware = []agent.Middleware{middleware.Summarization(middleware.SummarizationOptions{
		TriggerTokens: 1000, KeepMessages: 2, Provider: billed(&summaries, pt.Say("So far, so good.")),
	})}
	tenant, manager := runs.NewMemoryLedger(runs.Amount{USD: 100}), inMemory()
	res, err := review(runs.WithBudget(t.Context(), runs.Budget{Parent: tenant}), manager, "a", lead)
	require.NoError(t, err)
	assert.Positive(t, summaries.Load())
	assert.Positive(t, delegated.Load())
	assert.GreaterOrEqual(t, tenant.Balance().Spent.Tokens, int(summaries.Load()+delegated.Load()+own.Load()))
	assert.Equal(t, res.Summary.Usage.Total(), tenant.Balance().Spent.Tokens)

	restarted := runs.NewMemoryLedger(runs.Amount{USD: 100})
	require.NoError(t, manager.Charge(t.Context(), "a", restarted))
	require.NoError(t, manager.Charge(t.Context(), "a", restarted))
	_, err = review(runs.WithBudget(t.Context(), runs.Budget{Parent: restarted}), manager, "a", lead)
	require.NoError(t, err)
	assert.Equal(t, tenant.Balance().Spent.Tokens, restarted.Balance().Spent.Tokens, "a run counts once after a restart")
}
