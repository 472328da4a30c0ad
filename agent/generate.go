package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

// Generate makes one model call as an agent does: journaled, budgeted, counted and observed. Use it in
// place of p.Generate in middleware and in an [Agent] of your own. It sets req's callbacks itself.
// A file of a kind that p does not take is errors.ErrUnsupported.
func Generate(ctx context.Context, p provider.Provider, req *provider.Request) (*provider.Response, error) {
	c := &caller{provider: p, info: p.Info()}
	for _, message := range req.Messages {
		for _, f := range message.Files() {
			if err := takes(c.info, media.File(f)); err != nil && !runs.Replaying(ctx) {
				return nil, fmt.Errorf("%w: %s cannot be sent: %w", errors.ErrUnsupported, media.File(f).Label(), err)
			}
		}
	}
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
	// ServedBy is set if the call was not charged to the provider's own model.
	ServedBy servedBy `json:"served_by,omitzero"`
}

// servedBy names a model. Its provider is known only after a [provider.Handover], or at the gate.
type servedBy struct {
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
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
	e.Provider, e.Name = cmp.Or(r.ServedBy.Provider, e.Provider), cmp.Or(r.ServedBy.Model, e.Name)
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
	// countedBy is the fallback whose count of tokens the chain has, if it has one's.
	countedBy servedBy
	// unannounced are the models that have answered in place of the provider's own, with no handover.
	unannounced []string
	// short is why the conversation was concluded, once it has been.
	short shortage
	// warnedOfUsage is set once the user has been told that the server reports none.
	warnedOfUsage bool
}

func (c *caller) generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	a := c.newAttempt(req)
	r, err := runs.Do(ctx, a.record(ctx, req), a.send)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, fmt.Errorf("%w: a model call ended with neither a reply nor an error", runs.ErrCorrupt)
	}
	c.noteReply(r)
	return &r.Response, nil
}

// newAttempt keeps its large values off the stack of a run that waits for its model.
//
//go:noinline
func (c *caller) newAttempt(req *provider.Request) *attempt {
	c.chain.follow(req)
	return &attempt{caller: c, req: *req, serving: &c.info}
}

// noteReply keeps what later reservations must know of a reply, and of the model that gave it.
func (c *caller) noteReply(r *reply) {
	c.last = r.circumstances
	c.chain.measured(r.Usage)
	server := r.ServedBy
	if server.Provider == "" {
		if server.Model != "" && !slices.Contains(c.unannounced, server.Model) {
			c.unannounced = append(c.unannounced, server.Model)
		}
		server = servedBy{}
	}
	if !r.Usage.Estimated {
		c.countedBy = server
	}
}

func (a *attempt) record(ctx context.Context, req *provider.Request) runs.Call {
	call := runs.Call{Name: "model", Label: a.info.Model, Kind: runs.KindModel, Effect: runs.Idempotent}
	if runs.ID(ctx) != "" {
		call.Hash, call.Input = a.chain.hash(ctx), modelInput{ctx, &a.chain}
	}
	if metrics.ObserverFrom(ctx) != nil {
		call.Describe = a.describe(req.System, req.Messages)
	}
	return call
}

func (a *attempt) describe(system string, messages []provider.Message) func(*metrics.Event) {
	return func(e *metrics.Event) {
		if e.Provider, e.Name = a.serving.Name, cmp.Or(a.serving.Model, e.Name); e.Kind != metrics.ModelStart {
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
const assumedMaxTokens = 4096

func (c *caller) maxTokens(req *provider.Request) int {
	return cmp.Or(req.MaxTokens, c.info.MaxTokens, assumedMaxTokens)
}

// turnOverhead is the tokens kept for the reply just made, the framing of its results and a notice.
const turnOverhead = 256

// room returns the tokens of the window that neither the conversation nor an answer needs.
func (c *caller) room() int {
	window := c.info.ContextWindow
	return window - min(cmp.Or(c.info.MaxTokens, assumedMaxTokens), window/4) - c.chain.likelyTokens() - turnOverhead
}

// resultLimit shares among the calls of one turn what the window can spare.
func (c *caller) resultLimit(calls int) int {
	if c.info.ContextWindow == 0 {
		return tool.DefaultResultLimit
	}
	tokens := min(c.info.ContextWindow/4, c.room()/calls)
	return max(minResultBytes, min(tokens*provider.BytesPerToken, tool.DefaultResultLimit))
}
