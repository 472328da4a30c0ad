package workspace

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
)

// ScratchOptions configures [Workspace.Scratch]. The zero value works.
type ScratchOptions struct {
	// Include has files or directories that are copied although git ignores them, such as generated code.
	// Dependency folders need none. They are not journaled: a rebuilt copy takes them from the workspace again.
	Include []string
	// Transient is for a copy that is made, used and closed inside one runs.Do, as for a check. Neither it
	// nor its changes are journaled, so it cannot be rebuilt.
	Transient bool
}

// copyState is what a scratch copy has from its original. It does not change once the copy is made.
type copyState struct {
	// top is all that commands work on, and original what that is a copy of.
	top, original string
	made          time.Time
	// dependencies are the original's folders that commands share, from the top.
	dependencies []string
	// history is what commands see of git's objects, and gitDir is the repository that git on the host reads.
	history reachableHistory
	gitDir  string

	// packing, of a head, keeps its copies from packing the same objects at once.
	packing sync.Mutex
	linking sync.Once
	linkErr error
}

// Scratch returns a copy of w in a temporary directory, with its uncommitted changes and untracked
// files. What git ignores stays out, as do secret files that are not tracked. Commands also see the
// repository's history and its dependency folders, such as node_modules or a virtual environment, and
// cannot change the originals. The copy has w's executor, limits and restrictions.
//
// Close removes the copy, and so does closing the workspace that it descends from. In a run, Scratch is a
// journaled call: on a resume it returns the copy as the run left it, whatever has become of w.
func (w *Workspace) Scratch(ctx context.Context, opts ScratchOptions) (*Workspace, error) {
	var made *Workspace
	build := func(ctx context.Context) (ref Ref, err error) {
		if made, err = w.newCopy(ctx, opts); err != nil {
			return ref, fmt.Errorf("workspace: make a scratch copy: %w", err)
		}
		return made.Ref(), nil
	}
	var ref Ref
	var err error
	if opts.Transient {
		_, err = build(ctx)
	} else {
		ref, err = journaled(ctx, w, runs.Call{Name: "scratch", Input: opts.Include}, build)
	}
	if err != nil {
		return nil, err
	}
	if made == nil {
		if made, err = w.head().openCopy(ctx, ref); err != nil {
			return nil, err
		}
	}
	view := *made
	view.restrictions = w.restrictions
	return &view, nil
}

// Diff returns all that has changed in a scratch copy since it was made, by transactions or by commands.
// Files that are hidden stay out, as do those that only a command wrote and git ignores.
func (w *Workspace) Diff(ctx context.Context) (Diff, error) {
	if w.family == nil {
		return Diff{}, errors.New("workspace: only a scratch copy has a Diff")
	}
	return journaled(ctx, w, runs.Call{Name: "diff"}, func(ctx context.Context) (Diff, error) {
		live := w.live
		live.mu.Lock()
		defer live.mu.Unlock()
		if err := w.catchUp(ctx, w.journals(ctx)); err != nil {
			return Diff{}, err
		}
		revisions, unread, err := live.store.compare(live.start, live.last)
		if err != nil {
			return Diff{}, err
		}
		if unread != nil {
			return Diff{}, fmt.Errorf("%w: these changed files are past the size limit or unreadable: %s", ErrChangeTooLarge, phrase.List(unread))
		}
		return w.diffOf(ctx, revisions)
	})
}

