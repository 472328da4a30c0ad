package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// maxRepeatsForLength allows a second repeat, which seldom fits a budget. Its refusal says how much would be enough.
const maxRepeatsForLength = 2

// attempt is one live call, with its retries.
type attempt struct {
	*caller
	ctx context.Context
	req provider.Request
	// askedTokens and adapted are the request's own output limit, and what adapt did to it.
	askedTokens int
	adapted     circumstances
	// tooShort is the output limit at which a reply was cut off, if one was, and cutAt its model.
	tooShort int
	cutAt    string

	// mu guards the rest, since a wrapper may call providers on goroutines of its own.
	mu sync.Mutex
	// serving is the model that the current attempt goes to: the provider's own, or one in its place.
	serving     *provider.Info
	quote       runs.Quote
	reservation runs.Reservation
	// open is set while the reservation is unsettled, and over once the provider has returned.
	open, over bool
	// sent is the last request that passed the gate. answered says that an earlier one was paid for its reply.
	sent     *passage
	answered bool
	// failures counts the attempts that another has followed.
	failures int
	// backoffEnd is when the provider will send its next attempt, after one that failed.
	backoffEnd time.Time
	reply      reply
}

// send first leaves most of a budget untouched, so that a lost attempt does not end the run. If that cuts the
// reply off, it asks again with nearly all that is left.
func (a *attempt) send(ctx context.Context) (*reply, error) {
	a.ctx, a.askedTokens = ctx, a.req.MaxTokens
	if err := a.checkWindow(); err != nil {
		return nil, err
	}
	asked := a.req
	if err := a.reserveFirst(); err != nil {
		return nil, err
	}
	r, err := a.call()
	last := a
	for repeats := 0; err == nil && last.cutByBudget(); repeats++ {
		if repeats == maxRepeatsForLength {
			return nil, fmt.Errorf("%w: the reply was cut off at the %d tokens that were left", runs.ErrBudget, last.reservation.MaxOutput)
		}
		last = &attempt{
			caller: a.caller, ctx: ctx, req: asked, askedTokens: a.askedTokens, serving: &a.info,
			tooShort: last.reservation.MaxOutput, cutAt: last.quote.Model, failures: last.failures + 1,
		}
		r, err = last.repeat(a)
	}
	return r, err
}

// repeat asks for the reply that was cut off in first, or in a repeat of that.
func (a *attempt) repeat(first *attempt) (*reply, error) {
	if err := a.reserveFirst(); err != nil {
		return nil, fmt.Errorf("the reply was cut off at %d tokens: %w", a.tooShort, err)
	}
	defer a.finish(nil, nil) // In case an observer panics.
	runs.Emit(a.ctx, metrics.Event{
		Kind: metrics.Retry, Name: first.serving.Model, Number: a.failures,
		Err: fmt.Errorf("%w: it needs more than the %d tokens that the budget first allowed", ErrCutOff, a.tooShort),
	})
	r, err := a.call()
	first.mu.Lock()
	defer first.mu.Unlock()
	first.serving = a.serving
	return r, err
}

func (a *attempt) cutByBudget() bool {
	return a.reply.Stop == provider.StopLength && a.reservation.MaxOutput < a.quote.MaxOutput
}

func (a *attempt) reserveFirst() error {
	a.estimate(&a.req, a.maxTokens(&a.req))
	return a.reserve()
}

// call has the provider answer under the open reservation.
func (a *attempt) call() (r *reply, err error) {
	var resp *provider.Response
	defer func() { a.finish(resp, err) }() // Also if the provider panics.
	a.adapted = a.adapt()
	a.reply.circumstances = a.adapted
	a.req.OnDelta, a.req.OnRetry = nil, a.retry
	if metrics.ObserverFrom(a.ctx) != nil {
		a.req.OnDelta = a.stream
	}
	resp, err = a.provider.Generate(a.withGate(a.ctx), &a.req)
	if resp == nil && err == nil {
		err = fmt.Errorf("provider %s returned neither a reply nor an error", a.info.Name)
	}
	if err != nil {
		return nil, err
	}
	return &a.reply, nil
}

func (a *attempt) checkWindow() error {
	if window, fixed := a.info.ContextWindow, a.chain.settingsBytes/provider.BytesPerToken; window > 0 && fixed >= window {
		return fmt.Errorf("%w: the system prompt and the tool definitions alone take about %d tokens of the %d that %s has",
			provider.ErrContextOverflow, fixed, window, a.info.Model)
	}
	return nil
}

