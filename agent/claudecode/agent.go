package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

// Name is the provider that events and journals name.
const Name = "claude-code"

// The bounds of an [Agent] that sets none.
const (
	DefaultTimeout = time.Hour
	// DefaultMaxCost holds only under a budget, from which a request must reserve some amount.
	DefaultMaxCost metrics.USD = 5
)

var (
	// ErrNotInstalled is a program that was not found. The error also matches agent.ErrInvalid.
	ErrNotInstalled = runs.NewError("claude_code_not_installed", "Claude Code is not installed")
	// ErrFailed is a program that ended without a result, or with a failure that has no sentinel in
	// package agent, provider or runs.
	ErrFailed = runs.NewError("claude_code_failed", "Claude Code failed")
)

// Agent answers requests with Claude Code. Do not change it while it runs.
type Agent struct {
	// Name appears in events and journal positions. It defaults to [Name].
	Name string
	// Executor runs the program, and is required. The program must share this process's temporary
	// directory and loopback. shell.HostFromEnv passes on no API key, so the user's login is used.
	Executor shell.Executor
	// Program defaults to claude, from the executor's PATH.
	Program string
	// Dir is the working directory, and Env adds to the environment, as for a shell.Command.
	Dir string
	Env []string
	// Model is a name, or an alias such as "sonnet". It defaults to the program's choice.
	Model string
	// Prompt and the request's System replace the program's system prompt, unless both are empty.
	Prompt string
	// Tools are offered beside those of the request.
	Tools []tool.Tool
	// BuiltIn lists the program's own tools that it may use, as names or permission rules: "Read",
	// "Bash(git diff *)". A request's Allow and Deny apply to their names. They act outside any
	// workspace: its restrictions do not bind them, and their changes are not journaled.
	BuiltIn []string
	// MaxTurns bounds the model calls of one request. It defaults to agent.DefaultMaxTurns.
	MaxTurns int
	// MaxCost stops a request once it has cost that much at list prices. A budget may lower it.
	MaxCost metrics.USD
	// Timeout bounds one request. It defaults to [DefaultTimeout].
	Timeout time.Duration
}

// Priced reports true: the program tells the cost of any model, so a budget may be in dollars.
func (a *Agent) Priced() bool { return true }

// task is what decides an answer, and so what a resume compares. The model and the limits may change.
type task struct {
	Prompt       string          `json:"prompt"`
	System       string          `json:"system,omitempty"`
	Conversation string          `json:"conversation,omitempty"`
	Output       json.RawMessage `json:"output,omitempty"`
	Tools        []string        `json:"tools,omitempty"`
	BuiltIn      []string        `json:"built_in,omitempty"`

	tools []tool.Tool
}

// reply is the journal's record of one run of the program.
type reply struct {
	Text     string             `json:"text"`
	Messages []provider.Message `json:"messages,omitempty"`
}

func (r reply) String() string { return r.Text }

