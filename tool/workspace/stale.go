package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
)

// stateTopic names the notes of [Workspace.State] in a journal.
const stateTopic = "workspace.state.v1"

type stateNote struct {
	Workspace string `json:"workspace"`
	State     State  `json:"state"`
}

// Stale compares a finished run with the files, and writes nothing. Use it as runs.Options.Stale.
//
// It reports whether a [State] that the run took no longer holds, so that the run has to reach its verdicts
// again. If a file that the run changed is not as it left it, the error matches [ErrConflict] and
// runs.ErrDiverged. A run on a clone belongs to its commit, and is never stale.
func (w *Workspace) Stale(ctx context.Context) (bool, error) { return w.holdFinished(ctx, false) }

// Reapply is [Workspace.Stale], except where the run's changes have been taken back and all its verdicts
// still hold, as in a fresh checkout. Then it makes the changes again, and says so in a warning.
func (w *Workspace) Reapply(ctx context.Context) (stale bool, err error) {
	return w.holdFinished(ctx, true)
}

func (w *Workspace) holdFinished(ctx context.Context, reapply bool) (stale bool, err error) {
	if w.disposable() {
		return false, nil
	}
	past, err := w.finishedRun(ctx)
	if err != nil {
		return false, err
	}
	if reapply = reapply && past.sameCommit && len(past.changes) > 0; reapply {
		unlock, err := w.lock(ctx)
		if err != nil {
			return false, err
		}
		defer unlock()
	}
	if stale, err = w.anyChanged(ctx, past); err != nil {
		return false, err
	}
	p := w.newPlan()
	var differing []string
	for _, name := range slices.Sorted(maps.Keys(past.changes)) {
		changes := past.changes[name]
		current, err := w.load(name)
		if err != nil {
			return false, err
		}
		if !current.same(changes[len(changes)-1].After) {
			differing = append(differing, name)
			reapply = reapply && !stale && current.same(changes[0].Before) && p.changes(changes) == nil
		}
	}
	if differing == nil {
		return stale, nil
	}
	if !reapply {
		return false, w.notAsLeft(differing)
	}
	if err := p.check(); err != nil {
		return false, err
	}
	if err := w.commit(p.revisions()); err != nil {
		return false, err
	}
	runs.Warnf(ctx, "the run's changes had been taken back, and were applied again: %s", phrase.List(differing))
	return false, nil
}

func (w *Workspace) notAsLeft(names []string) error {
	return fmt.Errorf("%w: %w: these files in %s are not as the run left them: %s. Put them back, or start a new run",
		runs.ErrDiverged, ErrConflict, w.dir, phrase.List(names))
}

// A finishedRun is what a journal says of one directory, which the run may have opened under several names.
type finishedRun struct {
	changes map[string][]Change
	// states has the latest State that each call took.
	states     map[string]State
	sameCommit bool
}

func (w *Workspace) finishedRun(ctx context.Context) (finishedRun, error) {
	past := finishedRun{changes: map[string][]Change{}, states: map[string]State{}, sameCommit: true}
	commits, err := commitNotes(ctx)
	if err != nil {
		return past, err
	}
	now := Ref{Source: w.source, Commit: w.base(ctx)}
	found := now.beforeCommits(commits)
	// To write the files again would not bring back a commit that the run made.
	past.sameCommit = len(commits) == 0 || found.Commit != now.Commit
	notes, err := notesByWorkspace(ctx)
	if err != nil {
		return past, err
	}
	here := map[string]bool{w.Ref().id(): true}
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		h := readHistory(notes[id])
		if h.origin == nil {
			continue
		}
		if here[id] = h.origin.Source == found.Source || h.origin.matches(found) && id == w.Ref().id(); here[id] {
			maps.Copy(past.changes, h.kept)
			past.sameCommit = past.sameCommit && h.origin.matches(found)
		}
	}
	err = eachNote(ctx, stateTopic, func(n stateNote, recorded driver.Note) {
		if here[n.Workspace] && !recorded.Void {
			past.states[recorded.Position] = n.State
		}
	})
	return past, err
}

func (w *Workspace) anyChanged(ctx context.Context, past finishedRun) (bool, error) {
	paths := State{}
	for _, state := range past.states {
		maps.Copy(paths, state)
	}
	now, err := w.stateOf(ctx, slices.Collect(maps.Keys(paths)), past.changes, true)
	for _, state := range past.states {
		for name, hash := range state {
			if now[name] != hash {
				return true, err
			}
		}
	}
	return false, err
}
