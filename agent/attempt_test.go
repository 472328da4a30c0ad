package agent_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

// till is a vendor's own account of what it has billed.
type till struct {
	mu     sync.Mutex
	usd    metrics.USD
	limits []int
}

// service is how a server treats one attempt.
type service struct {
	// wants is the length of the whole reply, and adds that of a prompt of the server's own.
	wants, adds               int
	breaks, silent, callsTool bool
}

// model bills a token for each byte, and the whole output limit if it breaks or reports nothing.
func (b *till) model(name string, input metrics.USD, serve func(attempt int) service) provider.Provider {
	var p *pt.Scripted
	p = sold(pt.Always(func(_ context.Context, req *provider.Request) (*provider.Response, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.limits = append(b.limits, req.MaxTokens)
		s := serve(len(b.limits))
		usage := metrics.Usage{Input: len(req.System) + s.adds, Output: min(s.wants, req.MaxTokens)}
		for _, message := range req.Messages {
			usage.Input += message.Size()
		}
		if s.breaks || s.silent {
			usage.Output = req.MaxTokens
		}
		b.usd += p.Model.Price.Cost(usage).USD
		resp := &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "Done."), Usage: usage}
		switch {
		case s.breaks:
			return nil, &provider.Error{Kind: provider.ErrUnavailable, Accepted: true}
		case s.wants > req.MaxTokens:
			resp.Stop = provider.StopLength
		case s.callsTool && req.ToolChoice != provider.ToolsNone:
			resp.Message.Parts = []provider.Part{{Call: new(callOf("", "echo", "{}"))}}
		}
		if s.silent {
			resp.Usage = metrics.Usage{Output: 1, Estimated: true}
		}
		return resp, nil
	}), name, input)
	p.Model.MaxTokens = 32_000
	return provider.Adapt(p, provider.Config{Retry: provider.RetryPolicy{FirstWait: time.Microsecond}})
}

func steadily(s service) func(int) service { return func(int) service { return s } }

func memoryRuns() *runs.Manager { return &runs.Manager{Store: runs.NewMemoryStore()} }

// wrapper describes one provider, and answers in any way.
type wrapper struct {
	provider.Provider
	generate pt.Reply
}

func (w wrapper) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return w.generate(ctx, req)
}

// secretFallback tells nobody of its retries or its second model.
func secretFallback(first, second provider.Provider) provider.Provider {
	return wrapper{first, func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		own := *req
		own.OnRetry = nil
		if resp, err := first.Generate(ctx, &own); err == nil {
			return resp, nil
		}
		return second.Generate(ctx, &own)
	}}
}

func TestTheCapHoldsThroughCutsRetriesAndFallback(t *testing.T) {
	finished := 0
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			random, b, m := rand.New(rand.NewPCG(seed, 3)), &till{}, memoryRuns()
			serve := func(breakOneIn int) func(int) service {
				return func(int) service {
					return service{wants: 1 << random.IntN(16), breaks: random.IntN(breakOneIn) == 0, silent: random.IntN(6) == 0, callsTool: random.IntN(2) == 0}
				}
			}
			first, second := b.model("first", 2, serve(1+int(seed%3))), b.model("second", metrics.USD(1+random.IntN(10)), serve(4))
			p := [...]provider.Provider{
				provider.Fallback(first, second), secretFallback(first, second), (&provider.Limiter{Concurrent: 2}).Wrap(provider.Fallback(first, second)),
				provider.Adapt(secretFallback(first, second), provider.Config{}),
			}[seed%4]
			limit, prompt := metrics.USD(0.02+4*random.Float64()), strings.Repeat("x", 1+random.IntN(5000))
			var charged metrics.USD
			_, err := journalRun(t.Context(), m, runs.Budget{USD: limit}, func(ctx context.Context) error {
				var group sync.WaitGroup
				errs := make([]error, 1+seed%5)
				for i := range errs {
					ctx := runs.Scope(ctx, string(rune('a'+i)))
					group.Go(func() { _, errs[i] = loopOf(p, echoTool()).Run(ctx, agent.Request{Prompt: prompt}) })
				}
				group.Wait()
				charged = runs.Summary(ctx).Cost.USD
				return errors.Join(errs...)
			})
			if err == nil {
				finished++
			}
			assert.LessOrEqual(t, b.usd, charged+1e-9, "seed %d", seed)
			assert.LessOrEqual(t, charged, limit+1e-9, "seed %d", seed)
		})
	}
	assert.Greater(t, finished, 30)
}

