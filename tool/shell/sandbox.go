package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

// ErrNoSandbox matches the error of a command that was not run because it could not be started in
// confinement.
var ErrNoSandbox = runs.NewError("no_sandbox", "the command cannot be run in a sandbox")

// Sandbox runs commands under bubblewrap, on Linux. Where it cannot confine a command it does not run
// it, and returns [ErrNoSandbox].
//
// A command can write to Dir, to Caches, and to a /tmp and a home directory that start empty and end with
// it. It can also read Readable and the system's programs, libraries and /etc. No other file exists for it.
// Every .git in Dir is read-only, and every .tenon is hidden. It has no network but a loopback of its own,
// sees no other process, and leaves none behind.
//
// It can read all else in Dir, and its memory, CPU and disk are not limited. See docs/containment.md.
type Sandbox struct {
	// Dir is the workspace, and where a command runs that names no directory. It is required.
	Dir string
	// Env is as for [Host].
	Env []string
	// Caches can be written, and are created if need be. Readable can only be read, and must exist.
	Caches, Readable []string
	// Hidden are files and directories that cannot be read or written, if they exist.
	Hidden []string
	// Network gives commands this machine's network, its loopback included.
	Network bool
	// Program is bubblewrap, 0.8 or later. It defaults to bwrap, from the PATH of Env.
	Program string
}

// Check reports whether commands can be confined here, by running one.
func (s *Sandbox) Check(ctx context.Context) error {
	_, err := s.Run(ctx, Command{Args: []string{"true"}})
	return err
}

// Run implements [Executor]. The program is looked up inside the sandbox.
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	notStarted := Result{ExitCode: -1}
	if len(command.Args) == 0 {
		return notStarted, errors.New("shell: the command has no program")
	}
	args, err := s.arguments(ctx, command)
	if err != nil {
		return notStarted, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrNoSandbox, err))
	}
	status, statusWriter, err := os.Pipe()
	if err != nil {
		return notStarted, err
	}
	defer status.Close()
	// The sandbox dies with the thread that started it, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.Args, command.Dir = args, ""
	result, err := (&Host{Env: s.Env}).run(ctx, command, statusWriter)
	_ = statusWriter.Close()
	if err != nil || result.ExitCode <= 0 {
		return result, err
	}
	// bubblewrap's own failure is an exit code too, but it reports only the command's.
	if report, _ := io.ReadAll(status); !bytes.Contains(report, []byte(`"exit-code"`)) {
		return notStarted, fmt.Errorf("%w: %s", ErrNoSandbox, cmp.Or(strings.TrimSpace(result.Output), "bubblewrap failed"))
	}
	return result, nil
}

func (s *Sandbox) arguments(ctx context.Context, command Command) ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("it needs Linux, and this is " + runtime.GOOS)
	}
	if s.Dir == "" {
		return nil, errors.New("Sandbox.Dir is empty")
	}
	program, err := lookPath(cmp.Or(s.Program, "bwrap"), s.Env)
	if err == nil {
		_, err = os.Stat(program)
	}
	if err != nil {
		return nil, fmt.Errorf("install bubblewrap: %w", err)
	}
	dir, err := realPath(cmp.Or(command.Dir, s.Dir))
	if err != nil {
		return nil, err
	}
	env := slices.Concat(s.Env, command.Env)
	mounts, err := s.mounts(ctx, valueOf(env, "HOME"))
	if err != nil {
		return nil, err
	}
	// A relative entry would run a file of the repository under study.
	path := slices.DeleteFunc(filepath.SplitList(valueOf(env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	args := []string{
		program, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--json-status-fd", "3",
		"--setenv", "TMPDIR", "/tmp", "--setenv", "PATH", cmp.Or(strings.Join(path, ":"), "/usr/local/bin:/usr/bin:/bin"),
	}
	if s.Network {
		args = append(args, "--share-net")
	}
	return slices.Concat(args, mounts, []string{"--remount-ro", "/", "--chdir", dir, "--"}, command.Args), nil
}

func valueOf(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
