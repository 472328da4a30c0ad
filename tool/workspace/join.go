package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

// A Ref names a workspace in the input or output of a step. It is a few hundred bytes of JSON, and holds
// across resumes and machines.
type Ref struct {
	// Name is that of [Options].
	Name string `json:"name,omitempty"`
	// Source is the directory, or the URL without credentials, and Commit what was checked out.
	Source string `json:"source"`
	Commit string `json:"commit,omitempty"`
	// Scratch identifies a scratch copy.
	Scratch string `json:"scratch,omitempty"`
	// Uncommitted is the hash of what the copy began with beyond Commit. The journal holds the content.
	Uncommitted string `json:"uncommitted,omitempty"`
	// Include and Transient are those of [ScratchOptions].
	Include   []string `json:"include,omitempty"`
	Transient bool     `json:"transient,omitempty"`
}

func (r Ref) id() string { return r.Name + "/" + r.Scratch }

// Ref returns the reference to w. Call [Workspace.Join] first, unless w is a scratch copy.
func (w *Workspace) Ref() Ref {
	w.live.refMu.Lock()
	defer w.live.refMu.Unlock()
	return w.live.ref
}

type joinedKey struct{ name string }

// membership is what a context knows of a workspace that was joined under it.
type membership struct {
	workspace *Workspace
	run       string
}

// Join makes w a part of the run that ctx belongs to, and returns the context under which [Ref.Open]
// finds it and its scratch copies. Call it at the top of the run's function. It takes no position in the
// journal, may be called again, and works outside a run too. The context also redacts what
// [Workspace.WithSecrets] names.
//
// On a resume, a clone gets every change that the journal holds. A user's own directory is compared with
// the journal instead: if the commit, or a file that the run changed, is not as the run left it, the
// error matches [ErrConflict] and runs.ErrDiverged. Changes of calls that a rerun voided are undone.
// In a replay nothing is read or written.
func (w *Workspace) Join(ctx context.Context) (context.Context, error) {
	head, key := w.head(), joinedKey{w.Ref().Name}
	known, _ := ctx.Value(key).(membership)
	fresh := known.workspace == nil || known.workspace.live != head.live || known.run != runs.ID(ctx)
	if err := head.join(ctx, fresh && w.family == nil); err != nil || !fresh {
		return ctx, err
	}
	return context.WithValue(w.WithSecrets(ctx), key, membership{head, runs.ID(ctx)}), nil
}

// head returns the workspace that w descends from, or w.
func (w *Workspace) head() *Workspace { return cmp.Or(w.family, w) }

// Open returns the workspace that r names. The context must come from [Workspace.Join]. A scratch copy
// that is not open, as after a resume, is rebuilt from the journal; files that git ignores are then gone.
//
// All who open one Ref share one workspace. They need not close it: closing the joined one does.
func (r Ref) Open(ctx context.Context) (*Workspace, error) {
	known, ok := ctx.Value(joinedKey{r.Name}).(membership)
	if !ok {
		return nil, fmt.Errorf("workspace: %s has not been joined; open it, and pass on the context that its Join returns", r.Source)
	}
	if r.Scratch != "" {
		return known.workspace.openCopy(ctx, r)
	}
	if own := known.workspace.Ref(); !runs.Replaying(ctx) && !own.matches(r) {
		return nil, mismatchError(r, own)
	}
	return known.workspace, nil
}

// matches allows another checkout of one commit, as on another machine.
func (r Ref) matches(other Ref) bool {
	return r.Commit == other.Commit && (r.Commit != "" || r.Source == other.Source)
}

func mismatchError(recorded, found Ref) error {
	advice := "check that commit out, or start a new run"
	if recorded.Source != found.Source {
		advice = "if the run has several workspaces, give each an Options.Name"
	}
	return fmt.Errorf("%w: %w: the run works on %s at %.12s, and this is %s at %.12s; %s", runs.ErrDiverged, ErrConflict,
		recorded.Source, cmp.Or(recorded.Commit, "no commit"), found.Source, cmp.Or(found.Commit, "no commit"), advice)
}

// pinned returns what to fetch for a clone: the commit that the run began with, if it has begun.
func (w *Workspace) pinned(ctx context.Context) string {
	notes, _ := notesOf(ctx, w.Ref().id()) // Join reports a journal that cannot be read.
	for _, n := range slices.Backward(notes) {
		if n.Origin != nil && n.Origin.Source == w.source && n.Requested == w.live.requested && n.Origin.Commit != "" {
			return n.Origin.Commit
		}
	}
	return w.live.requested
}

