// Package shell runs programs. Every command that Tenon runs goes through one [Executor], so a
// service decides in one place where commands run: on the host, in a container or nowhere.
//
//	host := shell.HostFromEnv()
//	res, err := host.Run(ctx, shell.Command{Args: []string{"go", "test", "./..."}, Dir: dir})
//
// A command is a list of arguments, which no shell reads. A program that ran and failed is no
// error: look at [Result.ExitCode].
//
// [Host] bounds a command's time, output and environment. It does not confine it: the program has
// all the rights of this process. [Sandbox] confines it to a directory, with no network. A workspace that
// is given a Host runs only git on it, and all other commands in a Sandbox.
//
// A [Session] is a persistent shell on any executor, and [Session.Tool] gives it to a model.
package shell

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tenon-go/tenon/runs"
)

// The bounds of a [Command] that sets none.
const (
	DefaultTimeout   = 2 * time.Minute
	DefaultMaxOutput = 32 << 10
)

// ErrTimeout matches the error of a command that was stopped at its timeout.
var ErrTimeout = runs.NewError("command_timeout", "command timed out")

// An Executor runs commands. It is safe for concurrent use.
type Executor interface {
	// Run waits for the command to end. It returns an error if the command could not start, timed
	// out ([ErrTimeout]), was cancelled or could not deliver its output; the result then holds the
	// output so far. An exit code other than 0 is no error.
	Run(ctx context.Context, cmd Command) (Result, error)
}

// ExecutorFunc makes an [Executor] of a function.
type ExecutorFunc func(ctx context.Context, cmd Command) (Result, error)

// Run calls f.
func (f ExecutorFunc) Run(ctx context.Context, cmd Command) (Result, error) { return f(ctx, cmd) }

// Command is one run of a program.
type Command struct {
	// Args holds the program and its arguments.
	Args []string
	// Dir is the working directory; empty means the executor's own.
	Dir string
	// Env holds NAME=value entries that add to, and override, the executor's environment.
	Env []string
	// Stdin is the standard input; nil is empty. It is read while the command runs. Unless it is an
	// *os.File, its Read must not block for ever.
	Stdin io.Reader
	// Stdout, if set, gets the standard output byte for byte, and Result.Output holds only the
	// standard error. If a write fails, the command is stopped and Run returns that error.
	Stdout io.Writer
	// Stderr is the same for the standard error. The two may be written to at once, and get their
	// bytes as they come, with no secret redacted.
	Stderr io.Writer
	// Timeout is DefaultTimeout when zero.
	Timeout time.Duration
	// MaxOutput is how many bytes Result.Output keeps; DefaultMaxOutput when zero.
	MaxOutput int
	// Shares are directories outside the workspace that a [Sandbox] lets this command read and write, such
	// as one for its report. Network gives it the network.
	Shares  []string
	Network bool

	// Tether, if set, asks that the command be killed should this process die. An executor that arranges that
	// calls it before the command starts, and returns its error. A [Host] does, except on Windows.
	Tether func() error

	// explainWith is how a Session, whose command goes on for many scripts, learns to explain a denial.
	explainWith func(explain func(output string) string)
}

func (c Command) check() error {
	switch {
	case len(c.Args) == 0:
		return errors.New("shell: the command has no program")
	case c.Timeout < 0 || c.MaxOutput < 0:
		return errors.New("shell: Timeout and MaxOutput must not be negative")
	}
	return nil
}

// Result is how a command ended.
type Result struct {
	// ExitCode is -1 if the program did not start or a signal ended it.
	ExitCode int `json:"exit_code"`
	// Output is the standard output and error in the order written, as valid UTF-8. Past
	// Command.MaxOutput it holds the head, a line that says how much is missing, and the tail.
	// Secrets known to the context are redacted, even one that a cut would divide.
	Output string `json:"output"`
	// Omitted counts the bytes missing from Output.
	Omitted int64 `json:"omitted,omitempty"`
}
