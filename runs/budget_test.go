package runs_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// quote reserves 200 tokens, at a dollar each.
func quote() runs.Quote {
	return runs.Quote{Provider: "shop", Model: "m", MaxInput: 100, Input: 50, Counted: true, MaxOutput: 100, InputPrice: 1e6, OutputPrice: 1e6}
}

func spend(tokens int) runs.Spend {
	return runs.Spend{Usage: metrics.Usage{Input: tokens}, Cost: metrics.Cost{USD: metrics.USD(tokens)}}
}

func (f *fixture) pay(tokens int) body {
	return func(ctx context.Context) error {
		return f.do(ctx, runs.Call{Name: "model", Kind: runs.KindModel, Effect: runs.Idempotent}, func(ctx context.Context) error {
			reservation, err := runs.Reserve(ctx, quote())
			if err == nil {
				reservation.Settle(ctx, spend(tokens))
			}
			return err
		})
	}
}

func under(budget runs.Budget, code ...body) body {
	return func(ctx context.Context) error { return inOrder(code...)(runs.WithBudget(ctx, budget)) }
}

func TestOutputLimitIsLoweredToFit(t *testing.T) {
	for left, want := range map[int]int{1000: 100, 200: 100, 199: 99, 164: 64, 163: 0, 1: 0} {
		for _, budget := range []runs.Budget{{Tokens: left}, {USD: metrics.USD(left)}, {Tokens: 5000, Parent: runs.NewMemoryLedger(runs.Amount{Tokens: left})}} {
			reservation, err := runs.Reserve(runs.WithBudget(t.Context(), budget), quote())
			if want == 0 {
				assert.ErrorIs(t, err, runs.ErrBudget)
			} else if assert.NoError(t, err) {
				assert.Equal(t, want, reservation.MaxOutput)
			}
		}
	}
	_, err := runs.Reserve(runs.WithBudget(t.Context(), runs.Budget{Tokens: -1}), quote())
	assert.ErrorIs(t, err, runs.ErrInvalid)
}

func TestCallWaitsForSiblingsToSettle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger := runs.NewMemoryLedger(runs.Amount{Tokens: 300})
		ctx := runs.WithBudget(t.Context(), runs.Budget{Parent: ledger})
		first, err := runs.Reserve(ctx, quote())
		require.NoError(t, err)
		time.AfterFunc(time.Minute, func() { first.Settle(ctx, spend(10)) })
		second, err := runs.Reserve(ctx, quote())
		require.NoError(t, err)
		assert.Equal(t, 100, second.MaxOutput)

		hurried, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err = runs.Reserve(hurried, quote())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = runs.Reserve(ctx, quote())
		require.ErrorIs(t, err, runs.ErrBudget, "the wait has a bound")
		assert.Equal(t, 200, ledger.Balance().Held.Tokens)
	})
}

func TestEachLevelOfNestedBudgetsBinds(t *testing.T) {
	for tight := range 3 {
		limits := [3]int{5000, 5000, 5000}
		limits[tight] = 500
		f, shared := inMemory(t), runs.NewMemoryLedger(runs.Amount{Tokens: limits[0]})
		f.opts.Budget = runs.Budget{Tokens: limits[1], Parent: shared}
		job := f.step("step", nil, under(runs.Budget{Tokens: limits[2], Parent: shared}, f.pay(200), f.pay(200), f.pay(200)))
		for range 2 { // A resume finds the same totals.
			require.ErrorIs(t, f.run(job), runs.ErrBudget)
			assert.Equal(t, 400, f.load().Summary.Usage.Total())
			assert.Equal(t, runs.Balance{Limit: runs.Amount{Tokens: limits[0]}, Spent: runs.Amount{USD: 400, Tokens: 400}}, shared.Balance())
		}
	}
}

func TestResumeUnderAHigherBudgetGoesOn(t *testing.T) {
	f := inMemory(t)
	job := inOrder(f.pay(200), f.pay(200))
	f.opts.Budget.USD = 300
	require.ErrorIs(t, f.run(job), runs.ErrBudget)
	_, err := runs.Resume(t.Context(), f.Manager, runs.Options{ID: "r"}, asJob(job))
	require.ErrorIs(t, err, runs.ErrBudget, "Resume keeps the limit")
	f.opts.Budget.USD = 400
	require.NoError(t, f.run(job))
	assert.Len(t, f.made, 1)
	assert.Equal(t, 2, f.load().Summary.ModelCalls)
}

