package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

// Generate makes one model call as an agent does: journaled, budgeted, counted and observed. Use it in
// place of p.Generate in middleware and in an [Agent] of your own. It sets req's callbacks itself.
func Generate(ctx context.Context, p provider.Provider, req *provider.Request) (*provider.Response, error) {
	c := &caller{provider: p, info: p.Info()}
	return c.generate(runs.WithSecrets(ctx, c.info.Secrets...), req)
}

// shortage is why a model is told to conclude.
type shortage string

const (
	shortOfTurns  shortage = "turns"
	shortOfWindow shortage = "context window"
	shortOfBudget shortage = "budget"
)

func (s shortage) err() error {
	switch s {
	case shortOfTurns:
		return ErrTurnLimit
	case shortOfWindow:
		return provider.ErrContextOverflow
	case shortOfBudget:
		return runs.ErrBudget
	default:
		return ErrInvalidOutput
	}
}

// circumstances are how a request was changed after it was hashed, for reasons that a resume or a
// replay need not share.
type circumstances struct {
	Short shortage `json:"short_of,omitempty"`
	// Unbound says that the output schema was only described, since the model could not both be bound
	// by it and call tools.
	Unbound bool `json:"unbound,omitempty"`
}

// reply is the output of a model record.
type reply struct {
	provider.Response
	circumstances
}

func (r *reply) String() string {
	if r == nil {
		return ""
	}
	return r.Message.Text()
}

var _ driver.EventDescriber = (*reply)(nil)

// DescribeEvent adds the reply to the end of its call.
func (r *reply) DescribeEvent(e *metrics.Event) {
	if r == nil {
		return
	}
	message := r.Message // Middleware may change the reply before an observer asks.
	e.Stop, e.RequestID = string(r.Stop), cmp.Or(e.RequestID, r.RequestID)
	e.Content = func() json.RawMessage { return json.RawMessage(marshal(message)) }
}

// caller makes the model calls of one conversation.
type caller struct {
	provider       provider.Provider
	info           provider.Info
	answerWhenFull bool
	hideSchema     bool
	chain          chain
	last           circumstances
	// short is why the conversation was concluded, once it has been.
	short shortage
}

func (c *caller) generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	c.chain.follow(req)
	a := &attempt{caller: c, req: *req}
	r, err := runs.Do(ctx, c.record(ctx, req), a.send)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, fmt.Errorf("%w: a model call ended with neither a reply nor an error", runs.ErrCorrupt)
	}
	c.last = r.circumstances
	c.chain.measured(r.Usage)
	return &r.Response, nil
}

func (c *caller) record(ctx context.Context, req *provider.Request) runs.Call {
	call := runs.Call{Name: "model", Label: c.info.Model, Kind: runs.KindModel, Effect: runs.Idempotent}
	if runs.ID(ctx) != "" {
		call.Hash, call.Input = c.chain.hash(ctx), modelInput{ctx, &c.chain}
	}
	if metrics.ObserverFrom(ctx) != nil {
		call.Describe = c.describe(req.System, req.Messages)
	}
	return call
}

func (c *caller) describe(system string, messages []provider.Message) func(*metrics.Event) {
	return func(e *metrics.Event) {
		if e.Provider = c.info.Name; e.Kind != metrics.ModelStart {
			return
		}
		e.Content = func() json.RawMessage {
			return json.RawMessage(marshal(struct {
				System   string             `json:"system,omitempty"`
				Messages []provider.Message `json:"messages"`
			}{system, messages}))
		}
	}
}

// The output limit that a budget reserves for a model that states none.
const fallbackMaxTokens = 4096

func (c *caller) maxTokens(req *provider.Request) int {
	return cmp.Or(req.MaxTokens, c.info.MaxTokens, fallbackMaxTokens)
}

// turnOverhead is the tokens kept for the reply just made, the framing of its results and a notice.
const turnOverhead = 256

// room returns the tokens of the window that neither the conversation nor an answer needs.
func (c *caller) room() int {
	window := c.info.ContextWindow
	return window - min(cmp.Or(c.info.MaxTokens, fallbackMaxTokens), window/4) - c.chain.likelyTokens() - turnOverhead
}

// resultLimit shares among the calls of one turn what the window can spare.
func (c *caller) resultLimit(calls int) int {
	if c.info.ContextWindow == 0 {
		return tool.DefaultResultLimit
	}
	tokens := min(c.info.ContextWindow/4, c.room()/calls)
	return max(minResultBytes, min(tokens*provider.BytesPerToken, tool.DefaultResultLimit))
}

// attempt is one live call, with its retries.
type attempt struct {
	*caller
	ctx         context.Context
	req         provider.Request
	quote       runs.Quote
	reservation runs.Reservation
	// open is set while the reservation is unsettled.
	open bool
	// backoffEnd is when the provider will send its next attempt, after one that failed.
	backoffEnd time.Time
	reply      reply
}

func (a *attempt) send(ctx context.Context) (*reply, error) {
	a.ctx = ctx
	if err := a.checkWindow(); err != nil {
		return nil, err
	}
	a.estimate()
	if err := a.reserve(); err != nil {
		return nil, err
	}
	defer a.settleFailure(nil) // In case the provider panics.
	a.reply.circumstances = a.adapt()
	a.req.OnDelta, a.req.OnRetry = nil, a.retry
	if metrics.ObserverFrom(ctx) != nil {
		a.req.OnDelta = a.stream
	}
	return a.receive(a.provider.Generate(ctx, &a.req))
}

func (a *attempt) checkWindow() error {
	if window, fixed := a.info.ContextWindow, a.chain.settingsBytes/provider.BytesPerToken; window > 0 && fixed >= window {
		return fmt.Errorf("%w: the system prompt and the tool definitions alone take about %d tokens of the %d that %s has",
			provider.ErrContextOverflow, fixed, window, a.info.Model)
	}
	return nil
}