// Run implements agent.Agent. Its Result is never nil, and its Summary counts the request as one model call.
//
// A History must come from this agent, on this machine: it names the conversation that the program goes on
// from. Any other with a reply in it is errors.ErrUnsupported. So is a tool that pauses.
func (a *Agent) Run(ctx context.Context, req agent.Request) (*agent.Result, error) {
	res := &agent.Result{Messages: req.History, History: req.History}
	name := cmp.Or(a.Name, Name)
	if err := a.check(req); err != nil {
		return res, fmt.Errorf("%w: %s: %w", agent.ErrInvalid, name, err)
	}
	ctx, err := agent.WithAllowed(ctx, req)
	if err != nil {
		return res, fmt.Errorf("%s: %w", name, err)
	}
	t, err := a.taskOf(ctx, req)
	if err != nil {
		return res, fmt.Errorf("%s: %w", name, err)
	}
	ctx, section, err := runs.Enter(ctx, name)
	if err != nil {
		return res, err
	}
	defer section.Leave()
	started := time.Now()
	ctx = runs.EmitStart(ctx, metrics.Event{Kind: metrics.AgentStart, Name: name, Provider: Name})

	call := runs.Call{Name: "model", Label: cmp.Or(a.Model, Name), Kind: runs.KindModel, Effect: t.effect(), Input: t}
	said, err := runs.Do(ctx, call, func(ctx context.Context) (reply, error) { return a.attempt(ctx, t) })
	if err = driver.RedactError(ctx, err); errors.Is(err, runs.ErrOutcomeUnknown) {
		err = fmt.Errorf("%s had tools that change things: %w; see what it did, then rerun its step", name, err)
	}

	var asked []provider.Message
	if strings.TrimSpace(req.Prompt) != "" {
		asked = append(asked, provider.TextMessage(provider.RoleUser, runs.Redact(ctx, req.Prompt)))
	}
	res.Text, res.Messages = said.Text, slices.Clip(slices.Concat(req.History, asked, said.Messages))
	res.History, res.Summary = res.Messages, section.Summary()
	res.Summary.Duration = time.Since(started)
	runs.Emit(ctx, metrics.Event{
		Kind: metrics.AgentEnd, Name: name, Provider: Name, Text: res.Text, Messages: len(res.Messages),
		Usage: res.Summary.Usage, Cost: res.Summary.Cost, Duration: res.Summary.Duration, Err: err,
	})
	return res, err
}

func (a *Agent) check(req agent.Request) error {
	problems := []error{agent.CheckHistory(req.History), tool.Check(slices.Concat(a.Tools, req.Tools)...)}
	reject := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if a.Executor == nil {
		reject("it has no Executor")
	}
	if a.MaxTurns < 0 || a.Timeout < 0 || !(a.MaxCost >= 0) || math.IsInf(float64(a.MaxCost), 1) {
		reject("MaxTurns, MaxCost and Timeout must be finite, and not negative")
	}
	for _, rule := range a.BuiltIn {
		if !builtInRule.MatchString(rule) {
			reject("%q is not a built-in tool's name, such as Read, or a rule, such as Bash(git diff *)", rule)
		}
	}
	if req.Output != nil {
		var schema struct {
			Type string `json:"type"`
		}
		if err := json.Unmarshal(req.Output, &schema); err != nil || schema.Type != "object" {
			reject("the request's Output must be the JSON Schema of an object")
		}
	}
	if strings.TrimSpace(req.Prompt) == "" && (len(req.History) == 0 || req.History[len(req.History)-1].Role == provider.RoleAssistant) {
		reject("the request has no Prompt")
	}
	return errors.Join(problems...)
}

func (a *Agent) taskOf(ctx context.Context, req agent.Request) (*task, error) {
	conversation, unsent, err := continuation(req.History)
	if err != nil {
		return nil, err
	}
	prompt := strings.TrimSpace(strings.Join(append(unsent, req.Prompt), "\n\n"))
	t := &task{
		Prompt:       runs.Redact(ctx, cmp.Or(prompt, "Go on.")),
		System:       runs.Redact(ctx, strings.TrimSpace(a.Prompt+"\n\n"+req.System)),
		Conversation: conversation, Output: req.Output,
	}
	for _, offered := range slices.Concat(a.Tools, req.Tools) {
		if name := offered.Spec().Name; agent.Allowed(ctx, name) {
			t.Tools, t.tools = append(t.Tools, name), append(t.tools, offered)
		}
	}
	for _, rule := range a.BuiltIn {
		if agent.Allowed(ctx, builtInName(rule)) {
			t.BuiltIn = append(t.BuiltIn, rule)
		}
	}
	return t, nil
}

// effect lets a resume start an interrupted task over only if it can have changed nothing.
func (t *task) effect() runs.Effect {
	if slices.ContainsFunc(t.tools, func(t tool.Tool) bool { return !t.Spec().ReadOnly }) ||
		slices.ContainsFunc(t.BuiltIn, func(rule string) bool { return !readOnlyBuiltIn(builtInName(rule)) }) {
		return runs.Once
	}
	return runs.Idempotent
}
