package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
)

const (
	maxScriptBytes = 1 << 20
	startTimeout   = time.Minute
)

// ErrStart matches the error of a [Session] whose shell could not be started.
var ErrStart = runs.NewError("shell_start", "the shell could not be started")

// SessionOptions configure a [Session]. The zero value works.
type SessionOptions struct {
	// Dir is where the shell starts, and Env adds to its environment, as for a [Command].
	Dir string
	Env []string
	// Timeout bounds each command, and MaxOutput what is kept of its output, as for a [Command].
	Timeout   time.Duration
	MaxOutput int
}

// A Session is a persistent shell: bash or, without it, sh. Its directory, variables, functions and
// background jobs last from one command to the next. It starts with the first command, and again after
// one that ended it. Commands take turns, and have an empty standard input.
type Session struct {
	executor Executor
	opts     SessionOptions
	closing  context.Context
	close    context.CancelFunc

	// turn guards the rest.
	turn  chan struct{}
	shell *interpreter
	// root is where the shell starts and dir where it is, as Outcome.Dir gives it.
	root, dir string
	// lost is set if a shell ended and no Outcome has said so.
	lost, started bool
}

// Outcome is how a command of a [Session] ended.
type Outcome struct {
	Result
	// Dir is where the next command will run: relative to SessionOptions.Dir, if it is inside that.
	Dir string `json:"dir"`
	// Restarted says that the shell of earlier commands was gone, so this one ran in a new one: in the same
	// directory, but without their variables and jobs.
	Restarted bool `json:"restarted,omitempty"`
	// Ended says that the shell ended with this command. The next starts afresh, in SessionOptions.Dir.
	Ended bool `json:"ended,omitempty"`
}

// NewSession returns a shell that runs on executor, which must deliver Command.Stdin, Stdout and Stderr
// while a command runs. Close it.
func NewSession(executor Executor, opts SessionOptions) *Session {
	s := &Session{executor: executor, opts: opts, turn: make(chan struct{}, 1), dir: "."}
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

// Run runs a script in the shell. Errors are as for an [Executor]; a timeout or a cancellation ends the shell.
func (s *Session) Run(ctx context.Context, script string) (Outcome, error) {
	return s.run(ctx, script, false, cmp.Or(s.opts.MaxOutput, DefaultMaxOutput))
}

func (s *Session) run(ctx context.Context, script string, restart bool, maxOutput int) (out Outcome, err error) {
	out.ExitCode = -1
	switch {
	case s.executor == nil || s.opts.Timeout < 0 || s.opts.MaxOutput < 0:
		return out, fmt.Errorf("%w: it needs an executor, and a Timeout and MaxOutput that are not negative", ErrStart)
	case len(script) > maxScriptBytes || strings.ContainsRune(script, 0):
		return out, fmt.Errorf("a command may have at most %d bytes, and no NUL", maxScriptBytes)
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return out, ctx.Err()
	}
	if s.closing.Err() != nil {
		return out, fmt.Errorf("%w: the session is closed", ErrStart)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()

	if restart {
		s.stop()
		s.dir, s.lost = ".", false
	}
	if err := s.ensureShell(ctx); err != nil {
		return out, cmp.Or(ctx.Err(), err)
	}
	out.Restarted, s.lost = s.lost, false
	timeout := cmp.Or(s.opts.Timeout, DefaultTimeout)
	timed, stop := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %s", ErrTimeout, timeout))
	defer stop()

	shell := s.shell
	end, err := shell.run(timed, script)
	if s.dir = s.relative(end.dir); end.exited {
		s.stop()
	}
	out.ExitCode, out.Dir, out.Ended = end.exitCode, s.dir, end.exited
	out.Output, out.Omitted = shell.output.take(ctx, maxOutput)
	if explain := shell.denials.Load(); explain != nil && out.ExitCode > 0 {
		out.Output = (*explain)(out.Output)
	}
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return out, err
}

// ensureShell starts a shell if none is alive, in the directory that the last one was in.
func (s *Session) ensureShell(ctx context.Context) error {
	if s.shell != nil && s.shell.alive() {
		return nil
	}
	s.lost = s.lost || s.shell != nil
	s.stop()
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it did not answer; the executor must stream Stdin, Stdout and Stderr"))
	defer cancel()
	shell, err := startInterpreter(ctx, s.executor, s.opts.Dir, s.opts.Env, s.opts.MaxOutput)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStart, err)
	}
	end, err := shell.run(ctx, ":")
	if end.exited {
		shell.stop()
		return fmt.Errorf("%w: %w", ErrStart, shell.explain(ctx, err))
	}
	s.shell, s.root, s.started = shell, end.dir, true
	if dir := s.dir; dir != "." {
		if end, err = shell.run(ctx, "CDPATH= cd -- "+quote(dir)+" 2>/dev/null"); err != nil || end.exitCode != 0 {
			s.stop()
			s.dir, s.lost = ".", false
			return fmt.Errorf("not run: the shell was restarted and %s is gone, so it is back in its first directory, without its variables", dir)
		}
	}
	return nil
}

func (s *Session) relative(dir string) string {
	if dir == s.root || dir == "" {
		return "."
	}
	return strings.TrimPrefix(dir, s.root+"/")
}

func (s *Session) stop() {
	if s.shell != nil {
		s.shell.stop()
		s.shell = nil
	}
}

// Continue says that the session stands in for an earlier one, as after a resume, whose last [Outcome] had
// that Dir. The first command runs there, and is Restarted. Once a command has run, Continue does nothing.
func (s *Session) Continue(dir string) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if !s.started {
		s.dir, s.lost = cmp.Or(dir, "."), true
	}
}

// Close ends the shell, with a command that is running and all background jobs. It may be called again.
func (s *Session) Close() {
	s.close()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.stop()
}

// runGuarded keeps an executor's panic, on a goroutine of ours, from ending the process.
func runGuarded(ctx context.Context, executor Executor, command Command) (err error) {
	defer runs.Recover(&err)
	_, err = executor.Run(ctx, command)
	return err
}
