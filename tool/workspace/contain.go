package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/tool/shell"
)

// Containment says how a workspace's commands are confined.
type Containment struct {
	// Backend is the name of a shell.Backend. It is empty if the executor is shell.Unsandboxed or your own.
	Backend string
	// Gaps names what the back end cannot confine on this machine.
	Gaps []string
	// Network says that commands were given the network.
	Network bool
	// Complete says that files are confined, and that the network is either confined or was given. Sealed says
	// that, on top of that, a command was allowed neither the network nor to write outside its copy.
	Complete, Sealed bool
	// Dir is the path at which commands see a scratch copy: its repository's own, where the back end can
	// mount it there. For any other workspace it is [Workspace.Dir].
	Dir string

	unsandboxed bool
}

// String describes the containment for a person.
func (c Containment) String() string {
	switch {
	case c.unsandboxed:
		return "Commands run with all your rights, in no sandbox."
	case c.Backend == "":
		return "Commands run on the program's own executor."
	}
	text := fmt.Sprintf("Commands run in a sandbox (%s).", c.Backend)
	if c.Network {
		text = fmt.Sprintf("Commands run in a sandbox (%s), with the network.", c.Backend)
	}
	if len(c.Gaps) > 0 {
		text += " It cannot confine: " + strings.Join(c.Gaps, "; ") + "."
	}
	return text
}

// provenBackend keeps the result of a probe for a workspace and its copies.
type provenBackend struct {
	mu      sync.Mutex
	backend *shell.Backend
}

// sandboxOf returns the sandbox that an executor stands for, or nil if it is to be used as it is.
func sandboxOf(executor shell.Executor) *shell.Sandbox {
	switch executor := executor.(type) {
	case nil:
		return &shell.Sandbox{}
	case *shell.Host:
		return &shell.Sandbox{Env: executor.Env}
	case *shell.Sandbox:
		box := *executor
		return &box
	}
	return nil
}

// Containment finds a sandbox for the workspace's commands, and proves that it works. A job that will run
// code calls it before it pays for a model. The error matches shell.ErrNoSandbox.
func (w *Workspace) Containment(ctx context.Context) (Containment, error) {
	if w.sandbox == nil {
		_, unsandboxed := w.executor.(shell.Unsandboxed)
		return Containment{Dir: w.dir, unsandboxed: unsandboxed}, nil
	}
	backend, err := w.backend(ctx)
	if err != nil {
		return Containment{}, err
	}
	c := Containment{Backend: backend.Name, Gaps: backend.Gaps(w.sandbox.Network), Network: w.sandbox.Network, Dir: w.dir}
	files, network := backend.Confines()
	c.Complete = files && (network || c.Network)
	c.Sealed = c.Complete && !c.Network && len(w.sandbox.Writable) == 0
	if backend.Overlays {
		c.Dir = w.head().dir
	}
	return c, nil
}

func (w *Workspace) backend(ctx context.Context) (shell.Backend, error) {
	proven := &w.head().live.proven
	proven.mu.Lock()
	defer proven.mu.Unlock()
	if proven.backend == nil {
		backend, err := w.sandbox.Probe(ctx)
		if err != nil {
			return backend, err
		}
		proven.backend = &backend
	}
	return *proven.backend, nil
}

// Executor returns what runs a repository's code or a model's. Commands start in the workspace, and are
// contained unless [Options] says otherwise.
//
// A contained command never runs in your own directory. It runs in a scratch copy, which is brought up to date
// before it starts. When it ends, its changes are applied as one transaction, but for those to files that are
// ignored, hidden or protected. They are not journaled: use [Workspace.Run] for that.
func (w *Workspace) Executor() shell.Executor { return w.ExecutorWith(shell.Sandbox{}) }

// ExecutorWith is [Workspace.Executor] for commands that need other access. It adds the Readable, Writable,
// Caches, Hidden and Network of more to the workspace's sandbox. With no sandbox they have no effect.
func (w *Workspace) ExecutorWith(more shell.Sandbox) shell.Executor {
	return shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (result shell.Result, err error) {
		if ctx = w.WithSecrets(ctx); !filepath.IsAbs(cmd.Dir) {
			cmd.Dir = filepath.Join(w.dir, cmd.Dir)
		}
		switch {
		case w.family != nil:
			return w.runInCopy(ctx, cmd, more)
		case w.sandbox == nil:
			return w.executor.Run(ctx, cmd)
		}
		result.ExitCode = -1
		mirror, err := w.openMirror(ctx)
		if err != nil {
			return result, err
		}
		err = w.mirrored(ctx, func(ctx context.Context) (err error) {
			result, err = mirror.runInCopy(ctx, cmd, more)
			return err
		})
		return result, err
	})
}

// Host returns the executor for programs that are trusted and run none of the repository's code, such as git.
func (w *Workspace) Host() shell.Executor { return shell.HostOf(w.executor) }

func (w *Workspace) runInCopy(ctx context.Context, cmd shell.Command, more shell.Sandbox) (shell.Result, error) {
	notStarted := shell.Result{ExitCode: -1}
	if w.sandbox == nil {
		if w.sharesDependencies() {
			if err := w.linkDependencies(&cmd, false); err != nil {
				return notStarted, err
			}
		}
		return w.executor.Run(ctx, cmd)
	}
	backend, err := w.backend(ctx)
	if err != nil {
		return notStarted, err
	}
	history, err := w.shareHistory(ctx)
	if err != nil {
		return notStarted, fmt.Errorf("workspace: pack git's history for commands: %w", err)
	}
	box, copied := *w.sandbox, &w.live.copied
	if err := w.linkDependencies(&cmd, backend.Overlays); err != nil {
		return notStarted, err
	}
	box.Readable = slices.Concat(box.Readable, more.Readable, history, []string{w.pythonHookDir()})
	box.Writable, box.Caches = slices.Concat(box.Writable, more.Writable), slices.Concat(box.Caches, more.Caches)
	box.Hidden, box.Network = slices.Concat(box.Hidden, more.Hidden), box.Network || more.Network
	box.Dir, box.Backend = copied.top, backend
	box.Copy = &shell.Copy{Of: copied.original, Alias: w.alias, Dependencies: copied.dependencies, Project: w.family.source, Made: copied.made}
	return box.Run(ctx, cmd)
}

// hiddenFromCommands returns the paths inside dir that the sandbox hides, such as a directory of runs.
// No copy holds them.
func (w *Workspace) hiddenFromCommands(dir string) (names []string) {
	if w.sandbox == nil {
		return nil
	}
	for _, path := range w.sandbox.Hidden {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if name, err := filepath.Rel(dir, path); err == nil && name != "." && filepath.IsLocal(name) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}
