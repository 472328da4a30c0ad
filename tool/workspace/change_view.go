package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

const maxMessages = 100

// ErrNoChange is a head that its base already holds.
var ErrNoChange = runs.NewError("no_change", "the base already has the head")

// A ChangeView is a change with the files at both its ends. It is safe for concurrent use.
type ChangeView struct {
	Changeset

	repo *Workspace
	// opened says that repo is the view's own.
	opened  bool
	history *sideHistory

	mu     sync.Mutex
	copies map[string]*Workspace
}

// OpenChange reads a change in the repository that source names. See [Workspace.OpenChange].
func OpenChange(ctx context.Context, source ChangeSource, opts Options) (view *ChangeView, err error) {
	if err := source.Check(); err != nil {
		return nil, err
	}
	var w *Workspace
	if opts.Ref = ""; IsURL(source.Repo) {
		opts.Ref, _ = cutSteps(cmp.Or(source.Head, source.Base))
		if w, err = Clone(ctx, source.Repo, opts); err != nil {
			return nil, withFetchAdvice(err, source.Repo)
		}
	} else if w, err = openTop(source.Repo, opts); err != nil {
		return nil, fmt.Errorf("%w: %w", runs.ErrInvalid, err)
	}
	if view, err = w.readChange(ctx, source); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	view.opened = true
	return view, nil
}

func openTop(dir string, opts Options) (*Workspace, error) {
	dir, err := realDir(dir)
	if err != nil {
		return nil, err
	}
	top, _ := repositoryTop(dir)
	return Open(cmp.Or(top, dir), opts)
}

// OpenChange reads a change, as the diff from the merge base of its two ends. Close the view when done.
//
// If the workspace is a checkout of source.Repo, or that is empty, its objects and dependency folders are used.
// Any other repository is opened or cloned. What a clone or a shallow checkout lacks is fetched, no deeper than the
// merge base needs, and kept apart: nothing is written to the repository. A source that cannot be used is an
// error that matches runs.ErrInvalid. OpenChange makes no journaled call; to get the same change again, as on a
// resume, open what [Changeset.Pin] returns.
func (w *Workspace) OpenChange(ctx context.Context, source ChangeSource) (*ChangeView, error) {
	if err := source.Check(); err != nil {
		return nil, err
	}
	if w.family != nil {
		return nil, invalidf("the change of a scratch copy is its Diff")
	}
	if source.Repo != "" && w.remoteFor(ctx, source.Repo) == "" {
		return OpenChange(ctx, source, w.options)
	}
	return w.readChange(ctx, source)
}

// Pin returns source with this change's commits in place of names that may move.
func (c Changeset) Pin(source ChangeSource) ChangeSource {
	if source.Base = c.MergeBase; source.Head != "" {
		source.Head = c.Head
	}
	return source
}

func (w *Workspace) readChange(ctx context.Context, source ChangeSource) (*ChangeView, error) {
	history, err := w.openHistory(ctx, source.Repo)
	if err != nil {
		return nil, err
	}
	v := &ChangeView{repo: w, history: history, copies: map[string]*Workspace{}}
	if err := v.read(ctx, source); err != nil {
		return nil, errors.Join(err, history.remove())
	}
	return v, nil
}

func (v *ChangeView) read(ctx context.Context, source ChangeSource) (err error) {
	if v.Changeset, err = v.history.findEnds(ctx, source); err != nil {
		return err
	}
	if err := v.history.fillIn(ctx, v.MergeBase, v.Head); err != nil {
		return err
	}
	if source.Patch != "" {
		if v.Head, err = v.commitPatch(ctx, source.Patch); err != nil {
			return err
		}
	}
	// The change must not mark its own files as binary.
	env, ends := append(v.history.env(), "GIT_ATTR_SOURCE="+v.MergeBase), []string{v.MergeBase, v.Head}
	if v.Uncommitted {
		if env, err = v.withUntracked(ctx); err != nil {
			return err
		}
		ends = ends[:1]
	}
	if v.FileChanges, err = v.repo.gitDiff(ctx, env, ends...); err != nil {
		return err
	}
	if prefix := v.repo.prefix; prefix != "" {
		names, err := v.repo.gitWith(ctx, env, slices.Concat([]string{"diff", "--name-only", "-z"}, ends, []string{"--"})...)
		if err != nil {
			return err
		}
		v.Outside = bytes.Count(names, []byte{0}) - bytes.Count(append([]byte{0}, names...), []byte("\x00"+prefix+"/"))
	}
	log, err := v.history.own(ctx, nil, "log", "--no-merges", "--no-notes", "--reverse", "-z", "--format=%B", v.MergeBase+".."+v.Head, "--")
	for message := range strings.SplitSeq(strings.ToValidUTF8(log, "\uFFFD"), "\x00") {
		if message = strings.TrimSpace(message); message != "" && len(v.Messages) < maxMessages {
			v.Messages = append(v.Messages, runs.Redact(ctx, message))
		}
	}
	return err
}

