// Package edit is a coding agent that proves its change.
//
//	editor := &edit.Editor{Provider: p, Check: shell.Command{Args: []string{"go", "test", "./..."}}}
//	result, err := editor.Open(ws).Execute(ctx, "Rename Fetch to Get.", "client")
//
// The model reads, writes and runs commands in a contained copy of the workspace. When it has answered, code
// runs the check on the change, and makes sure that the model has not made it pass by changing the tests.
// What fails goes back for repair. Only a change that has passed reaches the workspace, as one transaction,
// so a failure or a kill leaves the files as they were. The result holds the [Evidence].
//
// For an agent of your own that writes as it goes, use the middleware [Tools].
package edit

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

var (
	//go:embed prompt.md
	defaultPrompt string
	//go:embed ask.md
	defaultAskPrompt string
)

// DefaultPrompt returns the system prompt of Execute and Propose, unless an [Editor] has another.
// A model with [provider.Info.SmallModel] that is shown all the named files gets a shorter one, with examples.
func DefaultPrompt() string { return defaultPrompt }

// DefaultAskPrompt returns the system prompt of Ask, unless an [Editor] has another.
func DefaultAskPrompt() string { return defaultAskPrompt }

// The defaults of an [Editor].
const (
	DefaultMaxAttempts  = 4
	DefaultMaxTurns     = 80
	DefaultCheckTimeout = 10 * time.Minute
)

const (
	maxInstructionBytes = 256 << 10
	maxProposalBytes    = 16 << 10
)

var (
	// ErrCheckFailed is a change that still failed its check on the last attempt.
	ErrCheckFailed = runs.NewError("check_failed", "the check failed")
	// ErrTestsChanged is a change that passed, but perhaps only because it changed the tests. It is [Proposed]
	// and not applied.
	ErrTestsChanged = runs.NewError("tests_changed", "the change needs your review")
	// ErrCheckCannotStart is a given check whose program is missing, or that finds the disk full. No model was called.
	ErrCheckCannotStart = runs.NewError("check_cannot_start", "the check cannot start")
)

// Editor is the declaration of the agent. One value serves any number of sessions.
type Editor struct {
	Provider provider.Provider
	// Prompt and AskPrompt replace [DefaultPrompt] and [DefaultAskPrompt].
	Prompt, AskPrompt string
	// Check, if it has Args, must exit with 0 in a scratch copy that has the change. It is contained as
	// the workspace says; with no sandbox a request is refused before the model is called. Its Dir is
	// relative to the copy, and its Timeout defaults to [DefaultCheckTimeout]. It takes no Stdin or Stdout.
	Check shell.Command
	// DetectCheck uses the project's own tests if Check has no Args and a manifest makes them plain. A test
	// that fails without the change then blocks nothing. Check.Timeout applies to them too.
	DetectCheck bool
	// AllowTestChanges applies a change that passes only with its own edits to the tests. Without it, that
	// holds just for the files that a request names.
	AllowTestChanges bool
	// Include names what the check needs although git ignores it, such as generated code.
	Include []string
	// Shell says when the model may run commands. By default it may wherever they are fully contained.
	Shell Shell
	// NoConventions keeps the project's AGENTS.md, CLAUDE.md and skills from the model.
	NoConventions bool
	// MaxAttempts bounds the changes that are tried for one instruction, and MaxTurns the model calls
	// for one reply.
	MaxAttempts, MaxTurns int
	Temperature           *float64
	// Middleware that adds a tool which writes to the workspace itself lets the model go around the check.
	Middleware []agent.Middleware
}

// Session is a conversation about one workspace. Its requests take turns.
type Session struct {
	editor Editor
	ws     *workspace.Workspace

	mu    sync.Mutex
	state State
	// attachedText and attachedFiles go with the next request.
	attachedText  string
	attachedFiles []provider.File
}

// Attach gives the next request text, such as a log, and pictures or PDFs, in place of any that are still
// unsent. Once the model has replied, they stay in the conversation for its follow-ups.
func (s *Session) Attach(text string, files ...provider.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attachedText, s.attachedFiles = strings.TrimSpace(text), slices.Clone(files)
}

// Open starts a conversation about ws. To keep the agent from some files, pass a view from ws.Restrict.
func (e *Editor) Open(ws *workspace.Workspace) *Session { return e.Continue(ws, State{}) }

// Continue goes on with a conversation that [Session.State] returned.
func (e *Editor) Continue(ws *workspace.Workspace, state State) *Session {
	return &Session{editor: *e, ws: ws, state: state}
}

