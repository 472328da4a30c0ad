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
	// A reply of fewer tokens is not worth paying the input for.
	minOutputTokens = 64
	// answerTokens is what is kept back for a last answer.
	answerTokens = 1024
	// After maxBudgetWait for siblings to settle, a call takes what is left or fails.
	maxBudgetWait   = 15 * time.Minute
	firstBudgetPoll = time.Millisecond
	maxBudgetPoll   = 200 * time.Millisecond
)

// Quote describes one attempt at a paid call. agent.Loop and agent.External make their own, so you
// need one only to charge a budget for some other paid service.
type Quote struct {
	Provider, Model string
	// MaxInput is an upper bound on the input tokens, and Input the best guess.
	MaxInput, Input int
	// MaxOutput is the output limit wanted.
	MaxOutput int
	// NextInput is the likely bound on the input of the call after this, or 0 if none can follow.
	NextInput int
	// InputPrice and OutputPrice are the highest that can apply, for a million tokens.
	InputPrice, OutputPrice metrics.USD
	// Unpriced says that the prices are unknown.
	Unpriced bool
}

func (q *Quote) spend(input, output int) Spend {
	return Spend{
		Usage: metrics.Usage{Input: input, Output: output, Estimated: true},
		Cost:  metrics.Cost{USD: (q.InputPrice*metrics.USD(input) + q.OutputPrice*metrics.USD(output)) / 1e6, Unknown: q.Unpriced},
	}
}

// affordable returns the highest output limit, up to output, that fits b.
func (q *Quote) affordable(b Balance, output int) int {
	left := b.Limit.minus(b.Spent).minus(b.Held).minus(q.spend(q.MaxInput, 0).amount())
	if b.Limit.Tokens > 0 {
		output = min(output, left.Tokens)
	}
	if b.Limit.USD > 0 && q.OutputPrice > 0 {
		output = int(min(metrics.USD(output), left.USD/q.OutputPrice*1e6))
	}
	if output > 0 && !b.Fits(q.spend(q.MaxInput, output).amount()) {
		output-- // Rounding.
	}
	if !b.Fits(q.spend(q.MaxInput, output).amount()) {
		return 0
	}
	return output
}

// A Reservation is the permission to make one attempt. End it with Settle or Forfeit, once.
type Reservation struct {
	// MaxOutput is the output limit that the attempt must be sent with. It may be lower than the one
	// wanted, and a reply that it cuts off is then a failure of the budget.
	MaxOutput int
	// Conclude says that a call after this one may not be affordable, so the model should answer now.
	Conclude bool

	held     Spend
	accounts []account
	scope    *scope
}

// Reserve sets aside the most that an attempt can cost, and journals that. If it would fit once other
// calls have settled, it waits for them. If it cannot fit, the error is [ErrBudget]. In a run, call it
// inside a [Do] that is not [Composite].
func Reserve(ctx context.Context, q Quote) (Reservation, error) {
	res := Reservation{MaxOutput: q.MaxOutput, held: q.spend(q.Input, 0), accounts: accountsOf(ctx), scope: scopeOf(ctx)}
	s := res.scope
	if s != nil && s.run != nil && (s.call == nil || s.call.effect == Composite) {
		return res, fmt.Errorf("%w: Reserve must be called inside a call that is not composite", ErrInvalid)
	}
	if len(res.accounts) > 0 {
		if err := res.take(ctx, &q); err != nil {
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
	return res, res.journal(ctx, &q, previous)
}

// journal records the hold, with the settlement of the attempt before. If it cannot, it frees the hold.
func (res *Reservation) journal(ctx context.Context, q *Quote, previous *Spend) error {
	hold := &Hold{Spend: res.held, Provider: q.Provider, Model: q.Model, Conclude: res.Conclude}
	for _, a := range res.accounts {
		if a.id != "" && (len(hold.Budgets) == 0 || hold.Budgets[len(hold.Budgets)-1] != a.id) {
			hold.Budgets = append(hold.Budgets, a.id)
		}
	}
	s := res.scope
	if err := s.run.append(&Record{Type: RecordReserve, Position: s.position, Spent: previous, Reserved: hold}, len(res.accounts) > 0); err != nil {
		return errors.Join(err, release(ctx, res.accounts, res.held.amount(), Amount{}))
	}
	return nil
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
		settled := *short
		settled.Held = Amount{}
		least := min(q.MaxOutput, minOutputTokens)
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
			return &BudgetError{Balance: *short, Least: q.spend(q.MaxInput, least).amount(), Most: q.spend(q.MaxInput, q.MaxOutput).amount()}
		}
		res.MaxOutput = lowered
	}
}

// try returns the balance of the first account that is short, or nil if all have been reserved from.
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
func (res *Reservation) Settle(ctx context.Context, spend Spend) {
	// The reply is paid for and must not be lost. The hold stays on that ledger, so its limit holds too.
	if err := release(ctx, res.accounts, res.held.amount(), spend.amount()); err != nil {
		Warnf(ctx, "a ledger could not settle a call, which stays reserved there: %v", err)
	}
	if res.scope == nil {
		return
	}
	s := res.scope.owner()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.charge(spend)
	if s.call != nil {
		s.call.spent, s.call.settled = spend, true
	}
}

// Forfeit charges an attempt that may have been billed for an unknown amount at its reservation.
// Under no budget, that is the estimate of its input.
func (res *Reservation) Forfeit(ctx context.Context) { res.Settle(ctx, res.held) }
