package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// budgetBiller bills a token for each byte of content and the whole output limit, for failures too.
type budgetBiller struct {
	mu     sync.Mutex
	random *rand.Rand
	tokens int
	usd    metrics.USD
}

func budgetPrice() *provider.Price {
	return &provider.Price{Input: 3, Output: 15, LongAbove: 1000, Long: &provider.Price{Input: 6, Output: 30}}
}

func (b *budgetBiller) bill(bytes, maxTokens int) (usage metrics.Usage, fails, calls bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	usage = metrics.Usage{Input: bytes, Output: maxTokens}
	b.tokens, b.usd = b.tokens+usage.Total(), b.usd+budgetPrice().Cost(usage).USD
	return usage, b.random.IntN(5) == 0, b.random.IntN(3) > 0
}

func (b *budgetBiller) inProcess(*testing.T) provider.Provider {
	p := providertest.Always(func(ctx context.Context, req *provider.Request) (resp *provider.Response, err error) {
		bytes := len(req.System)
		for _, spec := range req.Tools {
			bytes += len(spec.Name) + len(spec.Description) + len(spec.Schema)
		}
		for _, message := range req.Messages {
			bytes += message.Size()
		}
		err = provider.RetryPolicy{}.Do(ctx, req.OnRetry, func() error {
			usage, fails, calls := b.bill(bytes, req.MaxTokens)
			time.Sleep(time.Duration(bytes) * time.Microsecond)
			if fails {
				return &provider.Error{Kind: provider.ErrUnavailable, Accepted: true}
			}
			resp = &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "Done."), Usage: usage}
			if calls && req.ToolChoice != provider.ToolsNone {
				resp.Message.Parts = []provider.Part{{Call: new(callOf("", "echo", "{}"))}}
			}
			return nil
		})
		return resp, err
	})
	p.Model.Price = budgetPrice()
	return (&provider.Limiter{Concurrent: 8}).Wrap(p)
}

func (b *budgetBiller) overHTTP(t *testing.T) provider.Provider {
	server := imitation.Start(t, func(req imitation.Request) imitation.Reply {
		bytes := len(req.System + req.Field("tools") + strings.Join(req.Prompts, "") + strings.Join(req.Results, ""))
		usage, fails, calls := b.bill(bytes+len(req.Results)*len("call_00echo{}"), req.MaxTokens)
		reply := imitation.Reply{Text: []string{"Done."}, Usage: usage}
		if fails {
			reply.Fault = imitation.CleanEOF
		} else if calls && req.MayCall {
			reply.Text, reply.Calls = nil, []provider.ToolCall{callOf(fmt.Sprint("call_", len(req.Results)), "echo", "{}")}
		}
		return reply
	})
	p, err := openai.NewCompatible(provider.Config{
		BaseURL: server.URL, Model: "m", MaxTokens: 4096, Prices: map[string]provider.Price{"m": *budgetPrice()},
		Retry: provider.RetryPolicy{FirstWait: time.Millisecond},
	})
	require.NoError(t, err)
	return p
}

func budgetRace(t *testing.T, seed uint64, connect func(*budgetBiller, *testing.T) provider.Provider) {
	random, biller := rand.New(rand.NewPCG(seed, 1)), &budgetBiller{random: rand.New(rand.NewPCG(seed, 2))}
	loop, budget := loopOf(connect(biller, t), echoTool()), runs.Budget{Tokens: 20_000 + random.IntN(300_000)}
	if seed%2 == 1 {
		budget = runs.Budget{USD: metrics.USD(0.3 + 5*random.Float64())}
	}
	_, err := journalRun(t.Context(), &runs.Manager{Store: runs.NewMemoryStore()}, budget, func(ctx context.Context) error {
		var group sync.WaitGroup
		errs := make([]error, 50)
		for i := range errs {
			ctx, prompt := runs.Scope(ctx, fmt.Sprint(i)), strings.Repeat("é", 1+random.IntN(2000))
			group.Go(func() { _, errs[i] = loop.Run(ctx, agent.Request{Prompt: prompt}) })
		}
		group.Wait()
		assert.GreaterOrEqual(t, runs.Summary(ctx).Usage.Total(), biller.tokens, "seed %d", seed)
		return errors.Join(errs...)
	})
	require.ErrorIs(t, err, runs.ErrBudget, "seed %d", seed)
	share := float64(biller.tokens) / float64(budget.Tokens)
	if budget.USD > 0 {
		share = float64(biller.usd / budget.USD)
	}
	require.LessOrEqual(t, share, 1.0, "seed %d", seed)
	require.Greater(t, share, 0.5, "seed %d", seed)
}

