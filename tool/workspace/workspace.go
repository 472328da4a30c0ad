// Package workspace gives an agent one directory and nothing else.
//
//	ws, err := workspace.OpenOrClone(ctx, dirOrURL, workspace.Options{Executor: shell.HostFromEnv()})
//	if err != nil { ... }
//	defer ws.Close()
//
// Paths are relative to the directory, use forward slashes and are never patterns. No path or link
// leads out ([ErrOutside]). Secret files, .git and .tenon cannot be seen or read ([ErrHidden]).
// Files that git ignores are left out of a [Workspace.Walk] but can be read by name.
//
// The repository is data: [Workspace.Git] runs no program that its configuration names, and all other
// commands are contained; see [Workspace.Executor].
//
// # Changing files
//
// [Workspace.Apply] makes a list of operations as one transaction, and returns a [Diff] that holds a
// patch and can be undone. To try something first, commands included, use a [Workspace.Scratch] copy:
//
//	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{})
//	_, err = scratch.Apply(ctx, workspace.Operation{Type: workspace.OpEdit, File: "a.go", Find: "x", Replace: "y"})
//	res, err := scratch.Run(ctx, shell.Command{Args: []string{"gofmt", "-w", "."}})
//	diff, err := scratch.Diff(ctx)
//	_, err = ws.ApplyDiff(ctx, diff)
//
// # In a run
//
// Each change is journaled. Call [Workspace.Join] at the top of the run: on a resume it rebuilds a clone,
// or compares a user's own directory with the journal. Steps pass a [Ref] and open it.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

const defaultMaxFileBytes = 32 << 20

// The reasons why a file cannot be read. A missing file matches fs.ErrNotExist.
var (
	ErrOutside    = runs.NewError("outside_workspace", "outside the workspace")
	ErrHidden     = runs.NewError("hidden_file", "hidden, as it may hold secrets")
	ErrNotRegular = runs.NewError("not_regular_file", "not a regular file")
	ErrTooLarge   = runs.NewError("file_too_large", "too large to read")
	ErrBinary     = runs.NewError("binary_file", "binary file")
)

// Options configures a [Workspace]. The zero value works.
type Options struct {
	// Executor runs git and the workspace's commands. With nil, a *shell.Host or a *shell.Sandbox, git runs
	// on this machine and every other command is contained. Nil has an empty environment, which clones public
	// repositories; shell.HostFromEnv() has the user's git credentials, settings and proxy; and a Sandbox can
	// allow commands more. A shell.Unsandboxed, or an executor of your own, runs everything as it is.
	Executor shell.Executor
	// Ref is the branch, tag or full commit id to clone; empty means the default branch.
	// With a directory that is only opened, it is an error.
	Ref string
	// Hide adds patterns, in .gitignore syntax and of any case, to those of secret files.
	// "!.npmrc" lifts one and "!*" lifts all. Nothing reveals .git or .tenon.
	Hide []string
	// MaxFileBytes is the size of the largest file that is read or written. Zero means 32 MiB.
	MaxFileBytes int64
	// Protect has the patterns of files that transactions may not change, as in [Restriction].
	Protect []string
	// MaxPatchBytes bounds the patch of a transaction or a scratch copy. Zero means 16 MiB.
	MaxPatchBytes int
	// Name tells apart the workspaces of a run that changes more than one. Scratch copies need none.
	Name string
	// CacheDir, if set, is where every search of the workspace and of its scratch copies keeps its index
	// between processes, as with search.Options.CacheDir. The workspace itself writes nothing there.
	CacheDir string
}

// A Workspace is one confined directory. It is safe for concurrent use.
type Workspace struct {
	root   *os.Root
	dir    string
	source string
	cloned bool
	// cloneURL is source with its credentials.
	cloneURL string
	options  Options
	executor shell.Executor
	// sandbox is what commands run in, but for its Dir. It is nil if the executor is used as it is.
	sandbox      *shell.Sandbox
	secrets      *gitignore.Matcher
	maxFileBytes int64

	maxPatchBytes int
	restrictions  []restriction
	// alias is the absolute path that was opened, which may go through links.
	alias string
	// prefix is the path from the top of the repository, if the workspace is only a part of one.
	prefix string
	// temporary is the directory that Close removes, if any.
	temporary string
	// family is the workspace that a scratch copy descends from, and nil in that one.
	family *Workspace
	// at is set in the copies of a [ChangeView], and in theirs.
	at   *otherCommit
	live *liveState
}

