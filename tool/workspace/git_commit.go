package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
)

// ErrNotCommitted is the error of [Workspace.CommitDiff] when it has left the repository as it was.
var ErrNotCommitted = runs.NewError("not_committed", "the change was not committed")

// commitTopic names the notes of [Workspace.CommitDiff] in a journal.
const commitTopic = "workspace.commit.v1"

// A commitNote is written before HEAD moves, so only the repository can tell whether it did.
type commitNote struct {
	Key    string `json:"key"`
	Commit string `json:"commit"`
	Parent string `json:"parent,omitempty"`
}

// CommitDiff commits a change that has been applied, on top of HEAD, and returns the commit's id. The user's
// other work stays staged or unstaged as it was, even in the same files. The author is the one that git
// is configured with in the executor's environment. No hook runs, and the commit is not signed.
//
// If the change cannot be committed alone, the error matches [ErrNotCommitted] and says why. In a run it is a
// journaled call: a resume commits once, and does not take that commit for somebody else's.
func (w *Workspace) CommitDiff(ctx context.Context, d Diff, message string) (commit string, err error) {
	call := runs.Call{Name: "commit-diff", Input: []any{d.versions(), message}}
	return journaled(ctx, w, call, func(ctx context.Context) (string, error) {
		commit, err := w.commitOnce(ctx, call, d, message)
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: %w", ErrNotCommitted, err)
		}
		return commit, err
	})
}

// CanCommit returns the error that [Workspace.CommitDiff] would for any change, such as a missing identity.
// Ask it before you pay for one. In a replay it returns nil.
func (w *Workspace) CanCommit(ctx context.Context) (err error) {
	top, inRepository := w.repository()
	switch {
	case runs.Replaying(ctx):
	case w.disposable():
		err = errDisposable
	case !inRepository:
		err = ErrNotRepository
	default:
		err = committer{workspace: w, top: top}.checkReady(ctx)
	}
	return err
}

var errDisposable = errors.New("a commit in a temporary clone or copy would be lost")

func (w *Workspace) commitOnce(ctx context.Context, call runs.Call, d Diff, message string) (string, error) {
	top, inRepository := w.repository()
	switch {
	case w.disposable():
		return "", errDisposable
	case !inRepository:
		return "", ErrNotRepository
	case d.Empty():
		return "", errors.New("it is empty")
	case strings.TrimSpace(message) == "":
		return "", errors.New("the message is empty")
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	key, err := w.transactionKey(ctx, call)
	if err != nil {
		return "", err
	}
	c := committer{workspace: w, top: top}
	if c.overrides, err = w.disarm(ctx, top, 0); err != nil {
		return "", err
	}
	notes, err := commitNotes(ctx)
	if err != nil {
		return "", err
	}
	for _, n := range notes {
		if n.Key == key {
			if _, err := c.git(ctx, "", "merge-base", "--is-ancestor", n.Commit, "HEAD"); err == nil {
				return n.Commit, nil
			}
		}
	}
	temporary, remove, err := tempdir.Make(ctx, "commit")
	if err != nil {
		return "", err
	}
	defer func() { _ = remove() }()
	c.temporary = temporary
	return c.commit(ctx, key, d, strings.TrimSpace(message)+"\n")
}

// A committer makes one commit with git's plumbing.
type committer struct {
	workspace      *Workspace
	top, temporary string
	overrides      []string
	// index, if set, is the file that stands in for the user's index.
	index string
}

func (c committer) git(ctx context.Context, stdin string, args ...string) (string, error) {
	options := []string{"-c", "user.useConfigOnly=true", "-c", "i18n.commitEncoding=UTF-8", "-c", "core.safecrlf=false"}
	if c.index != "" {
		options = append(options, "-c", "core.splitIndex=false")
	}
	cmd := gitIn(c.top, c.top, slices.Concat(c.overrides, options, args)...)
	if cmd.Stdin = strings.NewReader(stdin); c.index != "" {
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+c.index)
	}
	out, err := c.workspace.output(ctx, cmd)
	return string(out), err
}