func (a *attempt) reserve() error {
	reservation, err := runs.Reserve(a.ctx, a.quote)
	a.reservation, a.open = reservation, err == nil
	return err
}

// receive settles what the provider returned.
func (a *attempt) receive(resp *provider.Response, err error) (*reply, error) {
	if resp == nil && err == nil {
		err = fmt.Errorf("provider %s returned neither a reply nor an error", a.info.Name)
	}
	if err != nil {
		a.settleFailure(err)
		return nil, err
	}
	a.reply.Response = *resp
	a.settleReply(&a.reply.Response)
	if resp.Stop == provider.StopLength && a.reservation.MaxOutput < a.quote.MaxOutput {
		return nil, fmt.Errorf("%w: the reply was cut off at the %d tokens that were left", runs.ErrBudget, a.reservation.MaxOutput)
	}
	return &a.reply, nil
}

func (a *attempt) mayCallTools() bool {
	return len(a.req.Tools) > 0 && a.req.ToolChoice != provider.ToolsNone
}

// estimate fills in the quote.
func (a *attempt) estimate() {
	q := &a.quote
	q.Provider, q.Model, q.Unpriced = a.info.Name, a.info.Model, a.info.Price == nil
	q.Input, q.MaxInput, q.MaxOutput = a.chain.likelyTokens(), a.chain.mostTokens(), a.maxTokens(&a.req)
	q.MaxInput += len(a.req.Output) // The schema may be put into the prompt as well.
	for _, price := range [...]*provider.Price{a.info.Price, a.info.Price.For(q.MaxInput)} {
		if price != nil {
			q.InputPrice, q.OutputPrice = max(q.InputPrice, price.Input, price.CacheRead, price.CacheWrite), max(q.OutputPrice, price.Output)
		}
	}
	if a.mayCallTools() {
		q.NextInput = a.chain.nextTokens()
	}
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
	case a.answerWhenFull && a.mayCallTools() && a.info.ContextWindow > 0 && a.room() < leastUsefulRoom:
		c.Short = shortOfWindow
	}
	if c.Short != "" {
		a.req.ToolChoice = provider.ToolsNone
		a.req.Messages = append(slices.Clip(a.req.Messages), provider.TextMessage(provider.RoleUser, concludeNotice))
	}
	a.req.HideSchema = a.req.HideSchema || a.hideSchema
	if a.req.Output != nil && !a.info.OutputWithTools && (!a.req.HideSchema || a.mayCallTools()) {
		// Such servers turn the schema into a grammar, and never show it to the model.
		a.req.System += "\n\nYour final answer must be one JSON object that matches this schema:\n" + string(a.req.Output)
		if c.Unbound = a.mayCallTools(); c.Unbound {
			a.req.Output = nil
		}
	}
	return c
}

func (a *attempt) stream(delta provider.Delta) {
	e := metrics.Event{Kind: metrics.TextDelta, Name: a.info.Model, Text: delta.Text}
	if delta.Reasoning != "" {
		e.Kind, e.Text = metrics.ReasoningDelta, delta.Reasoning
	}
	runs.Emit(a.ctx, e)
}

// retry pays for the failed attempt and reserves for the next, whose output limit is already set.
func (a *attempt) retry(failed provider.Retry) (err error) {
	a.settleFailure(failed.Err)
	runs.Emit(a.ctx, metrics.Event{Kind: metrics.Retry, Name: a.info.Model, Number: failed.Attempt, Duration: failed.Wait, Err: failed.Err})
	quote := a.quote
	quote.MaxOutput = a.reservation.MaxOutput
	next, err := runs.Reserve(a.ctx, quote)
	if err == nil && next.MaxOutput < quote.MaxOutput {
		next.Settle(a.ctx, runs.Spend{})
		err = fmt.Errorf("%w: it cannot pay for another attempt", runs.ErrBudget)
	}
	if err != nil {
		return errors.Join(err, failed.Err)
	}
	a.reservation, a.open, a.backoffEnd = next, true, time.Now().Add(failed.Wait)
	return nil
}

func (a *attempt) settleReply(resp *provider.Response) {
	unsent := resp.Stop == provider.StopLength && len(resp.Message.Parts) == 0 // The limit was below the vendor's least.
	if resp.Usage.Total() == 0 && !unsent {
		output := min(resp.Message.Size()/provider.BytesPerToken+1, a.reservation.MaxOutput)
		resp.Usage = metrics.Usage{Input: a.quote.Input, Output: output, Estimated: true}
	}
	a.settle(resp.Usage, resp.RequestID)
}

// settleFailure charges an attempt that may have been billed at its reservation, since what a server
// reported before it failed is only a lower bound.
func (a *attempt) settleFailure(err error) {
	failure, typed := errors.AsType[*provider.Error](err)
	switch {
	case typed && (!failure.Accepted || failure.Usage.Total() > 0 && !runs.Budgeted(a.ctx)):
		a.settle(failure.Usage, failure.RequestID)
	case !typed && a.ctx.Err() != nil && time.Now().Before(a.backoffEnd):
		a.settle(metrics.Usage{}, "")
	case a.open:
		a.open = false
		a.reservation.Forfeit(a.ctx)
	}
}

func (a *attempt) settle(usage metrics.Usage, requestID string) {
	if !a.open {
		return
	}
	a.open = false
	spend := runs.Spend{Usage: usage, RequestID: requestID}
	if usage.Total() > 0 {
		spend.Cost = a.info.Price.Cost(usage)
	}
	a.reservation.Settle(a.ctx, spend)
}
