package thread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// The names under which a runs.Manager lists a thread, and the run of one of its replies.
const (
	RunName     = threadfile.RunName
	TurnRunName = threadfile.TurnRunName
)

// Of returns the id of the thread that a run named [TurnRunName] makes a reply in, or "" for an id of another shape.
func Of(runID string) string { return threadfile.ThreadOf(runID) }

// DefaultPoll is how often a [Thread] looks for what other processes have done, unless it sets Poll.
const DefaultPoll = 100 * time.Millisecond

// maxIDBytes leaves room for what the id of a reply's run adds.
const maxIDBytes = 100

// Thread names a stored conversation, and says who answers in it. It is safe for concurrent use.
type Thread struct {
	Runs *runs.Manager
	// ID is a run's id of up to 100 bytes. The first message creates the thread.
	ID string
	// Labels are recorded with the thread when it is created, and with the run of each reply, for runs.Manager.Find.
	Labels map[string]string
	// Agent answers until it hands the thread to one of Agents; see [Handoff].
	Agent  agent.Agent
	Agents map[string]agent.Agent
	// Budget limits the thread over its whole life, and is not stored. ReplyBudget limits each reply.
	Budget, ReplyBudget runs.Budget
	// Compaction configures the summaries that keep a long thread within the window of an *agent.Loop.
	// An agent of another type shortens its Result.History itself.
	Compaction middleware.SummarizationOptions
	// KeepRuns keeps the run of each reply, with its trace.
	KeepRuns bool
	// Poll defaults to [DefaultPoll].
	Poll time.Duration
}

// Message is what a user sends.
type Message struct {
	// ID, if set, makes sending safe to repeat: a message with the ID of one that waits, or of one of the
	// last 256 turns, is that message. If its content differs, the error is runs.ErrDiverged.
	ID    string          `json:"id,omitempty"`
	Text  string          `json:"text,omitempty"`
	Files []provider.File `json:"files,omitempty"`
	// Steer stops the reply that is under way, as [Thread.Stop] does, and puts this message before those that wait.
	Steer bool `json:"steer,omitempty"`
}

// Delta is the next piece of a reply.
type Delta struct {
	// ID is that of the message which is being answered. [Thread.Resume] may stream the replies to several.
	ID   string `json:"id,omitempty"`
	Text string `json:"text,omitempty"`
	// Begins marks the first piece of each model call that is streamed. After an earlier call's text, it starts with a blank line.
	Begins bool `json:"begins,omitempty"`
	// Retract is how many bytes to take off the end of the reply so far, since the model is starting them again.
	Retract int `json:"retract,omitempty"`
}

// Turn is a message and what came of it.
type Turn struct {
	// Number counts from 1, and ID is that of the message.
	Number int    `json:"number"`
	ID     string `json:"id"`
	// Time is when the reply ended.
	Time time.Time `json:"time"`
	// Agent names the one of Thread.Agents that has the thread after this turn, if any.
	Agent string `json:"agent,omitempty"`
	// Messages has the user's message, and then the replies, tool calls and results.
	Messages []provider.Message `json:"messages"`
	// Stopped says that the reply was stopped or steered. Its text so far is in Messages.
	Stopped bool          `json:"stopped,omitempty"`
	Error   *runs.Failure `json:"error,omitempty"`
	Usage   metrics.Usage `json:"usage,omitzero"`
	Cost    metrics.Cost  `json:"cost,omitzero"`
	// Run is the id of the reply's run, with Thread.KeepRuns.
	Run string `json:"run,omitempty"`
}

// Text returns the reply, or as much as there is of one that was stopped or failed.
func (t *Turn) Text() string {
	if n := len(t.Messages); n > 0 && t.Messages[n-1].Role == provider.RoleAssistant {
		return t.Messages[n-1].Text()
	}
	return ""
}

// Err returns why the reply failed, or nil. It matches, under errors.Is, what the agent's error matched.
func (t *Turn) Err() error {
	if t.Error == nil {
		return nil
	}
	return t.Error
}

// Send stores a message and returns its turn. It first waits for the messages before it, and answers those
// that nobody else is answering. stream, if not nil, is given the reply to this message as it is written, or
// whole if another process wrote it. Calls of stream do not overlap.
//
// A reply that fails is a turn too, which is returned beside its error. With a nil turn, a message that was
// stored still waits, and the next Send or [Thread.Resume] in any process goes on with it. That is so after a
// *runs.PausedError, a kill or the end of ctx. To end a reply for good, use [Thread.Stop].
func (t *Thread) Send(ctx context.Context, message Message, stream func(Delta)) (*Turn, error) {
	if err := t.checkAgents(); err != nil {
		return nil, err
	}
	id, err := t.Post(ctx, message)
	if err != nil {
		return nil, err
	}
	turn, err := t.await(ctx, id, stream)
	if err != nil {
		return nil, err
	}
	return turn, turn.Err()
}

