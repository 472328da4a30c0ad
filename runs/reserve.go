package runs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tenon-go/tenon/metrics"
)

const (
	// After maxBudgetWait for siblings to settle, a call takes what is left or fails.
	maxBudgetWait   = 15 * time.Minute
	firstBudgetPoll = time.Millisecond
	maxBudgetPoll   = 200 * time.Millisecond
)

// A Reservation is the permission to make one attempt. End it with Settle or Forfeit.
type Reservation struct {
	// MaxOutput is the output limit that the attempt must be sent with. It may be lower than the one
	// wanted, and a reply that it cuts off is then the budget's doing.
	MaxOutput int
	// Conclude says that a call after this one may not be affordable, so the model should answer now.
	Conclude bool

	quote    Quote
	held     Spend
	accounts []account
	scope    *scope
}

// Reserve sets aside the most that an attempt can cost, and journals that. If it would fit once other
// calls have settled, it waits for them. If it cannot fit, the error is [ErrBudget]. In a run, call it
// inside a [Do] that is not [Composite].
func Reserve(ctx context.Context, q Quote) (Reservation, error) {
	res := Reservation{MaxOutput: q.MaxOutput, quote: q, held: q.spend(q.Input, 0), accounts: accountsOf(ctx), scope: scopeOf(ctx)}
	s := res.scope
	if s != nil && s.run != nil && (s.call == nil || s.call.effect == Composite) {
		return res, fmt.Errorf("%w: Reserve must be called inside a call that is not composite", ErrInvalid)
	}
	if len(res.accounts) > 0 {
		added := res.accounts[0].overheads.of(&q)
		q.MaxInput, q.Input = q.MaxInput+added, q.Input+added
		if q.NextInput > 0 {
			q.NextInput += added
		}
		if err := res.take(ctx, &q); err != nil {
			res.held = Spend{}
			return res, err
		}
	}
	if s == nil || s.call == nil {
		return res, nil
	}
	s.mu.Lock()
	s.call.provider = q.Provider
	previous := s.call.takeSpent()
	s.mu.Unlock()
	if s.run == nil {
		return res, nil
	}
	return res, res.journal(ctx, previous)
}

// journal records the hold, with the settlement of the attempt before. If it cannot, it frees the hold.
func (res *Reservation) journal(ctx context.Context, previous *Spend) error {
	s := res.scope
	if err := s.run.append(&Record{Type: RecordReserve, Position: s.position, Spent: previous, Reserved: res.hold(res.held)}, len(res.accounts) > 0); err != nil {
		return errors.Join(err, release(ctx, res.accounts, res.held.amount(), Amount{}))
	}
	return nil
}

func (res *Reservation) hold(spend Spend) *Hold {
	hold := &Hold{Spend: spend, Provider: res.quote.Provider, Model: res.quote.Model, Conclude: res.Conclude}
	for _, a := range res.accounts {
		if a.id != "" && (len(hold.Budgets) == 0 || hold.Budgets[len(hold.Budgets)-1] != a.id) {
			hold.Budgets = append(hold.Budgets, a.id)
		}
	}
	return hold
}

// Revise journals that the attempt will have cost at most bound if this process dies before the next Revise. A
// resume then charges that, and not the whole reservation, which stays set aside meanwhile.
func (res *Reservation) Revise(bound Spend) error {
	s := res.scope
	if s == nil || s.run == nil || len(res.accounts) == 0 {
		return nil
	}
	hold := res.hold(bound)
	hold.Revised = true
	return s.run.append(&Record{Type: RecordReserve, Position: s.position, Spent: &Spend{}, Reserved: hold}, true)
}

// take reserves from every account or from none, so that calls that wait hold nothing.
func (res *Reservation) take(ctx context.Context, q *Quote) error {
	deadline := time.Now().Add(maxBudgetWait)
	for poll := firstBudgetPoll; ; {
		res.held = q.spend(q.MaxInput, res.MaxOutput)
		short, err := res.try(ctx, q)
		if err != nil || short == nil {
			return err
		}
		if share := q.share(*short); share < res.MaxOutput {
			res.MaxOutput = share
			continue
		}
		settled := *short
		settled.Held = Amount{}
		least := min(q.MaxOutput, max(q.MinOutput, minOutputTokens))
		if short.Held != (Amount{}) && q.affordable(settled, least) == least && time.Now().Before(deadline) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(poll/2 + rand.N(poll/2)):
			}
			poll, res.MaxOutput = min(2*poll, maxBudgetPoll), q.MaxOutput
			continue
		}
		lowered := q.affordable(*short, res.MaxOutput)
		if lowered < max(least, 1) {
			return &BudgetError{Balance: *short, Least: q.spend(q.MaxInput, least).amount(), Most: q.enough()}
		}
		res.MaxOutput = lowered
	}
}