// liveState is what changes, and is shared by the views of one workspace.
type liveState struct {
	// removeTemporary is set for a clone or a scratch copy.
	removeTemporary func() error

	// mu is held during a transaction or a scan, and guards the fields up to refMu.
	mu sync.Mutex
	// joined is the id of the run that the files were last brought in line with.
	joined string
	// applied has the transactions that the journal holds, by key.
	applied map[string]Diff
	// commands counts the calls of Record that are under way.
	commands int
	// start is how a scratch copy began, and last how the files were last seen. Their content is in store.
	start, last snapshot
	store       contentStore
	beforeStep  func(name string) error

	refMu sync.Mutex
	ref   Ref
	// requested is the Options.Ref of a clone.
	requested string
	copies    map[string]*Workspace
	// opening lets one goroutine rebuild a copy that several ask for.
	opening sync.Mutex

	git    gitFacts
	proven provenBackend
	// attempted has the keys of the calls that have run a command in this process.
	attempted sync.Map
	mirror    mirror
	copied    copyState
}

// Open opens an existing directory, which need not be a git repository. It writes nothing.
func Open(dir string, opts Options) (*Workspace, error) {
	switch {
	case dir == "":
		return nil, errors.New(`workspace: no directory given; "." is the current one`)
	case opts.Ref != "":
		return nil, fmt.Errorf("workspace: ref %q needs a git URL; a directory is read as it is", opts.Ref)
	case opts.MaxFileBytes < 0 || opts.MaxPatchBytes < 0:
		return nil, errors.New("workspace: MaxFileBytes and MaxPatchBytes must not be negative")
	}
	w := &Workspace{executor: opts.Executor, maxFileBytes: cmp.Or(opts.MaxFileBytes, defaultMaxFileBytes), maxPatchBytes: cmp.Or(opts.MaxPatchBytes, defaultMaxPatchBytes)}
	w.sandbox, w.options = sandboxOf(opts.Executor), opts
	var err error
	if w.secrets, err = secretMatcher(opts.Hide); err != nil {
		return nil, err
	}
	if w, err = w.Restrict(Restriction{Protect: opts.Protect}); err != nil {
		return nil, err
	}
	if w.dir, err = realDir(dir); err != nil {
		return nil, fmt.Errorf("workspace: open %s: %w", RedactURL(dir), withoutPath(err))
	}
	if w.root, err = os.OpenRoot(w.dir); err != nil {
		return nil, fmt.Errorf("workspace: %w", err)
	}
	w.alias, _ = filepath.Abs(dir)
	w.source, w.live = w.dir, &liveState{ref: Ref{Name: opts.Name, Source: w.dir}}
	if top, ok := repositoryTop(w.dir); ok {
		w.prefix = strings.TrimPrefix(filepath.ToSlash(w.dir[len(top):]), "/")
	}
	return w, nil
}

func realDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", errors.New("not a directory")
	}
	return dir, nil
}

// Dir returns the absolute path of the directory, for running commands in it.
func (w *Workspace) Dir() string { return w.dir }

// Source returns the URL that was cloned, without credentials, or else the same as Dir.
func (w *Workspace) Source() string { return w.source }

// Cloned reports whether the directory is a clone that Close removes.
func (w *Workspace) Cloned() bool { return w.cloned }

// Original returns the workspace that a scratch copy descends from, or nil if w is no scratch copy.
func (w *Workspace) Original() *Workspace { return w.family }

// CacheDir returns [Options.CacheDir].
func (w *Workspace) CacheDir() string { return w.options.CacheDir }

// disposable reports whether the directory is Tenon's own, so that a resume builds it anew.
func (w *Workspace) disposable() bool { return w.temporary != "" }

// Close releases the directory, and removes it if it is a clone or a scratch copy. It also closes the
// scratch copies that are still open, unless w is one itself. It may be called again.
func (w *Workspace) Close() error {
	err := errors.Join(w.closeCopies(), w.live.store.close(), w.root.Close())
	if w.disposable() {
		err = errors.Join(err, w.live.removeTemporary())
	}
	return err
}
