package thread

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/internal/pieces"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const stoppedCallNotice = "The user stopped the reply before this call finished. If it had begun, it may have taken effect."

// exchange is a turn in the making.
type exchange struct {
	thread  *Thread
	message waitingMessage
	key     string
	// before is the history at the start of the turn, and history what it has become.
	before, history []provider.Message
	turn            Turn
}

func (t *Thread) newExchange(ctx context.Context, h *head) (*exchange, error) {
	message, err := t.readMessage(ctx, h.Queue[0])
	if err != nil {
		return nil, err
	}
	history, err := t.readHistory(ctx, h)
	if err != nil {
		return nil, err
	}
	x := &exchange{
		thread: t, message: message, key: h.Key, before: history, history: history,
		turn: Turn{Number: h.Turns + 1, ID: message.ID, Agent: h.Agent},
	}
	if last := len(history) - 1; last >= 0 && reflect.DeepEqual(history[last], provider.UserMessage(message.Text, message.Files...)) {
		x.history = history[:last:last] // It got no reply, and is being sent again.
	}
	if t.KeepRuns {
		x.turn.Run = t.runID(h, x.turn.Number)
	}
	return x, nil
}

// run has the agent answer, and then each agent that the thread is handed to.
func (x *exchange) run(ctx context.Context) (err error) {
	defer x.ensureAsked()
	defer runs.Recover(&err)
	if _, known := x.thread.Agents[x.turn.Agent]; !known && x.turn.Agent != "" {
		runs.Warnf(ctx, "thread %s was with the agent %q, which it no longer has, so its first agent answers", x.thread.ID, x.turn.Agent)
		x.turn.Agent = ""
	}
	ctx = agent.WithStoredHistory(ctx, x.before)
	req := agent.Request{Prompt: x.message.Text, Files: x.message.Files}
	for range maxHandoffs + 1 {
		handoff := &handoffWatch{agents: x.thread.Agents}
		req.History = x.history
		res, err := x.agent(handoff).Run(ctx, req)
		said, invalid := x.take(handoff.withoutFarewell(res), err == nil && !handoff.ended)
		if invalid != nil {
			return errors.Join(err, invalid)
		}
		next := handoff.target(said)
		if next == "" || err != nil && !errors.Is(err, agent.ErrTurnLimit) {
			return err
		}
		x.turn.Agent, req = next, agent.Request{}
		if x.turn.Messages[len(x.turn.Messages)-1].Role == provider.RoleAssistant { // An agent that is no Loop has answered all the same.
			return nil
		}
	}
	return fmt.Errorf("%w: the thread was handed on more than %d times for one message", agent.ErrStuck, maxHandoffs)
}

func (x *exchange) agent(handoff *handoffWatch) agent.Agent {
	current := x.thread.Agent
	if x.turn.Agent != "" {
		current = x.thread.Agents[x.turn.Agent]
	}
	loop, ok := current.(*agent.Loop)
	if !ok {
		return current
	}
	own := *loop
	own.Middleware = slices.Concat([]agent.Middleware{handoff.middleware}, loop.Middleware, []agent.Middleware{middleware.Summarization(x.thread.Compaction)})
	return &own
}

// take adds what an agent did to the turn, and returns its new messages. The agent may report only its Text.
func (x *exchange) take(res *agent.Result, answered bool) (said []provider.Message, err error) {
	if res == nil {
		return nil, nil
	}
	messages, history := res.Messages, res.History
	if len(messages) == 0 {
		messages = history
	} else if history == nil { // An empty one keeps the turn from the next reply.
		history = messages
	}
	if said = added(x.history, messages); len(said) > 0 {
		if err := agent.CheckHistory(history); err != nil {
			return nil, fmt.Errorf("%w: the agent's result cannot be gone on from: %w", agent.ErrInvalid, err)
		}
		x.turn.Messages, x.history = append(x.turn.Messages, said...), slices.Clip(history)
	}
	x.ensureAsked()
	if answered && x.turn.Text() == "" {
		x.say(res.Text)
	}
	return said, nil
}

func (x *exchange) add(message provider.Message) {
	x.turn.Messages, x.history = append(x.turn.Messages, message), append(slices.Clip(x.history), message)
}

func (x *exchange) ensureAsked() {
	if len(x.turn.Messages) == 0 {
		x.add(provider.UserMessage(x.message.Text, x.message.Files...))
	}
}

func (x *exchange) say(text string) {
	if strings.TrimSpace(text) != "" {
		x.add(provider.TextMessage(provider.RoleAssistant, text))
	}
}

// cutShort keeps the text that was streamed, and tells the model why its last calls have no result.
func (x *exchange) cutShort(partial string) {
	if last := len(x.history) - 1; last >= 0 && x.history[last].Role == provider.RoleTool {
		results := provider.Message{Role: provider.RoleTool, Parts: slices.Clone(x.history[last].Parts)}
		for i, part := range results.Parts {
			if r := part.Result; r != nil && r.IsError && strings.Contains(r.Text, context.Canceled.Error()) {
				results.Parts[i].Result = &provider.ToolResult{CallID: r.CallID, Name: r.Name, Text: stoppedCallNotice, IsError: true}
			}
		}
		if at := pieces.Find(x.turn.Messages, x.history[last], len(x.turn.Messages)-1); at >= 0 {
			x.turn.Messages[at] = results
		}
		x.history = append(x.history[:last:last], results)
	}
	x.say(partial)
}

// fail keeps the text that was streamed. A message that was turned away stays only in the transcript. In the history it
// might fail every later one, or be acted on when its sender takes it for undelivered.
func (x *exchange) fail(cause error, partial string) {
	x.say(partial)
	refusals := []error{
		agent.ErrInvalid, agent.ErrRefused, errors.ErrUnsupported, runs.ErrBudget, provider.ErrInvalidRequest,
		provider.ErrContextOverflow, provider.ErrAuth, provider.ErrQuota, provider.ErrRateLimit, provider.ErrModelNotFound,
	}
	if !hasReply(x.turn.Messages) && slices.ContainsFunc(refusals, func(kind error) bool { return errors.Is(cause, kind) }) {
		x.history = x.before
	}
}

func (x *exchange) outcome(spent metrics.Summary) outcome {
	x.turn.Time, x.turn.Usage, x.turn.Cost = time.Now().UTC(), spent.Usage, spent.Cost
	r := record{Turn: &x.turn, Key: x.key, Spent: spent, Digest: x.message.Digest}
	stored := slices.Concat(x.before, x.turn.Messages)
	if history := pieces.Describe(stored, x.history); !slices.Equal(history, []pieces.Piece{{To: len(stored)}}) {
		r.Rewritten, r.History = true, history
	}
	return outcome{Record: r, HistoryBytes: storedSize(x.history)}
}
