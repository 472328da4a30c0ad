package runstest

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// TestLedger checks the contract of [runs.Ledger] in subtests. open returns a new ledger with that
// limit, and nothing spent, each time.
func TestLedger(t *testing.T, open func(t *testing.T, limit runs.Amount) runs.Ledger) {
	limited := func(t *testing.T) ledgerCheck { return ledgerCheck{t, open(t, units(10))} }

	t.Run("ReserveAndSettle", func(t *testing.T) {
		l := limited(t)
		assert.Equal(t, runs.Balance{Limit: units(10)}, must(l.Reserve(t.Context(), "a", units(6)))(t))
		assert.False(t, l.reserve("b", units(5)))
		assert.True(t, l.reserve("b", units(4)), "the limit itself may be reached")
		l.has(0, 10)
		l.settle("a", 6, 2)
		l.has(2, 4)
		l.settle("b", 4, 9) // A server that bills more than it may is still charged.
		l.has(11, 0)
		assert.False(t, l.reserve("a", units(1)))
	})
	t.Run("EachLimitAlone", func(t *testing.T) {
		dollars, tokens := ledgerCheck{t, open(t, runs.Amount{USD: 1})}, ledgerCheck{t, open(t, runs.Amount{Tokens: 1})}
		assert.False(t, dollars.reserve("a", runs.Amount{USD: 2, Tokens: 1}))
		assert.True(t, dollars.reserve("a", runs.Amount{USD: 1, Tokens: 1 << 30}))
		assert.False(t, tokens.reserve("a", runs.Amount{Tokens: 2}))
		assert.True(t, tokens.reserve("a", runs.Amount{USD: 1000, Tokens: 1}))
	})
	t.Run("ConcurrentReserves", func(t *testing.T) {
		l := limited(t)
		assert.Equal(t, 3, race(func(racer int) bool { return l.reserve(strconv.Itoa(racer%4), units(3)) }))
		l.has(0, 9)
	})
	t.Run("Restore", func(t *testing.T) {
		l := limited(t)
		l.reserve("a", units(2))
		l.settle("a", 2, 1)
		l.reserve("a", units(3))
		l.reserve("b", units(2))
		for _, journaled := range []int{4, 4, 1} { // It is idempotent, and never lowers.
			require.NoError(t, l.Restore(t.Context(), "a", units(journaled)))
			l.has(4, 2)
		}
		require.NoError(t, l.Restore(t.Context(), "new", units(1)))
		l.has(5, 2)
	})
	t.Run("SettleAfterRestore", func(t *testing.T) {
		l := limited(t)
		l.reserve("a", units(3))
		l.reserve("b", units(4))
		require.NoError(t, l.Restore(t.Context(), "a", units(0)))
		l.settle("a", 3, 1)
		l.has(1, 4)
	})
}

// units are exact in binary, so that sums compare equal.
func units(n int) runs.Amount { return runs.Amount{USD: metrics.USD(n) / 4, Tokens: 100 * n} }

type ledgerCheck struct {
	t *testing.T
	runs.Ledger
}

func (l ledgerCheck) reserve(holder string, want runs.Amount) bool {
	before, err := l.Reserve(l.t.Context(), holder, want)
	return assert.NoError(l.t, err) && before.Fits(want)
}

func (l ledgerCheck) settle(holder string, held, spent int) {
	require.NoError(l.t, l.Settle(l.t.Context(), holder, units(held), units(spent)))
}

// has reads the balance by asking for more than can fit.
func (l ledgerCheck) has(spent, held int) {
	l.t.Helper()
	balance := must(l.Reserve(l.t.Context(), "reader", units(11)))(l.t)
	assert.Equal(l.t, runs.Balance{Limit: units(10), Spent: units(spent), Held: units(held)}, balance)
}
