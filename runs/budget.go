package runs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
)

// Budget is a hard limit on model calls. A zero field sets none.
//
// Before each attempt at a call, the most that it can cost is reserved from every budget around it,
// and its output limit is lowered if that makes it fit. A call that does not fit is not sent. One that
// costs more than it reserved, as through a wrong price, can pass the limit, and a warning says so.
type Budget struct {
	// USD needs the price of every model called under it, or the call fails with [ErrNoPrice].
	USD metrics.USD
	// Tokens counts input and output together.
	Tokens int
	// Parent, if set, is charged too. Runs share a limit through it.
	Parent Ledger
}

func (b Budget) check() error {
	if !(b.USD >= 0) || b.Tokens < 0 {
		return fmt.Errorf("%w: a budget of %v and %d tokens", ErrInvalid, b.USD, b.Tokens)
	}
	return nil
}

// limit returns nil if b sets none of its own. JSON has no infinity, which is no limit either.
func (b Budget) limit() *Amount {
	if math.IsInf(float64(b.USD), 1) {
		b.USD = 0
	}
	if b.USD == 0 && b.Tokens == 0 {
		return nil
	}
	return &Amount{b.USD, b.Tokens}
}

// keepLimits completes the budget of a resume, so that leaving a field out never lifts a limit.
func (h *history) keepLimits(b Budget) (Budget, error) {
	if h.shared && b.Parent == nil {
		return b, fmt.Errorf("%w: the run is charged to a shared budget: give its Budget.Parent again", ErrInvalid)
	}
	if h.limit != nil {
		b.USD, b.Tokens = cmp.Or(b.USD, h.limit.USD), cmp.Or(b.Tokens, h.limit.Tokens)
	}
	return b, nil
}

// account is one ledger as the calls under a context see it.
type account struct {
	ledger Ledger
	holder string
	// id names a budget that was made inside the run, so that a resume finds what it had spent.
	id string
	// err is why the account cannot be used. It fails the first call, so that no limit is ever ignored.
	err error
	// overheads is shared by all the accounts of a context.
	overheads *overheads
}

// balance reads the ledger, by reserving nothing.
func (a account) balance(ctx context.Context) (Balance, error) {
	if a.err != nil {
		return Balance{}, a.err
	}
	return a.ledger.Reserve(ctx, a.holder, Amount{})
}

type accountsKey struct{}

func accountsOf(ctx context.Context) []account {
	accounts, _ := ctx.Value(accountsKey{}).([]account)
	return accounts
}

// WithBudget returns a context whose model calls are limited by b, as well as by the budgets that ctx
// has. It works outside a run too. Inside one, what was spent under it survives a resume, so call it in
// the same order each time.
func WithBudget(ctx context.Context, b Budget) context.Context {
	s := scopeOf(ctx)
	id, holder, spent := "", "", Amount{}
	if s != nil && s.run != nil {
		s.mu.Lock()
		counter := s.counter("") // No call has this name.
		counter.count++
		id = s.inner("$budget/" + strconv.Itoa(int(counter.count)))
		s.mu.Unlock()
		s.run.mu.Lock()
		holder, spent = s.run.holder()+"/"+id, s.run.history.budgets[id]
		s.run.mu.Unlock()
	}
	outer := accountsOf(ctx)
	accounts := b.open(outer, account{holder: holder, id: id, err: b.check()})
	if len(accounts) == len(outer) {
		return ctx
	}
	for i := len(outer); i < len(accounts); i++ {
		if a := &accounts[i]; a.err == nil && id != "" && !s.run.replay {
			a.err = a.ledger.Restore(ctx, holder, spent)
		}
	}
	return context.WithValue(ctx, accountsKey{}, accounts)
}

// open returns outer followed by the accounts of b.
func (b Budget) open(outer []account, like account) []account {
	accounts := slices.Clip(outer)
	if len(outer) > 0 {
		like.overheads = outer[0].overheads
	} else if b.Parent != nil || b.USD != 0 || b.Tokens != 0 {
		like.overheads = &overheads{}
	}
	charged := func(a account) bool { return reflect.ValueOf(b.Parent).Comparable() && a.ledger == b.Parent }
	if like.ledger = b.Parent; b.Parent != nil && !slices.ContainsFunc(outer, charged) {
		accounts = append(accounts, like)
	}
	if b.USD != 0 || b.Tokens != 0 {
		like.ledger = NewMemoryLedger(Amount{b.USD, b.Tokens})
		accounts = append(accounts, like)
	}
	return accounts
}

// holder tells the run from an earlier one that had its id and was deleted.
func (r *run) holder() string {
	if r.history.start.Name == threadfile.TurnRunName { // Its id does so, and is all that its thread keeps of it.
		return r.id
	}
	return r.id + "#" + r.history.start.Key
}

// withBudgets puts the run under b and the budgets of ctx, and tells each what it has spent so far.
func (r *run) withBudgets(ctx context.Context, b Budget) (context.Context, error) {
	accounts := slices.Clone(b.open(accountsOf(ctx), account{}))
	spent := Spend{Usage: r.history.total.usage, Cost: r.history.total.cost}.amount()
	for i := range accounts {
		a := &accounts[i]
		a.holder, a.id = r.holder(), ""
		if err := a.ledger.Restore(ctx, a.holder, spent); err != nil {
			return ctx, fmt.Errorf("%w: ledger: %w", ErrStore, err)
		}
	}
	return context.WithValue(ctx, accountsKey{}, accounts), nil
}

// Budgeted reports whether any budget limits the calls under ctx.
func Budgeted(ctx context.Context) bool { return len(accountsOf(ctx)) > 0 }

// BudgetLeft returns what the calls under ctx can still reserve: the least that any budget around them has
// neither spent nor set aside for calls in flight. A field that no budget limits has the largest value of its
// type. The answer may differ on a resume, so read it inside a [Do] if it decides what a run does next.
func BudgetLeft(ctx context.Context) (Amount, error) {
	least := Amount{math.MaxFloat64, math.MaxInt}
	for _, a := range accountsOf(ctx) {
		b, err := a.balance(ctx)
		if err != nil {
			return Amount{}, fmt.Errorf("budget: %w", err)
		}
		left := b.Limit.minus(b.Spent).minus(b.Held)
		if b.Limit.USD > 0 {
			least.USD = min(least.USD, max(left.USD, 0))
		}
		if b.Limit.Tokens > 0 {
			least.Tokens = min(least.Tokens, max(left.Tokens, 0))
		}
	}
	return least, nil
}