// id runs a command that prints an object's id.
func (c committer) id(ctx context.Context, stdin string, args ...string) (string, error) {
	out, err := c.git(ctx, stdin, args...)
	return strings.TrimSpace(out), err
}

func (c committer) commit(ctx context.Context, key string, d Diff, message string) (string, error) {
	w := c.workspace
	if err := c.checkReady(ctx); err != nil {
		return "", err
	}
	parent, err := w.Commit(ctx)
	if err != nil {
		return "", err
	}
	own := c
	own.index = filepath.Join(c.temporary, "index")
	readTree, commitTree := []string{"read-tree", "--empty"}, []string{"commit-tree"}
	if parent != "" {
		readTree, commitTree = []string{"read-tree", parent}, []string{"commit-tree", "-p", parent}
	}
	if _, err := own.git(ctx, "", readTree...); err != nil {
		return "", err
	}
	updates, err := c.updates(ctx, own, d)
	if err != nil {
		return "", err
	}
	if err := own.setEntries(ctx, updates.committed); err != nil {
		return "", err
	}
	tree, err := own.id(ctx, "", "write-tree")
	if err != nil {
		return "", err
	}
	commit, err := c.id(ctx, message, append(commitTree, tree)...)
	if err != nil {
		return "", err
	}
	if w.journals(ctx) {
		if err := runs.Attach(ctx, commitTopic, commitNote{Key: key, Commit: commit, Parent: parent}); err != nil {
			return "", err
		}
	}
	subject, _, _ := strings.Cut(message, "\n")
	if err := c.publish(context.WithoutCancel(ctx), updates, commit, parent, subject); err != nil {
		return "", err
	}
	// The last value is the one by which gitIn turns signing off.
	if values, _ := c.git(ctx, "", "config", "--bool", "--get-all", "commit.gpgSign"); strings.HasSuffix(values, "true\nfalse\n") {
		runs.Warnf(ctx, "commit %.12s is not signed; to sign it, run: git commit --amend --only --no-edit", commit)
	}
	return commit, nil
}

// publish changes the index first. A kill then leaves the change staged, and the next try finishes the work.
func (c committer) publish(ctx context.Context, updates entryUpdates, commit, parent, subject string) error {
	w := c.workspace
	if err := w.step("git index"); err != nil {
		return err
	}
	if err := c.setEntries(ctx, updates.staged); err != nil {
		return err
	}
	err := w.step("git ref")
	if err == nil {
		_, err = c.git(ctx, "", "update-ref", "-m", fmt.Sprintf("commit: %.200s", subject), "HEAD", commit, parent)
	}
	if err != nil {
		return errors.Join(err, c.setEntries(ctx, updates.stagedBefore))
	}
	return w.step("git done")
}

func (c committer) checkReady(ctx context.Context) error {
	for _, state := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"BISECT_LOG", "bisection"},
	} {
		if _, err := os.Lstat(filepath.Join(gitDirOf(c.top), state[0])); err == nil {
			return fmt.Errorf("a %s is in progress", state[1])
		}
	}
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		_, err := c.git(ctx, "", "var", role)
		if _, refused := errors.AsType[*GitError](err); refused {
			return errors.New("git does not know who you are; set user.name and user.email")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// commitNotes leaves out the commits of calls that a rerun voided. Those are no longer the run's.
func commitNotes(ctx context.Context) (notes []commitNote, err error) {
	err = eachNote(ctx, commitTopic, func(n commitNote, recorded driver.Note) {
		if !recorded.Void {
			notes = append(notes, n)
		}
	})
	return notes, err
}

// beforeCommits returns r as it was before the run's own commits.
func (r Ref) beforeCommits(notes []commitNote) Ref {
	for _, n := range slices.Backward(notes) {
		if n.Commit == r.Commit {
			r.Commit = n.Parent
		}
	}
	return r
}
