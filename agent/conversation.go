package agent

import (
	"context"
	"sync"

	"github.com/tenon-go/tenon/provider"
)

// Conversation is an [Agent] that remembers: each request goes on from the history of the one before.
// Requests take turns.
type Conversation struct {
	agent Agent
	turn  chan struct{}
	memo  chainMemo

	mu      sync.Mutex
	history []provider.Message
}

// NewConversation returns a conversation with a, which starts from history if there is any.
func NewConversation(a Agent, history ...provider.Message) *Conversation {
	return &Conversation{agent: a, turn: make(chan struct{}, 1), history: history}
}

// Run implements [Agent]. A req.History replaces the remembered one. A request that fails before the
// model has replied is forgotten, so that it can be made again; one that fails later keeps its work.
func (c *Conversation) Run(ctx context.Context, req Request) (*Result, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return &Result{}, ctx.Err()
	}
	if req.History == nil {
		req.History = c.History()
	}
	res, err := c.agent.Run(context.WithValue(ctx, chainMemoKey{}, &c.memo), req)
	if res != nil && (err == nil || len(res.Messages) > len(req.History)+1) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.history = res.History
	}
	return res, err
}

// History returns what the next request goes on from. It survives JSON. Do not change it.
func (c *Conversation) History() []provider.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history
}