func TestALoweredLimitDoesNotEndALongReplyWhileMoneyIsLeft(t *testing.T) {
	random, repeated := rand.New(rand.NewPCG(1, 4)), 0
	for range 300 {
		b, wants := &till{}, 1100+random.IntN(30_000)
		limit := metrics.USD(wants)*10/1e6*metrics.USD(1.5+3*random.Float64()) + 0.015
		res, err := runUnder(t.Context(), memoryRuns(), limit, b.model("m", 2, steadily(service{wants: wants})))
		require.NoError(t, err, "%d tokens under %v, sent with %v", wants, limit, b.limits)
		assert.Equal(t, 1, res.Summary.ModelCalls)
		assert.InDelta(t, float64(b.usd), float64(res.Summary.Cost.USD), 1e-9)
		repeated += len(b.limits) - 1
	}
	assert.Greater(t, repeated, 100)
}

// The command line suggests a limit from these figures.
func TestABudgetErrorSaysWhatIsEnoughForTheLongestReply(t *testing.T) {
	for _, longest := range []int{300, 2000, 4096, 32_000} {
		for _, input := range []metrics.USD{2, 200} {
			for limit := metrics.USD(0.001); limit < 1; limit *= 1.3 {
				b, m := &till{}, memoryRuns()
				loop := loopOf(b.model("m", input, steadily(service{wants: longest})))
				loop.Middleware = []agent.Middleware{agent.WrapModel(func(next agent.ModelFunc) agent.ModelFunc {
					return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
						req.MaxTokens = longest
						return next(ctx, req)
					}
				})}
				opts := runs.Options{Name: "job", ID: "r", Budget: runs.Budget{USD: limit}}
				_, err := runs.Execute(t.Context(), m, opts, agent.Request{Prompt: "Go."}, loop.Run)
				if err == nil {
					continue
				}
				var short *runs.BudgetError
				require.ErrorAs(t, err, &short, "under %v, sent with %v", limit, b.limits)
				opts.Budget.USD = short.Balance.Spent.USD + short.Most.USD
				_, err = runs.Execute(t.Context(), m, opts, agent.Request{Prompt: "Go."}, loop.Run)
				require.NoError(t, err, "under %v, sent with %v", limit, b.limits)
			}
		}
	}
}

func TestARepeatForLengthVoidsTheStreamedText(t *testing.T) {
	var trace metrics.Trace
	b := &till{}
	_, err := runUnder(metrics.WithObserver(t.Context(), &trace), memoryRuns(), 0.5, b.model("m", 2, steadily(service{wants: 20_000})))
	require.NoError(t, err)
	events := trace.Events(metrics.TextDelta, metrics.Retry)
	require.Len(t, events, 3)
	assert.ErrorIs(t, events[1].Err, agent.ErrCutOff)
}

func TestLostAttemptsLeaveMostOfTheBudget(t *testing.T) {
	b, m := &till{}, memoryRuns()
	_, err := runUnder(t.Context(), m, 0.5, b.model("m", 2, func(n int) service { return service{wants: 100, breaks: n < 4} }))
	require.NoError(t, err)
	assert.IsDecreasing(t, b.limits)
	assert.Less(t, costOfRun(t, m), 0.3)

	ctx, interrupt := context.WithCancel(t.Context())
	b, m = &till{}, memoryRuns()
	p := b.model("dear", 5, func(n int) service { interrupt(); return service{wants: 100, breaks: n == 1} })
	_, err = runUnder(ctx, m, 0.5, p)
	require.Error(t, err)
	assert.InDelta(t, 0.125, costOfRun(t, m), 0.01)
	_, err = runUnder(t.Context(), m, 0.5, p)
	assert.NoError(t, err)
}