// withUntracked returns the environment of an index that also names the untracked files. Their content is not stored.
func (v *ChangeView) withUntracked(ctx context.Context) ([]string, error) {
	w, h := v.repo, v.history
	index := filepath.Join(h.dir, "index")
	original := filepath.Join(gitDirOf(h.top), "index")
	if info, err := os.Stat(original); err == nil {
		content, err := os.ReadFile(original)
		// Git rereads the files that are no older than the index, so the copy keeps its time.
		if err := errors.Join(err, os.WriteFile(index, content, 0o600), os.Chtimes(index, info.ModTime(), info.ModTime())); err != nil {
			return nil, err
		}
	}
	env := append(h.env(), "GIT_INDEX_FILE="+index)
	add, err := w.GitCommand(ctx, "add", "--intent-to-add", "--ignore-errors", "--", h.top)
	if err != nil {
		return nil, err
	}
	add.Args = slices.Insert(add.Args, 1, "-c", "core.splitIndex=false", "-c", "core.excludesFile="+w.globalIgnoreFile(ctx))
	add.Env = append(add.Env, env...)
	_, err = w.output(ctx, add)
	if failed, ok := errors.AsType[*GitError](err); ok && failed.ExitCode == 1 { // Such as a nested repository with no commit.
		runs.Warnf(ctx, "some untracked files are not part of the change: %s", failed.Output)
		err = nil
	}
	return env, err
}

// commitPatch makes the commit that a patch stands for. The same patch on the same base gives the same commit.
func (v *ChangeView) commitPatch(ctx context.Context, patch string) (string, error) {
	h := v.history
	patch = strings.TrimPrefix(patch, textfile.BOM)
	if !strings.HasSuffix(patch, "\n") {
		patch += "\n"
	}
	if _, err := h.own(ctx, nil, "read-tree", v.MergeBase); err != nil {
		return "", err
	}
	apply := func(more ...string) error {
		_, err := h.own(ctx, func(cmd *shell.Command) { cmd.Stdin = strings.NewReader(patch) },
			append([]string{"apply", "--cached", "--whitespace=nowarn"}, more...)...)
		return err
	}
	if err := apply(); err != nil && apply("--ignore-whitespace") != nil { // Its line ends may not be the files'.
		return "", fmt.Errorf("%w: %w: it does not apply to commit %.12s: %w", runs.ErrInvalid, ErrBadPatch, v.MergeBase, err)
	}
	tree, err := h.own(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	var message string
	if _, preamble, err := gitdiff.Parse(strings.NewReader(patch)); err == nil {
		if header, err := gitdiff.ParsePatchHeader(preamble); err == nil {
			message = header.Message()
		}
	}
	return h.own(ctx, func(cmd *shell.Command) {
		cmd.Stdin = strings.NewReader(message)
		for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
			cmd.Env = append(cmd.Env, role+"NAME=Tenon", role+"EMAIL=tenon@localhost", role+"DATE=2000-01-01T00:00:00Z")
		}
	}, "commit-tree", "-p", v.MergeBase, tree)
}

// AtHead returns the files after the change: the workspace itself if the change is uncommitted, and otherwise
// a copy. Only read it. To run or change something, make a transient [Workspace.Scratch] of it.
func (v *ChangeView) AtHead(ctx context.Context) (*Workspace, error) {
	if v.Uncommitted {
		return v.repo, nil
	}
	return v.at(ctx, v.Head)
}

// AtMergeBase returns a copy of the files before the change, for the same uses as [ChangeView.AtHead].
func (v *ChangeView) AtMergeBase(ctx context.Context) (*Workspace, error) {
	return v.at(ctx, v.MergeBase)
}

func (v *ChangeView) at(ctx context.Context, commit string) (*Workspace, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.copies[commit] == nil {
		from := *v.repo
		from.at = &otherCommit{commit, v.history}
		made, err := from.Scratch(ctx, ScratchOptions{Transient: true})
		if err != nil {
			return nil, err
		}
		v.copies[commit] = made
	}
	return v.copies[commit], nil
}

// otherCommit is what a copy starts from in place of the checked-out commit.
type otherCommit struct {
	id      string
	history *sideHistory
}

// Close removes the copies and all that was fetched.
func (v *ChangeView) Close() (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, made := range v.copies {
		err = errors.Join(err, made.Close())
	}
	if v.opened {
		err = errors.Join(err, v.repo.Close())
	}
	return errors.Join(err, v.history.remove())
}
