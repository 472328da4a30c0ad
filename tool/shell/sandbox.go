package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
	"github.com/tenon-go/tenon/tool/shell/internal/jail"
)

// ErrNoSandbox matches the error of a command that was not run because it could not be contained.
var ErrNoSandbox = runs.NewError("no_sandbox", "the command cannot be run in a sandbox")

// Sandbox runs commands that are not trusted. Where it cannot contain a command it does not run it, and
// returns [ErrNoSandbox]. A workspace makes one for itself; give it a Sandbox only to allow more.
//
// A command can write to Dir, to a cache of Tenon's, and to a home and a temporary directory that start
// empty and end with it. It can read the system's files and the user's toolchains and packages, without
// their credentials. It has no network but its own loopback, and ends when this process does.
// In Dir, every .git is read-only, and git's configuration, secret files and every .tenon are hidden.
//
// [Backend.Gaps] names what a machine cannot confine. Memory, CPU and disk are never limited.
// See docs/containment.md.
type Sandbox struct {
	// Dir is the directory that commands work on, and where one runs that names no other. A workspace sets it.
	Dir string
	// Env is the user's environment, as for [Host]. Commands get it without the SSH agent, git's settings and
	// the logins in URLs. If it has no PATH or HOME, those of this process say where the toolchains are.
	Env []string
	// Pass holds NAME=value entries that commands get as they are.
	Pass []string
	// Readable and Writable are absolute paths, which must exist. Caches are writable too, and are created
	// if need be. A toolchain whose own cache can be written uses it, in place of Tenon's.
	Readable, Writable, Caches []string
	// Hidden are files and directories that cannot be read or written, if they exist.
	Hidden []string
	// Network gives commands this machine's network, its loopback included.
	Network bool
	// Backend chooses how commands are confined. Unless it came from [Sandbox.Probe], each command probes anew.
	Backend Backend
	// Program is bubblewrap, 0.8 or later. It defaults to bwrap, from the PATH of Env. Setting it chooses bubblewrap.
	Program string
	// Copy says that Dir is a copy of a repository. A workspace sets it.
	Copy *Copy
}

// A Copy describes the directory that a sandbox's Dir was copied from. Commands cannot read that one.
type Copy struct {
	// Of is the original. With [Backend.Overlays], commands see the copy at that path.
	Of string
	// Alias is the path by which the user came to the original, or to a folder in it. It may go through links.
	Alias string
	// Dependencies are folders of the original, relative to it, that commands read. With overlays they stand
	// in the copy, and what is written to them ends with the command.
	Dependencies []string
	// Project names the repository, so that all its copies share one cache. It defaults to Of.
	Project string
	// Made is a time before the copy's first file was written.
	Made time.Time
}

// Check reports whether commands can be contained here, by running one.
func (s *Sandbox) Check(ctx context.Context) error {
	_, err := s.Run(ctx, Command{Args: []string{"/bin/sh", "-c", ":"}})
	return err
}

// Run implements [Executor]. If the command fails on something that the sandbox denied, its output ends with
// lines that say what, and how to allow it.
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	notStarted := Result{ExitCode: -1}
	if err := command.check(); err != nil {
		return notStarted, err
	}
	backend, err := s.Probe(ctx)
	if err != nil {
		return notStarted, err
	}
	private, remove, err := tempdir.Make(ctx, "command")
	if err != nil {
		return notStarted, fmt.Errorf("shell: %w", err)
	}
	defer remove() //nolint:errcheck // A later command removes what is left.
	cell, err := s.prepare(ctx, backend, command, private)
	if err != nil {
		return notStarted, cmp.Or(ctx.Err(), err)
	}
	defer cell.release()
	if command.explainWith != nil {
		command.explainWith(cell.explain)
	}
	command.Args, command.Dir, command.Env = cell.args, "", cell.env
	result, err := runConfined(ctx, backend.jail, &cell.plan, command)
	if err == nil && result.ExitCode != 0 {
		result.Output = cell.explain(result.Output)
	}
	return result, err
}

func runConfined(ctx context.Context, in jail.Jail, plan *jail.Plan, command Command) (Result, error) {
	result, err := (&Host{}).run(ctx, command, func(cmd *exec.Cmd) error { return in.Run(cmd, plan) })
	if failed, ok := errors.AsType[*jail.SetupError](err); ok {
		return Result{ExitCode: -1}, fmt.Errorf("%w: %s", ErrNoSandbox, cmp.Or(strings.TrimSpace(result.Output), failed.Error()))
	}
	return result, err
}

// Unsandboxed turns containment off. As a workspace's executor, it runs a repository's code and a model's
// on Host, with all the rights of this process. A command still ends when this process does, except on Windows.
type Unsandboxed struct {
	Host *Host
}

// Run implements [Executor].
func (u Unsandboxed) Run(ctx context.Context, command Command) (Result, error) {
	return cmp.Or(u.Host, &Host{}).run(ctx, command, jail.RunWatched)
}

// HostOf returns the executor for trusted programs, such as git: the host that a [Sandbox] or an
// [Unsandboxed] stands on. Nil gives the zero [Host], and any other executor is returned as it is.
func HostOf(executor Executor) Executor {
	switch executor := executor.(type) {
	case nil:
		return &Host{}
	case *Sandbox:
		return &Host{Env: executor.Env}
	case Unsandboxed:
		return cmp.Or(executor.Host, &Host{})
	}
	return executor
}
