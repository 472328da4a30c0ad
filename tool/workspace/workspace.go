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
// The repository is data: [Workspace.Git] runs no program that its configuration names.
package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/git-pkgs/gitignore"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

// DefaultMaxFileSize is the size of the largest file that is read, unless [Options] says otherwise.
const DefaultMaxFileSize = 32 << 20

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
	// Executor runs git. Nil means a shell.Host with an empty environment, which clones public
	// repositories; pass shell.HostFromEnv() for the user's git credentials, settings and proxy.
	Executor shell.Executor
	// Ref is the branch, tag or full commit id to clone; empty means the default branch.
	// With a directory that is only opened, it is an error.
	Ref string
	// Hide adds patterns, in .gitignore syntax and of any case, to those of secret files.
	// "!.npmrc" lifts one and "!*" lifts all. Nothing reveals .git or .tenon.
	Hide []string
	// MaxFileSize is DefaultMaxFileSize when zero.
	MaxFileSize int64
}

// A Workspace is one confined directory. It is safe for concurrent use.
type Workspace struct {
	root        *os.Root
	dir         string
	source      string
	cloned      bool
	executor    shell.Executor
	secrets     *gitignore.Matcher
	maxFileSize int64
}

// Open opens an existing directory, which need not be a git repository.
func Open(dir string, opts Options) (*Workspace, error) {
	switch {
	case dir == "":
		return nil, errors.New(`workspace: no directory given; "." is the current one`)
	case opts.Ref != "":
		return nil, fmt.Errorf("workspace: ref %q needs a git URL; a directory is read as it is", opts.Ref)
	case opts.MaxFileSize < 0:
		return nil, errors.New("workspace: MaxFileSize must not be negative")
	}
	w := &Workspace{executor: opts.Executor, maxFileSize: opts.MaxFileSize}
	if w.executor == nil {
		w.executor = &shell.Host{}
	}
	if w.maxFileSize == 0 {
		w.maxFileSize = DefaultMaxFileSize
	}
	var err error
	if w.secrets, err = secretMatcher(opts.Hide); err != nil {
		return nil, err
	}
	if w.dir, err = realDir(dir); err != nil {
		return nil, fmt.Errorf("workspace: open %s: %w", RedactURL(dir), withoutPath(err))
	}
	if w.root, err = os.OpenRoot(w.dir); err != nil {
		return nil, fmt.Errorf("workspace: %w", err)
	}
	w.source = w.dir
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

// Executor returns the executor that runs this workspace's commands.
func (w *Workspace) Executor() shell.Executor { return w.executor }

// Close releases the directory, and removes it if it is a clone. It may be called again.
func (w *Workspace) Close() error {
	err := w.root.Close()
	if w.cloned {
		err = errors.Join(err, os.RemoveAll(w.dir))
	}
	return err
}