// try returns the balance of the first account that is short or cannot spare that much, or nil if all have been reserved from.
func (res *Reservation) try(ctx context.Context, q *Quote) (*Balance, error) {
	want := res.held.amount()
	twoCalls := q.spend(q.Input+q.NextInput, 2*min(q.MaxOutput, answerTokens)).amount()
	res.Conclude = false
	for i, a := range res.accounts {
		balance, err := Balance{}, a.err
		if err == nil {
			balance, err = a.ledger.Reserve(ctx, a.holder, want)
		}
		taken := res.accounts[:i]
		switch {
		case err != nil:
			return nil, errors.Join(fmt.Errorf("budget: %w", err), release(ctx, taken, want, Amount{}))
		case q.Unpriced && balance.Limit.USD > 0:
			if balance.Fits(want) {
				taken = res.accounts[:i+1]
			}
			err := fmt.Errorf("%w: give %q one, which may be 0, or limit tokens instead", ErrNoPrice, q.Model)
			return nil, errors.Join(err, release(ctx, taken, want, Amount{}))
		case !balance.Fits(want):
			return &balance, release(ctx, taken, want, Amount{})
		case q.share(balance) < res.MaxOutput:
			return &balance, release(ctx, res.accounts[:i+1], want, Amount{})
		}
		balance.Held = Amount{}
		res.Conclude = res.Conclude || q.NextInput > 0 && !balance.Fits(twoCalls)
	}
	return nil, nil
}

func release(ctx context.Context, accounts []account, held, spent Amount) error {
	if len(accounts) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	var errs []error
	for _, a := range accounts {
		errs = append(errs, a.ledger.Settle(ctx, a.holder, held, spent))
	}
	return errors.Join(errs...)
}

// Settle charges what the attempt used, which is nothing if it was turned away, and frees the rest.
// A second call adds to the charge. If the attempt used more than it reserved and so passed a limit, Settle warns.
func (res *Reservation) Settle(ctx context.Context, spend Spend) {
	// The reply is paid for and must not be lost. The hold stays on that ledger, so its limit holds too.
	if err := release(ctx, res.accounts, res.held.amount(), spend.amount()); err != nil {
		Warnf(ctx, "a ledger could not settle a call, which stays reserved there: %v", err)
	}
	if len(res.accounts) > 0 {
		if !spend.Usage.Estimated {
			res.accounts[0].overheads.learn(&res.quote, spend.Usage.Prompt())
		}
		defer res.warnIfPassed(ctx, res.held.amount(), spend.amount())
	}
	if res.held = (Spend{}); res.scope == nil {
		return
	}
	s := res.scope.owner()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.charge(spend)
	if s.call != nil {
		s.call.models.charge(&Hold{Provider: res.quote.Provider, Model: res.quote.Model}, spend)
		if s.call.settled { // Not journaled yet.
			spend.Usage, spend.Cost = spend.Usage.Add(s.call.spent.Usage), spend.Cost.Add(s.call.spent.Cost)
		}
		s.call.spent, s.call.settled = spend, true
	}
}

func (res *Reservation) warnIfPassed(ctx context.Context, held, used Amount) {
	if used.USD <= held.USD && used.Tokens <= held.Tokens {
		return
	}
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	for _, a := range res.accounts {
		b, err := a.balance(reading)
		if b.Held = (Amount{}); err == nil && !b.Fits(Amount{}) {
			Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: res.quote.Model, Err: ErrBudget, Text: fmt.Sprintf(
				"a budget was passed: %v. A call to %s used %v and %d tokens, where %v and %d tokens were reserved",
				b, res.quote.Model, used.USD, used.Tokens, held.USD, held.Tokens)})
			return
		}
	}
}

// Held returns what is set aside, which is the most that the attempt should cost.
func (res *Reservation) Held() Spend { return res.held }

// Forfeit charges an attempt that may have been billed for an unknown amount at its reservation.
// Under no budget, that is the estimate of its input.
func (res *Reservation) Forfeit(ctx context.Context) { res.Settle(ctx, res.held) }