func TestKeepingSomeBackLetsSmallBudgetsFinishShortReplies(t *testing.T) {
	for _, wants := range []int{50, 200, 800} {
		// From twice what the reply and its input may cost.
		for limit := 2 * (0.003 + metrics.USD(wants)*10/1e6); limit < 0.2; limit *= 1.1 {
			b := &till{}
			_, err := runUnder(t.Context(), memoryRuns(), limit, b.model("m", 2, steadily(service{wants: wants})))
			require.NoError(t, err, "%d tokens under %v, sent with %v", wants, limit, b.limits)
		}
	}
}

func TestNoSingleLossEndsARun(t *testing.T) {
	for limit := metrics.USD(0.012); limit < 3; limit *= 1.1 {
		for lost := 1; lost <= 2; lost++ {
			// The second attempt repeats a reply that was cut off.
			b := &till{}
			_, err := runUnder(t.Context(), memoryRuns(), limit, b.model("m", 2, func(n int) service {
				if n < lost && limit > 0.04 && limit < 1 {
					return service{wants: 1 << 20}
				}
				return service{wants: 50, breaks: n == lost}
			}))
			require.NoError(t, err, "attempt %d lost under %v, sent with %v", lost, limit, b.limits)
			assert.LessOrEqual(t, b.usd, limit)
		}
	}
}

func TestUnknownUsageIsSettledAtItsBoundOnlyUnderABudget(t *testing.T) {
	var trace metrics.Trace
	b, m := &till{}, memoryRuns()
	p := b.model("m", 2, func(n int) service { return service{wants: 10, silent: true, callsTool: n < 3} })
	_, err := runUnder(metrics.WithObserver(t.Context(), &trace), m, 0.5, p)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, costOfRun(t, m), float64(b.usd))
	assert.Len(t, trace.Events(metrics.Warning), 1)

	res, err := runUnder(t.Context(), memoryRuns(), 0, p)
	require.NoError(t, err)
	assert.Equal(t, 1, res.Summary.Usage.Output)
}

func TestAGatewaysOwnPromptIsLearnedFromTheFirstReply(t *testing.T) {
	for limit := metrics.USD(0.02); limit < 0.2; limit += 0.003 {
		b, ctx := &till{}, runs.WithBudget(t.Context(), runs.Budget{USD: limit})
		p := b.model("m", 2, steadily(service{wants: 100, adds: 6000}))
		var err error
		for err == nil { // Each is a new conversation.
			_, err = loopOf(p).Run(ctx, agent.Request{Prompt: "Go."})
		}
		require.ErrorIs(t, err, runs.ErrBudget)
		assert.LessOrEqual(t, b.usd, limit)
		assert.Greater(t, b.usd, limit-0.015)
	}
}

func TestAPassedCapIsReported(t *testing.T) {
	for limit, warnings := range map[metrics.USD]int{0.01: 1, 0.02: 0} {
		var trace metrics.Trace
		ctx := runs.WithBudget(metrics.WithObserver(t.Context(), &trace), runs.Budget{USD: limit})
		_, err := loopOf((&till{}).model("m", 2, steadily(service{wants: 100, adds: 6000}))).Run(ctx, agent.Request{Prompt: "Go."})
		require.NoError(t, err, "the reply is paid for")
		require.Len(t, trace.Events(metrics.Warning), warnings)
		for _, e := range trace.Events(metrics.Warning) {
			assert.Contains(t, e.Text, "a budget was passed: $0.0130 of $0.0100 spent")
			assert.ErrorIs(t, e.Err, runs.ErrBudget)
		}
	}
}

