package agent

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

// Task is one request, prepared for the Answer function of an [External]. Known secrets are already redacted
// from its text. Its methods and tools are safe for concurrent use until Answer returns.
type Task struct {
	// Prompt is what the user has said since the last reply, and System the whole system prompt.
	Prompt, System string
	// Files go with Prompt. They are of the kinds that the External takes.
	Files []provider.File
	// Conversation is the [Reply.Conversation] to continue, if there is one. If there is none, History
	// has the messages before Prompt.
	Conversation string
	History      []provider.Message
	// ConversationTokens estimates the size of that conversation, which the backend's model reads again.
	ConversationTokens int
	// Output, unless nil, is the JSON Schema that the answer should match.
	Output json.RawMessage
	// Tools are those that the request allows. Call them with Answer's context, or one derived from it. Each
	// call is journaled. An error that [IsFatal] cancels that context, and becomes the request's error.
	Tools []tool.Tool
	// BuiltIn has the names from External.BuiltIn that the request allows.
	BuiltIn []string
	// MaxCost, unless zero, is the cost at which the backend must stop. Budgets hold only as well as it does.
	MaxCost metrics.USD
	// MaxLoss is how much of MaxCost can be lost and leave a budget enough for another attempt. It is less only
	// with External.ReportsRisk. A backend that finds it cannot tell its risk should stop there.
	MaxLoss metrics.USD

	// readOnly says, for each built-in tool by its name alone, whether all its rules are read-only.
	readOnly    map[string]bool
	model       provider.Info
	stop        context.CancelFunc
	reservation *runs.Reservation
	// attempt keeps the positions of the calls apart from those of an interrupted attempt, which made others.
	attempt string
	calls   atomic.Int64
	// busy is held for reading by each call, so that end can wait for them all.
	busy  sync.RWMutex
	ended bool

	mu      sync.Mutex
	fatal   error
	spend   runs.Spend
	charged bool
}

// taskRecord is what decides an answer, and so what a resume compares. The model and the limits may change.
type taskRecord struct {
	Prompt       string          `json:"prompt"`
	System       string          `json:"system,omitempty"`
	Conversation string          `json:"conversation,omitempty"`
	Output       json.RawMessage `json:"output,omitempty"`
	Tools        []string        `json:"tools,omitempty"`
	BuiltIn      []string        `json:"built_in,omitempty"`
	// History and Files have digests in place of the bytes of files.
	History json.RawMessage `json:"history,omitempty"`
	Files   json.RawMessage `json:"files,omitempty"`
	// HistoryDigest stands for History after [WithStoredHistory].
	HistoryDigest string `json:"history_digest,omitempty"`
}

func (t *Task) record(ctx context.Context) taskRecord {
	record := taskRecord{Prompt: t.Prompt, System: t.System, Conversation: t.Conversation, Output: t.Output, BuiltIn: t.BuiltIn}
	if len(t.History) > 0 && len(storedHistoryOf(ctx)) > 0 {
		record.HistoryDigest = fmt.Sprintf("%x", sha256.Sum256([]byte(marshal(t.History))))
	} else if len(t.History) > 0 {
		record.History = json.RawMessage(marshal(t.History))
	}
	if len(t.Files) > 0 {
		record.Files = json.RawMessage(marshal(t.Files))
	}
	for _, offered := range t.Tools {
		record.Tools = append(record.Tools, offered.Spec().Name)
	}
	return record
}

// Charge adds to what the request has used. Call it after a failure too, with zeros if nothing was spent.
// If it is never called, or a cost is Unknown, the request is charged MaxCost under a budget, and has an
// unknown cost otherwise.
func (t *Task) Charge(usage metrics.Usage, cost metrics.Cost) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spend.Usage, t.spend.Cost, t.charged = t.spend.Usage.Add(usage), t.spend.Cost.Add(cost), true
}

