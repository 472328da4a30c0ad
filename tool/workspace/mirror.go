package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

// A mirror is the scratch copy in which a workspace's contained commands run.
type mirror struct {
	mu   sync.Mutex
	copy *Workspace
	// seen is how the workspace's own files were last found.
	seen snapshot
}

func (w *Workspace) openMirror(ctx context.Context) (*Workspace, error) {
	if _, err := w.backend(ctx); err != nil { // Before the copy is paid for.
		return nil, err
	}
	m := &w.live.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.copy == nil {
		made, err := w.newCopy(ctx, ScratchOptions{Transient: true})
		if err != nil {
			return nil, fmt.Errorf("workspace: make a copy for commands: %w", err)
		}
		m.copy = made
	}
	return m.copy, nil
}

// mirrored calls fn, and brings the workspace and its mirror in step before and after.
func (w *Workspace) mirrored(ctx context.Context, fn func(context.Context) error) error {
	if err := w.syncMirror(ctx); err != nil {
		return err
	}
	err := fn(ctx)
	if syncErr := w.syncMirror(context.WithoutCancel(ctx)); syncErr != nil {
		return errors.Join(err, syncErr)
	}
	return err
}

func (w *Workspace) syncMirror(ctx context.Context) error {
	m := &w.live.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.copy == nil {
		return nil
	}
	if err := w.takeFromMirror(ctx, m.copy); err != nil {
		return fmt.Errorf("workspace: apply what a command changed: %w", err)
	}
	live := m.copy.live
	known := maps.Clone(m.seen)
	if known == nil {
		known = snapshot{}
	}
	for name := range live.last {
		if _, ok := known[name]; !ok {
			known[name] = sighting{}
		}
	}
	w.live.mu.Lock()
	seen, err := w.scan(ctx, known, &live.store)
	w.live.mu.Unlock()
	if err != nil {
		return err
	}
	m.seen = seen
	revisions, _, err := live.store.compare(live.last, seen) // Making the copy warned of files that are too large.
	if err != nil {
		return err
	}
	return m.copy.writeInBatches(ctx, revisions)
}

func (w *Workspace) takeFromMirror(ctx context.Context, from *Workspace) error {
	before := from.live.last
	if err := from.catchUp(ctx, false); err != nil {
		return err
	}
	revisions, unread, err := from.live.store.compare(before, from.live.last)
	if err != nil {
		return err
	}
	warnUnread(ctx, "the workspace", unread)
	var refused []string
	revisions = slices.DeleteFunc(revisions, func(r revision) bool {
		protected := w.permits(r.path) != nil
		if protected {
			refused = append(refused, r.path)
		}
		return protected
	})
	if refused != nil {
		runs.Warnf(ctx, "protected, so a command's changes to them were not applied: %s", phrase.List(refused))
	}
	if len(revisions) == 0 {
		return nil
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	p := w.newPlan()
	if err := p.changes(changesOf(revisions)); err != nil {
		return err
	}
	return w.commit(p.revisions())
}