func (w *Workspace) newCopy(ctx context.Context, opts ScratchOptions) (*Workspace, error) {
	head := w.head()
	ref := Ref{Name: w.Ref().Name, Source: head.source, Commit: head.copiedCommit(ctx), Scratch: rand.Text(), Include: opts.Include, Transient: opts.Transient || w.Ref().Transient}
	if w.at != nil {
		ref.Commit, ref.Transient = w.at.id, true
	}
	return head.buildCopy(ctx, ref, w, func(scratch *Workspace) ([]revision, error) {
		if w.at != nil && w.family == nil { // The user's files have no part in another commit.
			return nil, nil
		}
		store := &scratch.live.store
		known := snapshot{}
		for name := range scratch.live.last {
			known[name] = sighting{}
		}
		w.live.mu.Lock()
		defer w.live.mu.Unlock()
		for name := range w.live.last {
			known[name] = sighting{}
		}
		wanted, err := w.scan(ctx, known, store)
		if err != nil {
			return nil, err
		}
		revisions, unread, err := store.compare(scratch.live.last, wanted)
		if err != nil {
			return nil, err
		}
		warnUnread(ctx, "the uncommitted changes of the scratch copy", unread)
		if ref.Uncommitted, err = scratch.saveUncommitted(ctx, revisions); err != nil {
			return nil, err
		}
		scratch.setRef(ref)
		return revisions, nil
	})
}

// copiedCommit returns the commit that copies start from, or "" if none holds the workspace.
func (w *Workspace) copiedCommit(ctx context.Context) string {
	commit := w.base(ctx)
	if commit != "" && w.prefix != "" {
		if _, err := w.Git(ctx, "cat-file", "-e", commit+":"+w.prefix); err != nil {
			return ""
		}
	}
	return commit
}

// saveUncommitted journals what a copy begins with, unless an earlier one began with the same.
func (w *Workspace) saveUncommitted(ctx context.Context, revisions []revision) (hash string, err error) {
	if len(revisions) == 0 || !w.journals(ctx) {
		return "", nil
	}
	changes := redactChanges(ctx, changesOf(revisions))
	data, err := json.Marshal(changes)
	if err != nil {
		return "", err
	}
	if len(data) > runs.MaxFileBytes {
		return "", fmt.Errorf("%w: %d MiB are not committed, and a run keeps at most %d; commit them, or have git ignore them",
			ErrChangeTooLarge, len(data)>>20, runs.MaxFileBytes>>20)
	}
	hash = Hash(data)
	if saved, err := notesOf(ctx, hash); err != nil || saved != nil {
		return hash, err
	}
	return hash, runs.Attach(ctx, noteTopic, note{Workspace: hash, Uncommitted: changes})
}

// openCopy returns a scratch copy of the head w, rebuilt if it is not open.
func (w *Workspace) openCopy(ctx context.Context, ref Ref) (*Workspace, error) {
	w.live.opening.Lock()
	defer w.live.opening.Unlock()
	w.live.refMu.Lock()
	scratch := w.live.copies[ref.Scratch]
	w.live.refMu.Unlock()
	switch {
	case scratch != nil:
		return scratch, nil
	case !inRun(ctx) || ref.Transient:
		return nil, errors.New("workspace: the scratch copy was closed, and no journal holds it")
	}
	scratch, err := w.buildCopy(ctx, ref, w, func(scratch *Workspace) ([]revision, error) {
		return scratch.loadUncommitted(ctx, ref.Uncommitted)
	})
	if err != nil {
		return nil, fmt.Errorf("workspace: rebuild a scratch copy: %w", err)
	}
	return scratch, nil
}

func (w *Workspace) loadUncommitted(ctx context.Context, hash string) ([]revision, error) {
	if hash == "" {
		return nil, nil
	}
	saved, err := notesOf(ctx, hash)
	if err != nil || saved == nil {
		return nil, errors.Join(errors.New("this run's journal does not hold its uncommitted changes"), err)
	}
	var revisions []revision
	for _, change := range saved[0].Uncommitted {
		r := revision{path: change.Path}
		if err = w.checkName(r.path); err == nil {
			r.before, err = w.load(r.path)
		}
		if err != nil {
			return nil, err
		}
		if r.after, err = change.on(r.before); err != nil {
			// The journal lacks a file that holds a secret, but the original may still be at hand.
			if r.after, _ = w.family.load(r.path); !r.after.same(change.After) {
				return nil, err
			}
		}
		revisions = append(revisions, r)
	}
	return revisions, nil
}

