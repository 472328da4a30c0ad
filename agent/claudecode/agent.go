package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

// Name is the provider that events and journals name.
const Name = "claude-code"

const (
	defaultTimeout = time.Hour
	// defaultCost applies only under a budget. It need not be a share of that, since a lost request is charged
	// only for its calls so far.
	defaultCost metrics.USD = 5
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
	// workspace: its restrictions do not apply to them, and their changes are not journaled.
	BuiltIn []string
	// MaxTurns bounds the model calls of one request. It defaults to agent.DefaultMaxTurns.
	MaxTurns int
	// MaxCost stops a request once it has cost that much at list prices. Under a budget it defaults to $5,
	// may be lowered, and stops the request early enough for its last model call to fit.
	MaxCost metrics.USD
	// Timeout bounds one request. It defaults to an hour.
	Timeout time.Duration
}

// Priced implements [agent.Pricer]. The program tells the cost of any model, so a budget may be in dollars.
func (a *Agent) Priced() bool { return true }

// Run implements agent.Agent. Its Result is never nil, and its Summary counts the request as one model call.
//
// A History must come from this agent, on this machine: it names the conversation that the program goes on
// from. Any other with a reply in it is errors.ErrUnsupported. So is a tool that pauses.
func (a *Agent) Run(ctx context.Context, req agent.Request) (*agent.Result, error) {
	external := agent.External{
		Backend: Name, Name: a.Name, Model: a.Model, Prompt: a.Prompt, Tools: a.Tools,
		Contained: true, Images: true, PDFs: true, ReportsRisk: true, MaxCost: a.MaxCost, MaxResultBytes: resultBytes, Answer: a.answer,
	}
	if a.MaxCost == 0 && runs.Budgeted(ctx) {
		external.MaxCost = defaultCost
	}
	for _, rule := range a.BuiltIn {
		external.BuiltIn = append(external.BuiltIn, tool.Spec{Name: rule, ReadOnly: readOnlyBuiltIn(builtInName(rule))})
	}
	if err := a.check(); err != nil {
		return &agent.Result{Messages: req.History, History: req.History}, fmt.Errorf("%w: %s: %w", agent.ErrInvalid, cmp.Or(a.Name, Name), err)
	}
	return external.Run(ctx, req)
}

func (a *Agent) check() error {
	var problems []error
	if a.Executor == nil {
		problems = append(problems, errors.New("it has no Executor"))
	}
	if a.MaxTurns < 0 || a.Timeout < 0 {
		problems = append(problems, errors.New("MaxTurns and Timeout must not be negative"))
	}
	for _, rule := range a.BuiltIn {
		if !builtInRule.MatchString(rule) {
			problems = append(problems, fmt.Errorf("%q is not a built-in tool's name, such as Read, or a rule, such as Bash(git diff *)", rule))
		}
	}
	return errors.Join(problems...)
}
