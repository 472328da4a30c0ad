package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/runs"
)

// grace is how long a command has to end after it is asked to, and how long a child that it left
// behind may hold its output open.
const grace = time.Second

// Host runs commands on this machine, with no terminal, editor or pager. When a command ends, or
// is stopped, its whole process group is killed. On Windows only a stopped command's children are.
//
// The zero Host passes on nothing of this process's environment; see [HostFromEnv].
type Host struct {
	// Env holds the NAME=value entries that every command starts with. Programs are looked up in
	// the command's PATH or, if it has none, as os/exec does.
	Env []string
}

// Run implements [Executor]. A password in a URL of the environment, such as a proxy's, is redacted from
// the result's Output.
func (h *Host) Run(ctx context.Context, command Command) (Result, error) {
	if command.Tether != nil {
		return h.run(ctx, command, func(cmd *exec.Cmd) error { return runTethered(cmd, command.Tether) })
	}
	return h.run(ctx, command, (*exec.Cmd).Run)
}

// run has launch start the program and wait for it.
func (h *Host) run(ctx context.Context, command Command, launch func(*exec.Cmd) error) (Result, error) {
	notStarted := Result{ExitCode: -1}
	if err := command.check(); err != nil {
		return notStarted, err
	}
	// Starting the program would blame it, not the directory.
	if _, err := os.Stat(cmp.Or(command.Dir, ".")); err != nil {
		return notStarted, fmt.Errorf("shell: working directory: %w", err)
	}
	env := slices.Concat(h.Env, unattended(), command.Env)
	program, err := lookPath(command.Args[0], env)
	if err != nil {
		return notStarted, err
	}

	timeout := cmp.Or(command.Timeout, DefaultTimeout)
	timed, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %s", ErrTimeout, timeout))
	defer cancel()
	running, stop := context.WithCancelCause(timed)
	defer stop(nil)

	output := newHeadTail(command.MaxOutput)
	cmd := exec.CommandContext(running, program, command.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = command.Dir, env, command.Stdin
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = grace
	isolate(cmd)
	err = runStreaming(cmd, command, stop, launch)

	result := Result{ExitCode: cmd.ProcessState.ExitCode()}
	result.Output, result.Omitted = output.text(runs.WithSecrets(ctx, secret.InEnv(env)...))
	var exit *exec.ExitError
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case running.Err() != nil:
		err = context.Cause(running)
	case errors.As(err, &exit):
		return result, nil
	}
	return result, fmt.Errorf("%s: %w", command.Args[0], err)
}

// runGroup runs cmd and then kills whatever it left behind.
func runGroup(cmd *exec.Cmd, launch func(*exec.Cmd) error) error {
	err := launch(cmd)
	if cmd.Process != nil {
		killGroup(cmd)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// runStreaming copies to the command's writers itself: os/exec would drop what a slow one had not
// taken when WaitDelay ran out.
func runStreaming(cmd *exec.Cmd, command Command, stop context.CancelCauseFunc, launch func(*exec.Cmd) error) (err error) {
	for target, writer := range map[*io.Writer]io.Writer{&cmd.Stdout: command.Stdout, &cmd.Stderr: command.Stderr} {
		if writer == nil {
			continue
		}
		stream, pipeErr := newStream(writer, stop)
		if pipeErr != nil {
			return pipeErr
		}
		*target = stream.writeEnd
		defer func() { err = cmp.Or(stream.finish(), err) }()
	}
	return runGroup(cmd, launch)
}
