package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

const (
	maxGitOutput      = 256 << 20
	maxSubmoduleDepth = 8
)

// ErrNotRepository is the error of a git command in a directory that no repository holds.
var ErrNotRepository = runs.NewError("not_repository", "not in a git repository")

// GitError is the error of a git command that ran and failed.
type GitError struct {
	ExitCode int
	// Output is git's standard error.
	Output string
}

func (e *GitError) Error() string {
	return fmt.Sprintf("git exited with code %d: %s", e.ExitCode, e.Output)
}

// Commit returns the id of the commit that is checked out. It is empty outside a repository and
// before the first commit.
func (w *Workspace) Commit(ctx context.Context) (string, error) {
	top, ok := w.repository()
	if !ok {
		return "", nil
	}
	out, err := w.output(ctx, gitIn(top, top, "rev-parse", "--quiet", "--verify", "HEAD"))
	if failed, ok := errors.AsType[*GitError](err); ok && failed.ExitCode == 1 {
		return "", nil
	}
	return strings.TrimSpace(string(out)), err
}

// Git runs [Workspace.GitCommand] and returns its exact standard output. An exit code other than 0
// is a [*GitError], returned with the output.
func (w *Workspace) Git(ctx context.Context, args ...string) ([]byte, error) {
	return w.gitWith(ctx, nil, args...)
}

func (w *Workspace) gitWith(ctx context.Context, env []string, args ...string) ([]byte, error) {
	cmd, err := w.GitCommand(ctx, args...)
	if err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Env, env...)
	return w.output(ctx, cmd)
}

// GitCommand returns a git command for [Workspace.Host]; args starts with the subcommand.
// The command reaches no network, takes paths literally, and runs no hook, monitor, filter or diff
// program that the repository or one of its submodules configures. It is not confined: git sees
// hidden files, and the whole repository if the workspace is a part of one.
func (w *Workspace) GitCommand(ctx context.Context, args ...string) (shell.Command, error) {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return shell.Command{}, errors.New("workspace: git's arguments must start with a subcommand")
	}
	top, ok := w.repository()
	if !ok {
		return shell.Command{}, ErrNotRepository
	}
	overrides, err := w.disarm(ctx, top, 0)
	if err != nil {
		return shell.Command{}, err
	}
	var plain []string
	switch args[0] {
	case "diff", "diff-files", "diff-index", "diff-tree", "log", "show", "format-patch":
		plain = []string{"--no-ext-diff", "--no-textconv"}
	case "blame":
		plain = []string{"--no-textconv"}
	}
	return w.pinGitDir(gitIn(top, w.dir, slices.Concat(overrides, args[:1], plain, args[1:])...)), nil
}

// gitIn returns a command with the settings that need no look at the repository's configuration.
// Naming the work tree keeps core.worktree from pointing git elsewhere.
func gitIn(top, dir string, args ...string) shell.Command {
	line := []string{"git", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "--work-tree=" + top}
	for _, setting := range []string{
		"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "core.quotePath=false", "color.ui=false",
		"log.showSignature=false", "commit.gpgSign=false", "tag.gpgSign=false",
		"gc.auto=0", "maintenance.auto=false", "submodule.recurse=false", "diff.submodule=short",
		// The user's taste must not change what programs read.
		"diff.relative=false", "diff.interHunkContext=0", "diff.suppressBlankEmpty=false", "diff.orderFile=" + os.DevNull,
		"i18n.logOutputEncoding=UTF-8",
		// Earlier versions, the default of git 2.27 among them, fetch no commit but the tip of a ref.
		"protocol.version=2",
	} {
		line = append(line, "-c", setting)
	}
	return shell.Command{
		Args: append(line, args...),
		Dir:  dir,
		Env:  []string{"GIT_ALLOW_PROTOCOL=none", "GIT_LFS_SKIP_SMUDGE=1", "LC_ALL=C"},
	}
}

// disarm returns options that blank each setting by which the repository at top names a program.
// Drivers have names of the repository's choosing, so they must be listed; and git enters
// submodules to see if they changed, so theirs must be too.
func (w *Workspace) disarm(ctx context.Context, top string, depth int) ([]string, error) {
	if depth > maxSubmoduleDepth {
		return nil, fmt.Errorf("workspace: submodules nest more than %d deep", maxSubmoduleDepth)
	}
	config, err := w.output(ctx, gitIn(top, top, "config", "--list", "--name-only", "--show-scope", "-z"))
	if err != nil {
		return nil, err
	}
	var options []string
	for pair := range slices.Chunk(strings.Split(string(config), "\x00"), 2) {
		if len(pair) < 2 || pair[0] != "local" && pair[0] != "worktree" {
			continue
		}
		key := pair[1]
		value, unsafe := harmlessValue(key)
		if !unsafe {
			continue
		}
		if strings.Contains(key, "=") {
			return nil, fmt.Errorf("workspace: the repository's git setting %q cannot be switched off", key)
		}
		options = append(options, "-c", key+"="+value)
	}

	index, err := w.output(ctx, gitIn(top, top, "ls-files", "--stage", "-z"))
	if err != nil {
		return nil, err
	}
	for record := range bytes.SplitSeq(index, []byte{0}) {
		if !bytes.HasPrefix(record, []byte("160000 ")) {
			continue
		}
		_, name, _ := bytes.Cut(record, []byte("\t"))
		submodule := filepath.Join(top, string(name))
		if _, err := os.Lstat(filepath.Join(submodule, ".git")); err != nil {
			continue
		}
		nested, err := w.disarm(ctx, submodule, depth+1)
		if err != nil {
			return nil, err
		}
		options = append(options, nested...)
	}
	return options, nil
}

// harmlessValue returns what to put in place of a setting that makes git run a program.
func harmlessValue(key string) (value string, unsafe bool) {
	section, _, _ := strings.Cut(key, ".")
	name := key[strings.LastIndexByte(key, '.')+1:]
	switch section + "." + name {
	case "filter.required":
		return "false", true
	case "filter.clean", "filter.smudge", "filter.process", "lfs.clean", "lfs.smudge", "lfs.path",
		"diff.external", "diff.command", "diff.textconv", "merge.driver", "hook.command", "hook.event",
		"gpg.program", "gpg.defaultkeycommand", "credential.helper", "trailer.cmd", "trailer.command",
		"tar.command", "core.alternaterefscommand", "interactive.difffilter":
		return "", true
	}
	return "", false
}

// output runs a git command and returns its standard output.
func (w *Workspace) output(ctx context.Context, cmd shell.Command) ([]byte, error) {
	stdout := newOutputBuffer()
	cmd.Stdout = stdout
	err := w.streamGit(ctx, cmd)
	if _, ran := errors.AsType[*GitError](err); err != nil && !ran {
		return nil, err
	}
	return stdout.Data, err
}

// streamGit is [Workspace.output] for a command whose output is not to be held in memory.
func (w *Workspace) streamGit(ctx context.Context, cmd shell.Command) error {
	result, err := w.Host().Run(ctx, w.pinGitDir(cmd))
	if err == nil && result.ExitCode != 0 {
		return &GitError{ExitCode: result.ExitCode, Output: strings.TrimSpace(result.Output)}
	}
	return err
}

func newOutputBuffer() *clip.Buffer {
	return &clip.Buffer{Limit: maxGitOutput, Refusal: fmt.Errorf("%w: more than %d bytes of output", ErrTooLarge, maxGitOutput)}
}
