package runs

import (
	"context"
	"fmt"
	"sync"

	"github.com/tenon-go/tenon/metrics"
)

// Amount is money and tokens. As a limit, a zero field sets none.
type Amount struct {
	USD    metrics.USD `json:"usd"`
	Tokens int         `json:"tokens"`
}

func (a Amount) plus(b Amount) Amount  { return Amount{a.USD + b.USD, a.Tokens + b.Tokens} }
func (a Amount) minus(b Amount) Amount { return Amount{a.USD - b.USD, a.Tokens - b.Tokens} }

func (s Spend) amount() Amount { return Amount{s.Cost.USD, s.Usage.Total()} }

// Balance is the state of a [Ledger].
type Balance struct {
	Limit, Spent Amount
	// Held is reserved by calls in flight.
	Held Amount
}

// Fits reports whether want can be reserved.
func (b Balance) Fits(want Amount) bool {
	total := b.Spent.plus(b.Held).plus(want)
	return (b.Limit.USD == 0 || total.USD <= b.Limit.USD) && (b.Limit.Tokens == 0 || total.Tokens <= b.Limit.Tokens)
}

// String gives what is spent of each limit.
func (b Balance) String() string {
	usd, tokens := fmt.Sprintf("%v of %v", b.Spent.USD, b.Limit.USD), fmt.Sprintf("%d of %d tokens", b.Spent.Tokens, b.Limit.Tokens)
	switch {
	case b.Limit.Tokens == 0:
		return usd + " spent"
	case b.Limit.USD == 0:
		return tokens + " spent"
	default:
		return usd + " and " + tokens + " spent"
	}
}

// A Ledger is a limit that runs share, perhaps across machines. It keeps what each holder, which is a
// run or a part of one, has spent and holds. It is safe for concurrent use.
type Ledger interface {
	// Reserve adds want to what holder holds if, and only if, the balance Fits it. Either way it
	// returns the balance as it was before.
	Reserve(ctx context.Context, holder string, want Amount) (Balance, error)
	// Settle gives back what one Reserve took, and adds spent. It never gives back more than holder
	// holds, which after a Restore may be nothing.
	Settle(ctx context.Context, holder string, held, spent Amount) error
	// Restore is called when a run starts or resumes. It drops what holder holds, and raises what it
	// has spent to the total in its journal.
	Restore(ctx context.Context, holder string, spent Amount) error
}

// MemoryLedger is a [Ledger] for the runs of one process. It keeps a small entry for each, so use a new
// one for each period that you limit.
type MemoryLedger struct {
	mu      sync.Mutex
	balance Balance
	holders map[string]Balance
}

// NewMemoryLedger returns a ledger with that limit.
func NewMemoryLedger(limit Amount) *MemoryLedger {
	return &MemoryLedger{balance: Balance{Limit: limit}, holders: map[string]Balance{}}
}

// Balance returns what is spent and held now.
func (l *MemoryLedger) Balance() Balance {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.balance
}

// Reserve implements [Ledger].
func (l *MemoryLedger) Reserve(_ context.Context, holder string, want Amount) (Balance, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.balance
	if before.Fits(want) {
		l.change(holder, want, Amount{})
	}
	return before, nil
}

// Settle implements [Ledger].
func (l *MemoryLedger) Settle(_ context.Context, holder string, held, spent Amount) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.holders[holder].Held
	l.change(holder, Amount{-min(held.USD, own.USD), -min(held.Tokens, own.Tokens)}, spent)
	return nil
}

// Restore implements [Ledger].
func (l *MemoryLedger) Restore(_ context.Context, holder string, spent Amount) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.holders[holder]
	unseen := spent.minus(own.Spent)
	l.change(holder, Amount{}.minus(own.Held), Amount{max(0, unseen.USD), max(0, unseen.Tokens)})
	return nil
}

func (l *MemoryLedger) change(holder string, held, spent Amount) {
	own := l.holders[holder]
	for _, balance := range []*Balance{&own, &l.balance} {
		balance.Held, balance.Spent = balance.Held.plus(held), balance.Spent.plus(spent)
		if balance.Held.Tokens <= 0 { // Every hold has tokens, so what is left is rounding.
			balance.Held = Amount{}
		}
	}
	l.holders[holder] = own
}