func TestFiftyBranchesNeverSpendMoreThanTheirBudget(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) { budgetRace(t, seed, (*budgetBiller).inProcess) })
	}
}

func TestFiftyBranchesNeverSpendMoreThanTheirBudgetOverHTTP(t *testing.T) {
	for seed := range uint64(6) {
		budgetRace(t, seed, (*budgetBiller).overHTTP)
	}
}

func budgetAsk(t *testing.T, budget runs.Budget, loop *agent.Loop) (*agent.Result, error) {
	return loop.Run(runs.WithBudget(t.Context(), budget), agent.Request{Prompt: "Go."})
}

func TestModelIsToldToConcludeWhileAnAnswerIsAffordable(t *testing.T) {
	p := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.ToolChoice == provider.ToolsNone {
			return providertest.Say("What I have.")(ctx, req)
		}
		return providertest.Call("echo", fmt.Sprintf(`{"text":"%1500d"}`, len(req.Messages)))(ctx, req)
	})
	res, err := budgetAsk(t, runs.Budget{Tokens: 30_000}, loopOf(p, echoTool()))
	require.NoError(t, err)
	assert.True(t, res.Concluded)
	assert.Greater(t, res.Summary.ModelCalls, 3)
	assert.Contains(t, lastText(p.Requests()[res.Summary.ModelCalls-1]), "final answer now")
}

func TestReplyCutByALoweredLimitIsABudgetFailure(t *testing.T) {
	p := providertest.Script(replyOf(provider.StopLength, provider.Part{Text: "Half"}))
	res, err := budgetAsk(t, runs.Budget{Tokens: 1000}, loopOf(p))
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.Less(t, p.Requests()[0].MaxTokens, 1000)
	assert.Positive(t, res.Summary.Usage.Total())
}

func TestDollarLimitNeedsAPriceThatMayBeZero(t *testing.T) {
	p := providertest.Always(providertest.Say("Hi."))
	_, err := budgetAsk(t, runs.Budget{USD: 0.5}, loopOf(p))
	require.NoError(t, err)
	p.Model.Price = nil
	_, err = budgetAsk(t, runs.Budget{USD: 0.5}, loopOf(p))
	require.ErrorIs(t, err, runs.ErrNoPrice)
	assert.Len(t, p.Requests(), 1)
}

type budgetUncounted struct{ provider.Provider }

func (p budgetUncounted) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	resp, err := p.Provider.Generate(ctx, req)
	if err == nil {
		resp.Usage = metrics.Usage{}
	}
	return resp, err
}

func TestSubAgentIsChargedAndMissingUsageIsEstimated(t *testing.T) {
	inner := providertest.Script(providertest.Say("Found."))
	inner.Model.Price = budgetPrice()
	helper := agent.AsTool(loopOf(budgetUncounted{inner}), tool.Spec{Name: "helper"})
	ledger := runs.NewMemoryLedger(runs.Amount{USD: 1})
	outer := providertest.Script(providertest.Call("helper", `{"task":"Look."}`), providertest.Say("Done."))
	res, err := budgetAsk(t, runs.Budget{Parent: ledger}, loopOf(outer, helper))
	require.NoError(t, err)
	assert.True(t, res.Summary.Usage.Estimated)
	assert.Positive(t, res.Summary.Cost.USD)
	assert.Equal(t, runs.Amount{USD: res.Summary.Cost.USD, Tokens: res.Summary.Usage.Total()}, ledger.Balance().Spent)
}

func TestAttemptThatWasNeverSentIsNotCharged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
			return nil, provider.RetryPolicy{}.Do(ctx, req.OnRetry, func() error { return &provider.Error{Kind: provider.ErrRateLimit} })
		})
		ctx, cancel := context.WithTimeout(runs.WithBudget(t.Context(), runs.Budget{Tokens: 9000}), time.Millisecond)
		defer cancel()
		res, err := loopOf(p).Run(ctx, agent.Request{Prompt: "Go."})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Zero(t, res.Summary.Usage)
	})
}