// State returns the conversation so far. Do not change it.
func (s *Session) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Execute carries out an instruction. Paths are files or folders, which the model is shown as far as its
// window allows; with none, those of the request before are used. If the model has questions, nothing
// changes: answer them in the next call.
//
// The Result is never nil. With an error nothing has changed, and the Result has the last attempt. If the
// attempts run out, the error matches [ErrCheckFailed] or agent.ErrInvalidOutput. A file that you change
// while the model changes it too gives workspace.ErrConflict, and a model that gives up code.ErrGaveUp.
// After any of these, and after [ErrTestsChanged], the next request starts from the model's unfinished work.
//
// A resume checks again if the tree has changed since the check. If the run had already applied the change
// and the check now fails, the change stays: the status is [Applied], beside [ErrCheckFailed].
func (s *Session) Execute(ctx context.Context, instruction string, paths ...string) (*Result, error) {
	return s.request(ctx, instruction, paths, applying, func(ctx context.Context, x *exchange) error {
		if err := x.propose(ctx); err != nil {
			return err
		}
		return x.result.apply(ctx, s.ws)
	})
}

// Propose is [Session.Execute] without the last step: the change is checked, and not applied.
// workspace.Workspace.ApplyDiff takes the result's Diff later.
func (s *Session) Propose(ctx context.Context, instruction string, paths ...string) (*Result, error) {
	return s.request(ctx, instruction, paths, proposing, func(ctx context.Context, x *exchange) error { return x.propose(ctx) })
}

// Ask answers a question in the same conversation. The model gets no tool that writes, not even from
// middleware. The answer is the result's Summary.
func (s *Session) Ask(ctx context.Context, question string, paths ...string) (*Result, error) {
	return s.request(ctx, question, paths, asking, func(ctx context.Context, x *exchange) error { return x.answer(ctx) })
}

// A purpose says how far a request goes.
type purpose int

const (
	asking purpose = iota
	proposing
	applying
)

func (s *Session) request(ctx context.Context, text string, paths []string, p purpose, work func(context.Context, *exchange) error) (*Result, error) {
	result := newResult()
	if text = strings.TrimSpace(text); text == "" || len(text) > maxInstructionBytes {
		return result, fmt.Errorf("%w: a request has 1 to %d bytes, and this has %d", agent.ErrInvalid, maxInstructionBytes, len(text))
	}
	if s.editor.Provider == nil || s.ws == nil {
		return result, fmt.Errorf("%w: an Editor needs a Provider and a workspace", agent.ErrInvalid)
	}
	if err := s.editor.validate(); err != nil {
		return result, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !runs.Replaying(ctx) { // The check would run before the model could refuse them.
		if err := agent.CheckFiles(s.editor.Provider.Info(), s.attachedFiles...); err != nil {
			return result, err
		}
	}
	defer func(started time.Time) { result.Metrics.Duration = time.Since(started) }(time.Now())
	ctx, err := s.ws.Join(runs.WithSecrets(ctx, s.editor.Provider.Info().Secrets...))
	if err == nil {
		err = s.editor.prepare(ctx, s.ws, p)
	}
	if err != nil {
		return result, err
	}
	named := len(paths) > 0
	if !named {
		paths = s.state.Paths
	}
	files, err := runs.Do(ctx, runs.Call{Name: "files", Input: paths, Effect: runs.Idempotent},
		func(ctx context.Context) (material, error) { return s.gather(ctx, text, paths, named) })
	if err != nil {
		return result, err
	}

	x := s.newExchange(text, files, result)
	err = work(ctx, x)
	if x.replied {
		pending := x.pending
		if p == asking {
			pending = s.state.Pending
		} else if result.Status == Applied || err == nil && result.Status != NeedsInput {
			pending = ""
		}
		s.state = State{
			History: x.history, Paths: files.Paths, Named: files.Named, Shown: files.Shown, Texts: files.Texts, Seen: x.seen,
			Pending: pending, Outcome: result.Status.outcome(),
			Brief: append(slices.Clip(s.state.Brief), provider.UserMessage(paragraphs(s.attachedText, text), s.attachedFiles...), provider.TextMessage(provider.RoleAssistant, result.brief())),
		}
		s.attachedText, s.attachedFiles = "", nil
		if result.Status == Proposed && err == nil {
			s.state.Proposal = clip.Noted(result.Patch, maxProposalBytes)
		}
		if result.Status == Applied {
			s.state = s.state.AfterApplying(result.Diff)
		}
	}
	return result, err
}

// prepare does what has to come before a model is paid.
func (e *Editor) prepare(ctx context.Context, ws *workspace.Workspace, p purpose) error {
	if p != asking && len(e.Check.Args) > 0 && !runs.Replaying(ctx) {
		if _, err := ws.Containment(ctx); err != nil {
			return fmt.Errorf("the check cannot run: %w", err)
		}
	}
	if p == applying {
		return ws.Recover(ctx) // Or the model and the check would see files that are about to be put back.
	}
	return nil
}

func (e *Editor) validate() error {
	if e.MaxAttempts < 0 || e.MaxTurns < 0 || e.Check.Stdin != nil || e.Check.Stdout != nil || filepath.IsAbs(e.Check.Dir) {
		return fmt.Errorf("%w: an Editor's limits must not be negative, and its Check takes no Stdin, Stdout or absolute Dir", agent.ErrInvalid)
	}
	return nil
}

func (e *Editor) checkTimeout() time.Duration { return cmp.Or(e.Check.Timeout, DefaultCheckTimeout) }