func TestAResumeLiftsNoLimitByLeavingItOut(t *testing.T) {
	f, shared := inMemory(t), runs.NewMemoryLedger(runs.Amount{})
	job := inOrder(f.pay(200), f.pay(200))
	for _, c := range []struct {
		budget runs.Budget
		want   error
	}{
		{runs.Budget{USD: 300}, runs.ErrBudget},
		{runs.Budget{}, runs.ErrBudget},
		{runs.Budget{Tokens: 5000, Parent: shared}, runs.ErrBudget},
		{runs.Budget{USD: 5000}, runs.ErrInvalid},
		{runs.Budget{USD: metrics.USD(math.Inf(1)), Tokens: math.MaxInt, Parent: shared}, nil},
	} {
		f.opts.Budget = c.budget
		require.ErrorIs(t, f.run(job), c.want, "%+v", c.budget)
	}
	assert.Equal(t, 2, f.load().Summary.ModelCalls)
}

func TestCallInFlightAtACrashCountsAtItsReservation(t *testing.T) {
	job := func(f *fixture) body { return under(runs.Budget{Tokens: 370}, f.pay(10), f.pay(10)) }
	f := inMemory(t)
	require.NoError(t, f.run(job(f)))
	f = f.crashedAfter(func(r runs.Record) bool { return r.Type == runs.RecordReserve })
	assert.Equal(t, metrics.Usage{Input: 100, Output: 100, Estimated: true}, f.load().Summary.Usage)

	shared := runs.NewMemoryLedger(runs.Amount{USD: 1000})
	f.opts.Budget.Parent = shared
	require.ErrorIs(t, f.run(job(f)), runs.ErrBudget)
	assert.EqualValues(t, 210, f.load().Summary.Cost.USD)
	assert.EqualValues(t, 210, shared.Balance().Spent.USD)
}

func TestRerunKeepsTheSpendAndRenewsTheStepsLimit(t *testing.T) {
	f := inMemory(t)
	f.opts.Budget.Tokens = 500
	job := f.step("step", nil, under(runs.Budget{Tokens: 200}, f.pay(200)))
	require.NoError(t, f.run(job))
	f.opts.RerunFrom = "step"
	require.NoError(t, f.run(job))
	assert.Equal(t, 400, f.load().Summary.Usage.Total())
	assert.ErrorContains(t, f.run(job), "400 of 500 tokens spent")
}

func TestBudgetLeftIsTheLeastOfAllBudgets(t *testing.T) {
	left := func(ctx context.Context) runs.Amount {
		amount, err := runs.BudgetLeft(ctx)
		require.NoError(t, err)
		return amount
	}
	assert.Equal(t, runs.Amount{USD: math.MaxFloat64, Tokens: math.MaxInt}, left(t.Context()))
	outer := runs.WithBudget(t.Context(), runs.Budget{USD: 1000})
	ctx := runs.WithBudget(outer, runs.Budget{USD: 5000, Parent: runs.NewMemoryLedger(runs.Amount{Tokens: 300})})
	reservation, err := runs.Reserve(ctx, quote())
	require.NoError(t, err)
	assert.Equal(t, runs.Amount{USD: 800, Tokens: 100}, left(ctx))
	reservation.Settle(ctx, spend(400))
	assert.Equal(t, runs.Amount{USD: 600}, left(ctx))
	assert.Equal(t, runs.Amount{USD: 600, Tokens: math.MaxInt}, left(outer))
	_, err = runs.BudgetLeft(runs.WithBudget(ctx, runs.Budget{Tokens: -1}))
	assert.ErrorIs(t, err, runs.ErrInvalid)
}

func TestARepeatableAttemptLeavesEnoughForALargerOne(t *testing.T) {
	q := quote()
	q.MaxOutput, q.Repeatable = 8000, true
	for limit, want := range map[int]int{100_000: 8000, 20_200: 5000, 3500: 1024, 3000: 2100, 600: 300, 400: 300} {
		reservation, err := runs.Reserve(runs.WithBudget(t.Context(), runs.Budget{Tokens: limit}), q)
		require.NoError(t, err)
		assert.Equal(t, want, reservation.MaxOutput, limit)
	}
}

func TestAQuoteWithNoGuessIsNotTakenForAGateway(t *testing.T) {
	ctx := runs.WithBudget(t.Context(), runs.Budget{Tokens: 150})
	for range 2 {
		reservation, err := runs.Reserve(ctx, runs.Quote{MaxInput: 50, MaxOutput: 50})
		require.NoError(t, err)
		reservation.Settle(ctx, spend(50))
	}
}
