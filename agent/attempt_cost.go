package agent

import (
	"errors"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// estimate makes the quote for the model that is serving.
func (a *attempt) estimate(req *provider.Request, maxOutput int) {
	model, q := a.serving, &a.quote
	*q = runs.Quote{Provider: model.Name, Model: model.Model, Unpriced: model.Price == nil}
	q.Input, q.MaxInput, q.MaxOutput = a.chain.likelyTokens(), a.chain.mostTokens(), maxOutput
	q.Repeatable, q.Counted = true, a.chain.known.Prompt() > 0 && a.countedBy == a.reply.ServedBy
	if a.tooShort > 0 && a.cutAt == model.Model {
		q.MinOutput = a.tooShort + 1
	}
	if a.countedBy != a.reply.ServedBy { // One model's count is no bound on another's.
		uncounted := a.chain
		uncounted.known = metrics.Usage{}
		q.MaxInput = max(q.MaxInput, uncounted.mostTokens())
	}
	q.MaxInput += len(a.chain.settings.Output) // The schema may be put into the prompt as well.
	cover(q, model.Price)
	if model == &a.info {
		for _, named := range a.unannounced { // It may happen again.
			_, price := model.PriceOf(named)
			cover(q, price)
		}
	}
	if mayCallTools(req) {
		q.NextInput = a.chain.nextTokens()
	}
}

// cover raises a quote's prices to the highest rates that a price may apply to it.
func cover(q *runs.Quote, price *provider.Price) {
	for _, tier := range [...]*provider.Price{price, price.For(q.MaxInput)} {
		if tier != nil {
			q.InputPrice, q.OutputPrice = max(q.InputPrice, tier.Input, tier.CacheRead, tier.CacheWrite), max(q.OutputPrice, tier.Output)
		}
	}
}

func (a *attempt) reserve() error {
	reservation, err := runs.Reserve(a.ctx, a.quote)
	a.reservation, a.open = reservation, err == nil
	return err
}

// finish settles what the provider returned. With neither a reply nor an error, it panicked.
func (a *attempt) finish(resp *provider.Response, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return
	}
	if a.over = true; resp == nil || err != nil {
		a.settleSent(err)
		return
	}
	a.reply.Response = *resp
	if a.answered || a.sent != nil && a.sent.resp == nil || !a.open {
		// The reply is not that of the last request that a wrapper sent.
		if a.settleSent(nil); a.answered {
			return
		}
		a.serving, a.reply.ServedBy, a.open = &a.info, servedBy{}, true
	}
	a.settleReply(&a.reply.Response)
}

// settleSent goes by what the gate saw, which no wrapper has changed. If it saw no end, the attempt failed with err.
func (a *attempt) settleSent(err error) {
	sent := a.sent
	switch {
	case sent == nil || !sent.ended:
		a.settleFailure(err)
		return
	case sent.resp != nil:
		a.answered = true
		a.settleReply(sent.resp)
	default:
		a.settleFailure(sent.err)
	}
	a.sent = nil
}

func (a *attempt) settleReply(resp *provider.Response) {
	unsent := resp.Stop == provider.StopLength && len(resp.Message.Parts) == 0 // The limit was below the vendor's least.
	if resp.Usage.Total() == 0 && !unsent {
		output := min(resp.Message.Size()/provider.BytesPerToken+1, a.reservation.MaxOutput)
		resp.Usage = metrics.Usage{Input: a.quote.Input, Output: output, Estimated: true}
	}
	a.settle(resp)
}

// settleFailure charges an attempt that may have been billed at its reservation, since what a server
// reported before it failed is only a lower bound.
func (a *attempt) settleFailure(err error) {
	failure, typed := errors.AsType[*provider.Error](err)
	switch {
	case typed && (!failure.Accepted || failure.Usage.Total() > 0 && !runs.Budgeted(a.ctx)):
		a.settle(&provider.Response{Usage: failure.Usage, RequestID: failure.RequestID})
	case !typed && a.ctx.Err() != nil && time.Now().Before(a.backoffEnd):
		a.settle(&provider.Response{})
	case a.open:
		a.open = false
		a.reservation.Forfeit(a.ctx)
	}
}

func (a *attempt) settle(resp *provider.Response) {
	if !a.open {
		return
	}
	a.open = false
	model, cost := a.serving.Bill(resp)
	spend := runs.Spend{Usage: resp.Usage, Cost: cost, RequestID: resp.RequestID}
	if resp.Usage.Estimated && runs.Budgeted(a.ctx) {
		a.raiseToBound(&spend, resp.Cost != nil)
		defer a.warnOfUsage()
	}
	if model != a.serving.Model {
		spend.ChargedTo, a.reply.ServedBy.Model = model, model
	}
	a.reservation.Settle(a.ctx, spend)
}

// raiseToBound charges the whole reservation for a reply that nobody counted. Its text is no bound, since a
// model may reason unseen.
func (a *attempt) raiseToBound(spend *runs.Spend, costStated bool) {
	bound := a.reservation.Held()
	spend.Usage = metrics.Usage{Input: max(bound.Usage.Input, spend.Usage.Prompt()), Output: max(bound.Usage.Output, spend.Usage.Output), Estimated: true}
	if !costStated {
		spend.Cost.USD = max(spend.Cost.USD, bound.Cost.USD)
	}
}

func (a *attempt) warnOfUsage() {
	if !a.warnedOfUsage {
		a.warnedOfUsage = true
		warn(a.ctx, a.serving.Model, "%s did not report its usage, so the budget is charged the most that the call could have used; a lower output limit makes that less", a.serving.Model)
	}
}