// join brings the files in line with the journal, once for each run unless again is set.
func (w *Workspace) join(ctx context.Context, again bool) error {
	live := w.live
	live.mu.Lock()
	skip := live.joined == runs.ID(ctx) && (!again || live.commands > 0)
	live.mu.Unlock()
	if skip {
		return nil
	}
	if runs.Replaying(ctx) {
		notes, err := notesOf(ctx, w.Ref().id())
		if origin := readHistory(notes).origin; origin != nil {
			w.setRef(*origin)
		}
		return err
	}
	unlock, err := w.exclude(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	notes, err := notesOf(ctx, w.Ref().id())
	if last := len(notes) - 1; last >= 0 && notes[last].Key != "" {
		if err := w.settleInterrupted(ctx, notes[last]); err != nil {
			return fmt.Errorf("workspace: %w", err)
		}
		notes, err = notesOf(ctx, w.Ref().id())
	}
	if err != nil {
		return err
	}
	h := readHistory(notes)
	if w.family == nil {
		if err := w.checkOrigin(ctx, h); err != nil {
			return err
		}
	}
	if err := w.reconcile(ctx, h); err != nil {
		return err
	}
	live.joined, live.applied = runs.ID(ctx), h.applied
	return nil
}

func (w *Workspace) setRef(ref Ref) {
	w.live.refMu.Lock()
	defer w.live.refMu.Unlock()
	w.live.ref = ref
}

func (w *Workspace) checkOrigin(ctx context.Context, h history) error {
	found := Ref{Name: w.Ref().Name, Source: w.source, Commit: w.base(ctx)}
	commits, err := commitNotes(ctx)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case h.origin != nil && (h.origin.matches(found) || h.origin.matches(found.beforeCommits(commits))):
		w.setRef(*h.origin)
		return nil
	case h.origin != nil && (h.origin.Source != found.Source || len(h.kept) > 0 || w.holdsVoided(h)):
		return mismatchError(*h.origin, found)
	}
	w.setRef(found)
	return w.attach(ctx, note{Origin: &found, Requested: w.live.requested})
}

// holdsVoided reports whether a rerun has changes to undo. Under another commit they may be a part of it.
func (w *Workspace) holdsVoided(h history) bool {
	for name, before := range h.voided {
		if current, err := w.load(name); err != nil || !current.same(before) {
			return true
		}
	}
	return false
}

func (w *Workspace) reconcile(ctx context.Context, h history) error {
	p := w.newPlan()
	for _, change := range slices.Backward(h.dropped) {
		if _, voided := h.voided[change.Path]; !voided && !w.disposable() {
			continue // It was never confirmed, and only its intent can tell who wrote the file.
		}
		file, err := p.at(change.Path)
		if err != nil {
			return err
		}
		kept := h.kept[change.Path]
		if file.after.same(change.After) && (kept == nil || !file.after.same(kept[len(kept)-1].After)) {
			if err := p.changes([]Change{change.reversed()}); err != nil {
				return err
			}
		}
	}
	var differing []string
	for name, before := range h.voided {
		if !w.disposable() && h.kept[name] == nil && !p.files[name].after.same(before) {
			differing = append(differing, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.kept)) {
		file, err := p.at(name)
		if err != nil {
			return err
		}
		kept := h.kept[name]
		if file.after.same(kept[len(kept)-1].After) {
			continue
		}
		if !w.disposable() {
			differing = append(differing, name)
		} else if err := p.changes(kept); err != nil {
			return fmt.Errorf("%w: the workspace cannot be rebuilt from the journal: %w", runs.ErrDiverged, err)
		}
	}
	if slices.Sort(differing); differing != nil {
		return w.notAsLeft(differing)
	}
	revisions := p.revisions()
	if len(revisions) > 0 {
		if err := w.recoverInterrupted(ctx); err != nil {
			return err
		}
	}
	if err := w.commit(revisions); err != nil {
		return err
	}
	if len(revisions) > 0 && !w.disposable() {
		runs.Warnf(ctx, "the changes of the steps that run again were undone: %s", phrase.List(Diff{Changes: changesOf(revisions)}.Paths()))
	}
	var err error
	if len(h.dropped) > 0 {
		err = w.attach(ctx, note{Undone: true})
	}
	return errors.Join(err, w.sawWritten(revisions))
}