// buildCopy checks out the commit from the head w, and adds the uncommitted changes, what is included
// from parent, and whatever the journal has for the copy.
func (w *Workspace) buildCopy(ctx context.Context, ref Ref, parent *Workspace, uncommitted func(*Workspace) ([]revision, error)) (*Workspace, error) {
	scratch, err := w.emptyCopy(ctx, ref)
	if err != nil {
		return nil, err
	}
	if scratch.at = parent.at; !runs.Replaying(ctx) {
		if err := scratch.fill(ctx, parent, uncommitted); err != nil {
			return nil, errors.Join(err, scratch.Close())
		}
	}
	w.live.refMu.Lock()
	defer w.live.refMu.Unlock()
	if w.live.copies == nil {
		w.live.copies = map[string]*Workspace{}
	}
	w.live.copies[ref.Scratch] = scratch
	return scratch, nil
}

func (w *Workspace) emptyCopy(ctx context.Context, ref Ref) (*Workspace, error) {
	top, remove, err := tempdir.Make(ctx, "scratch")
	if err != nil {
		return nil, err
	}
	scratch := *w
	scratch.family, scratch.live, scratch.cloned = w, &liveState{ref: ref, removeTemporary: remove}, false
	scratch.temporary, scratch.dir = top, filepath.Join(top, w.prefix)
	copied := &scratch.live.copied
	copied.top, copied.original, copied.made = scratch.dir, w.dir, time.Now()
	if repository, ok := repositoryTop(w.dir); ok && ref.Commit != "" && !isHome(repository) {
		copied.top, copied.original = top, repository
	}
	if err = os.MkdirAll(scratch.dir, 0o777); err == nil {
		scratch.root, err = os.OpenRoot(scratch.dir)
	}
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	return &scratch, nil
}

func (w *Workspace) fill(ctx context.Context, parent *Workspace, uncommitted func(*Workspace) ([]revision, error)) error {
	ref := w.Ref()
	if ref.Commit != "" {
		if err := w.checkOut(ctx, ref.Commit); err != nil {
			return err
		}
		if err := w.copySurroundings(ctx); err != nil {
			return err
		}
		if err := w.removeHidden(); err != nil {
			return err
		}
	}
	if err := w.catchUp(ctx, false); err != nil {
		return err
	}
	revisions, err := uncommitted(w)
	if err != nil {
		return err
	}
	if err := w.writeInBatches(ctx, revisions); err != nil {
		return err
	}
	if ref.Commit != "" {
		if err := w.handOverGit(ctx, len(revisions) > 0 || w.prefix != ""); err != nil {
			return err
		}
	}
	for _, name := range ref.Include {
		if err := w.include(ctx, parent, name); err != nil {
			return err
		}
	}
	if err := w.findDependencies(ctx, "."); err != nil {
		return err
	}
	w.live.start = maps.Clone(w.live.last)
	return w.join(ctx, false)
}

// writeInBatches fills a new copy. One transaction could not be cancelled, and outside a repository it
// would hold every file.
func (w *Workspace) writeInBatches(ctx context.Context, revisions []revision) error {
	const size = 256
	written := func(r revision) bool { return r.after.Exists() }
	removed := func(r revision) bool { return !written(r) }
	// Removals go first, since a directory may take the place of a file, or a file that of a directory.
	ordered := append(slices.DeleteFunc(slices.Clone(revisions), written), slices.DeleteFunc(revisions, removed)...)
	for batch := range slices.Chunk(ordered, size) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.commit(batch); err != nil {
			return err
		}
		if err := w.sawWritten(batch); err != nil {
			return err
		}
	}
	return nil
}

// closeCopies closes the copies of a head, or has the head forget a copy.
func (w *Workspace) closeCopies() (err error) {
	id, family := w.Ref().Scratch, w.head().live
	family.refMu.Lock()
	var open []*Workspace
	if w.family == nil {
		open = slices.Collect(maps.Values(family.copies))
	} else if known := family.copies[id]; known != nil && known.live == w.live {
		delete(family.copies, id)
	}
	family.refMu.Unlock()
	for _, scratch := range open {
		err = errors.Join(err, scratch.Close())
	}
	return err
}