// Resume answers the messages that wait, and returns their turns. A reply that failed is among them, and is no
// error of Resume. Call it after [Thread.Answer] or [Thread.Post], and after a restart.
func (t *Thread) Resume(ctx context.Context, stream func(Delta)) (turns []*Turn, err error) {
	if err := t.checkAgents(); err != nil {
		return nil, err
	}
	h, err := t.readHead(ctx)
	if err != nil {
		return nil, err
	}
	if len(h.Queue) == 0 {
		return nil, t.tidy(ctx, h)
	}
	for _, waiting := range h.Queue {
		turn, err := t.await(ctx, waiting.ID, stream)
		if err != nil {
			return turns, err
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

// Stop ends the reply that is under way, in whichever process, and returns its turn, or nil if there is none.
// The text that was streamed stays in the history, with the tool calls that had finished. A reply that waits
// for an approval, whose process has died or whose message is damaged is ended too. Other messages that wait stay
// in the queue.
func (t *Thread) Stop(ctx context.Context) (*Turn, error) {
	if err := t.checkAgents(); err != nil {
		return nil, err
	}
	if h, err := t.readHead(ctx); err != nil || len(h.Queue) == 0 {
		return nil, err
	}
	var id string
	err := t.change(ctx, func(ctx context.Context, lease runs.Lease, h *head) error {
		if len(h.Queue) == 0 {
			return nil
		}
		id, h.Queue[0].Stop = h.Queue[0].ID, true
		return writeJSON(ctx, lease, threadfile.Head, h)
	})
	if err != nil || id == "" {
		return nil, err
	}
	return t.await(ctx, id, nil)
}

// Answer answers a pause of the reply that is under way, as runs.Manager.Answer does. [Thread.Resume] goes on.
func (t *Thread) Answer(ctx context.Context, pauseID string, answer any) error {
	h, err := t.readHead(ctx)
	if err != nil {
		return err
	}
	if len(h.Queue) == 0 {
		return fmt.Errorf("pause %q of thread %s, which waits for nothing: %w", pauseID, t.ID, runs.ErrNotFound)
	}
	return t.Runs.Answer(t.withSecrets(ctx), t.runID(h, h.Turns+1), pauseID, answer)
}

// Delete removes the thread and the runs of its replies. It fails with runs.ErrBusy while one is at work.
func (t *Thread) Delete(ctx context.Context) error {
	_, err := t.readHead(ctx)
	if errors.Is(err, runs.ErrCorrupt) { // Only the head says which runs are the thread's.
		if _, err = t.Repair(ctx); err == nil {
			_, err = t.readHead(ctx)
		}
	}
	if err != nil {
		return err
	}
	return t.Runs.Delete(ctx, t.ID)
}

func (t *Thread) check() error {
	switch {
	case t.Runs == nil || t.Runs.Store == nil:
		return fmt.Errorf("%w: a thread needs a Manager with a Store", runs.ErrInvalid)
	case len(t.ID) > maxIDBytes:
		return fmt.Errorf("%w: a thread's id may have %d bytes", runs.ErrInvalid, maxIDBytes)
	case t.Poll < 0:
		return fmt.Errorf("%w: a thread's Poll cannot be negative", runs.ErrInvalid)
	case slices.ContainsFunc([]runs.Budget{t.Budget, t.ReplyBudget}, func(b runs.Budget) bool { return !(b.USD >= 0) || b.Tokens < 0 }):
		return fmt.Errorf("%w: a thread's budget cannot be negative", runs.ErrInvalid)
	}
	return runs.CheckID(t.ID)
}

func (t *Thread) checkAgents() error {
	if t.Agent == nil {
		return fmt.Errorf("%w: a thread needs an Agent", agent.ErrInvalid)
	}
	for name, a := range t.Agents {
		if a == nil || name == "" {
			return fmt.Errorf("%w: Agents[%q] of a thread needs a name and an agent", agent.ErrInvalid, name)
		}
	}
	return nil
}

// withSecrets adds the keys of the agents' providers, since a message is stored before any agent has seen it.
func (t *Thread) withSecrets(ctx context.Context) context.Context {
	secrets := slices.Clip(t.Runs.Secrets)
	add := func(a agent.Agent) {
		if loop, ok := a.(*agent.Loop); ok && loop.Provider != nil {
			secrets = append(secrets, loop.Provider.Info().Secrets...)
		}
	}
	add(t.Agent)
	for _, a := range t.Agents {
		add(a)
	}
	return runs.WithSecrets(ctx, secrets...)
}

func (t *Thread) poll() time.Duration { return cmp.Or(t.Poll, DefaultPoll) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