func mayCallTools(req *provider.Request) bool {
	return len(req.Tools) > 0 && req.ToolChoice != provider.ToolsNone
}

// adapt fits the request to the reservation, the window and the model.
func (a *attempt) adapt() (c circumstances) {
	if runs.Budgeted(a.ctx) {
		a.req.MaxTokens = a.reservation.MaxOutput
	}
	const leastUsefulRoom = 2 * minResultBytes / provider.BytesPerToken
	switch {
	case a.reservation.Conclude:
		c.Short = shortOfBudget
	case a.answerWhenFull && mayCallTools(&a.req) && a.info.ContextWindow > 0 && a.room() < leastUsefulRoom:
		c.Short = shortOfWindow
	}
	if c.Short != "" {
		askToConclude(&a.req)
	}
	a.req.HideSchema = a.req.HideSchema || a.hideSchema
	if a.req.Output != nil && !a.info.OutputWithTools && (!a.req.HideSchema || mayCallTools(&a.req)) {
		// Such servers turn the schema into a grammar, and never show it to the model.
		a.req.System += "\n\nYour final answer must be one JSON object that matches this schema:\n" + string(a.req.Output)
		if c.Unbound = mayCallTools(&a.req); c.Unbound {
			a.req.Output = nil
		}
	}
	return c
}

func askToConclude(req *provider.Request) {
	req.ToolChoice = provider.ToolsNone
	req.Messages = append(slices.Clip(req.Messages), provider.TextMessage(provider.RoleUser, concludeNotice))
}

func (a *attempt) stream(delta provider.Delta) {
	a.mu.Lock()
	e := metrics.Event{Kind: metrics.TextDelta, Name: a.serving.Model, Text: delta.Text}
	a.mu.Unlock()
	if delta.Reasoning != "" {
		e.Kind, e.Text = metrics.ReasoningDelta, delta.Reasoning
	}
	runs.Emit(a.ctx, e)
}

// retry pays for the failed attempt and reserves for the next.
func (a *attempt) retry(failed provider.Retry) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.over {
		return failed.Err
	}
	a.settleSent(failed.Err)
	a.failures++
	runs.Emit(a.ctx, metrics.Event{Kind: metrics.Retry, Name: a.serving.Model, Number: a.failures, Duration: failed.Wait, Err: failed.Err})
	if next := failed.Next; next != nil {
		err = a.handOver(next.To, next.Request, a.askedTokens)
	} else {
		err = a.reserveAgain(failed.MaxTokens)
		a.backoffEnd = time.Now().Add(failed.Wait)
	}
	if err != nil {
		return errors.Join(err, failed.Err)
	}
	return nil
}

// reserveAgain is for another attempt at the same model. With no limit to set, it needs as much as before.
func (a *attempt) reserveAgain(limit *int) error {
	before := a.reservation.MaxOutput
	if limit != nil {
		err := a.reserve()
		if errors.Is(err, runs.ErrBudget) && a.quote.MinOutput > 0 { // The model may be briefer this time.
			a.quote.MinOutput = 0
			err = a.reserve()
		}
		if err == nil && runs.Budgeted(a.ctx) {
			*limit = a.reservation.MaxOutput
		}
		return err
	}
	same := a.quote
	same.MaxOutput, same.MinOutput, same.Repeatable = before, before, false
	reservation, err := runs.Reserve(a.ctx, same)
	a.reservation, a.open = reservation, err == nil
	return err
}

// handOver reserves at another model's price, and fits the request to that reservation.
func (a *attempt) handOver(model provider.Info, req *provider.Request, askedTokens int) error {
	a.serving, a.reply.ServedBy = &model, servedBy{model.Name, model.Model}
	limit := cmp.Or(askedTokens, model.MaxTokens, assumedMaxTokens)
	a.estimate(req, min(limit, cmp.Or(model.MaxTokens, limit)))
	if err := a.reserve(); err != nil {
		return err
	}
	if runs.Budgeted(a.ctx) {
		req.MaxTokens = a.reservation.MaxOutput
	}
	c := a.adapted
	if a.reservation.Conclude && c.Short == "" {
		c.Short = shortOfBudget
		askToConclude(req)
	}
	c.Unbound = c.Unbound || req.Output != nil && !model.OutputWithTools && mayCallTools(req)
	a.reply.circumstances, a.backoffEnd = c, time.Time{}
	return nil
}