func TestAWrappersOtherModelIsReservedForAtItsOwnPrice(t *testing.T) {
	b, m := &till{}, memoryRuns()
	cheap, dear := b.model("cheap", 1, steadily(service{})), b.model("dear", 15, steadily(service{wants: 30_000}))
	_, err := runUnder(t.Context(), m, 0.05, wrapper{cheap, dear.Generate})
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.InDelta(t, 0.04, float64(b.usd), 0.01)
	assert.InDelta(t, float64(b.usd), costOfRun(t, m), 1e-9)

	unpriced := pt.Always(pt.Say("Done."))
	unpriced.Model.Price = nil
	_, err = runUnder(t.Context(), memoryRuns(), 0.05, wrapper{cheap, provider.Adapt(unpriced, provider.Config{}).Generate})
	require.ErrorIs(t, err, runs.ErrNoPrice)
	assert.Empty(t, unpriced.Requests())
}

func TestEveryRequestOfAWrapperIsCharged(t *testing.T) {
	b, m := &till{}, memoryRuns()
	models := []provider.Provider{b.model("one", 1, steadily(service{wants: 500})), b.model("two", 5, steadily(service{wants: 700}))}
	both := wrapper{models[0], func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		var group sync.WaitGroup
		replies, errs := make([]*provider.Response, 2), make([]error, 2)
		for i, p := range models {
			group.Go(func() { replies[i], errs[i] = p.Generate(ctx, req) })
		}
		group.Wait()
		return replies[0], errors.Join(errs...)
	}}
	_, err := runUnder(t.Context(), m, 1, both)
	require.NoError(t, err)
	assert.InDelta(t, float64(b.usd), costOfRun(t, m), 1e-9)
}

func TestGenerateRefusesFilesThatTheModelDoesNotTake(t *testing.T) {
	for _, message := range []provider.Message{
		{Role: provider.RoleUser, Parts: []provider.Part{{File: new(picture(10))}}},
		{Role: provider.RoleTool, Parts: []provider.Part{{Result: &provider.ToolResult{Files: []provider.File{picture(10)}}}}},
	} {
		req := &provider.Request{Messages: []provider.Message{message}}
		blind := sighted(pt.Always(pt.Say("Done.")), false, true)
		_, err := agent.Generate(t.Context(), blind, req)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		assert.Empty(t, blind.Requests())
		_, err = agent.Generate(t.Context(), sighted(pt.Always(pt.Say("Done.")), true, false), req)
		assert.NoError(t, err)
	}
}

func TestModelEndSplitsItsCostByModelAcrossAResume(t *testing.T) {
	var trace metrics.Trace
	m := memoryRuns()
	broken := pt.Fail(&provider.Error{Kind: provider.ErrUnavailable, Accepted: true, Usage: metrics.Usage{Input: 500}})
	done := pt.Respond(provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "Done."), Usage: metrics.Usage{Input: 1000}})
	p := provider.Fallback(sold(pt.Always(broken), "cheap", 1), sold(pt.Script(outage(), done), "dear", 15))
	_, err := runUnder(t.Context(), m, 0, p)
	require.Error(t, err)
	_, err = runUnder(metrics.WithObserver(t.Context(), &trace), m, 0, p)
	require.NoError(t, err)
	assert.Equal(t, []metrics.ModelUse{
		{Provider: "cheap-vendor", Model: "cheap", Attempts: 2, Usage: metrics.Usage{Input: 1000}, Cost: metrics.Cost{USD: 0.001}},
		{Provider: "dear-vendor", Model: "dear", Attempts: 2, Usage: metrics.Usage{Input: 1000}, Cost: metrics.Cost{USD: 0.015}},
	}, trace.Events(metrics.ModelEnd)[0].Models)
}