// AtRisk says that the request will have cost at most this much if the process is killed before the next AtRisk.
// A resume then charges a budget that, in place of MaxCost. Unless the backend stops with this process, give all
// that it may go on to spend. If it returns an error, the run has stopped and Answer should return.
func (t *Task) AtRisk(cost metrics.USD) error {
	t.busy.RLock()
	defer t.busy.RUnlock()
	if t.ended {
		return context.Canceled
	}
	return t.reservation.Revise(runs.Spend{
		Usage: metrics.Usage{Output: int(math.Ceil(float64(cost / nominalPrice * 1e6))), Estimated: true}, Cost: metrics.Cost{USD: cost},
	})
}

// RecordCall journals a call that the backend has made of one of its own tools, so that summaries,
// observers and the viewer show it. If it returns an error, the run has stopped and Answer should return.
func (t *Task) RecordCall(ctx context.Context, args json.RawMessage, result provider.ToolResult) error {
	_, _ = t.journal(ctx, tool.Spec{Name: result.Name, ReadOnly: t.readOnly[result.Name]}, args, func(context.Context) (tool.Result, error) {
		if result.IsError {
			return tool.Result{}, errors.New(result.Text)
		}
		return tool.Result{Text: result.Text}, nil
	})
	return runs.Stopped(ctx)
}

// begin returns the context for Answer.
func (t *Task) begin(ctx context.Context, reservation *runs.Reservation, resultBytes int) context.Context {
	ctx, t.stop = context.WithCancel(tool.WithResultLimit(ctx, resultBytes))
	t.attempt, t.reservation = rand.Text()[:6], reservation
	return ctx
}

// end waits for the tool calls in flight, and refuses later ones.
func (t *Task) end() (spend runs.Spend, charged bool, fatal error) {
	t.stop()
	t.busy.Lock()
	defer t.busy.Unlock()
	t.ended = true
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.spend, t.charged, t.fatal
}

func (t *Task) journal(ctx context.Context, spec tool.Spec, args json.RawMessage, call func(context.Context) (tool.Result, error)) (tool.Result, error) {
	t.busy.RLock()
	defer t.busy.RUnlock()
	if t.ended {
		return tool.Result{}, context.Canceled
	}
	if !json.Valid(args) { // A model may write anything, and the tool will tell it what is wrong.
		args = json.RawMessage(marshal(string(args)))
	}
	scope := runs.Scope(ctx, t.attempt+"-"+strconv.FormatInt(t.calls.Add(1), 10))
	result, err := runs.Do(scope, runs.Call{Name: spec.Name, Kind: runs.KindTool, Effect: spec.Effect(), Input: args}, call)

	t.mu.Lock()
	defer t.mu.Unlock()
	if ctx.Err() == nil && t.fatal == nil && IsFatal(ctx, err) {
		if t.fatal = err; errors.Is(err, runs.ErrPaused) {
			t.fatal = fmt.Errorf("%w: %s waits for a person, and this agent cannot be resumed inside a request", errors.ErrUnsupported, spec.Name)
		}
		t.stop()
	}
	return result, err
}

// taskTool journals the calls of a tool, and keeps its results clean and short.
type taskTool struct {
	tool.Tool
	task *Task
}

func (t taskTool) Call(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	name, limit := t.Spec().Name, tool.ResultLimit(ctx)
	result, err := t.task.journal(ctx, t.Spec(), args, func(ctx context.Context) (tool.Result, error) {
		result, err := t.Tool.Call(ctx, args)
		if result.Text = runs.Redact(ctx, result.Text); len(result.Text) > limit {
			warn(ctx, name, "the result of %s was clipped from %d bytes to %d", name, len(result.Text), limit)
			result = tool.Result{Text: clip.Start(result.Text, limit) + "\n[the rest is left out: ask for less at a time]", Files: result.Files}
		}
		return screenFiles(ctx, name, result, t.task.model, math.MaxInt), err
	})
	return result, driver.RedactError(ctx, err)
}
