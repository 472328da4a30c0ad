package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
)

func inRun(ctx context.Context) bool { return runs.ID(ctx) != "" }

func (w *Workspace) journals(ctx context.Context) bool { return inRun(ctx) && !w.Ref().Transient }

// journaled makes a call on the workspace, which in a run is first brought in line with the journal.
func journaled[T any](ctx context.Context, w *Workspace, call runs.Call, fn func(context.Context) (T, error)) (value T, err error) {
	if !w.journals(ctx) {
		return fn(ctx)
	}
	if err := w.join(ctx, false); err != nil {
		return value, err
	}
	call.Effect = runs.Idempotent
	return runs.Do(ctx, call, fn)
}

// transactionKey is the same when a resume makes the call again. It is empty if there is no journal.
func (w *Workspace) transactionKey(ctx context.Context, call runs.Call) (string, error) {
	if !w.journals(ctx) {
		return "", nil
	}
	input, err := json.Marshal(call.Input)
	return Hash(append(input, runs.IdempotencyKey(ctx)...))[:32], err
}

// redactChanges takes known secrets out of the bytes that a journal keeps in base64, and so cannot search.
func redactChanges(ctx context.Context, changes []Change) []Change {
	if !inRun(ctx) {
		return changes
	}
	for _, change := range changes {
		for i, s := range change.Splices {
			change.Splices[i], _ = s.withoutSecrets(ctx) // Applying one that is not exact fails.
		}
	}
	return changes
}

// commitRecorded journals a transaction before it is written, and confirms it afterwards. Wherever the
// process dies, a resume can so tell what the files hold.
func (w *Workspace) commitRecorded(ctx context.Context, key string, diff Diff, revisions []revision) error {
	live := w.live
	drifted := func(r revision) bool { return !live.last[r.path].same(r.before.Version) }
	if live.last != nil && w.journals(ctx) && w.claimsDrift() && slices.ContainsFunc(revisions, drifted) {
		if err := w.catchUp(ctx, true); err != nil {
			return err
		}
	}
	if err := w.attach(ctx, note{Diff: &diff, Key: key}); err != nil {
		return err
	}
	if err := w.commit(revisions); err != nil {
		return err
	}
	if err := w.attach(ctx, note{Done: key}); err != nil {
		return err
	}
	return w.sawWritten(revisions)
}

// sawWritten keeps the next scan from putting these changes down to a command.
func (w *Workspace) sawWritten(revisions []revision) error {
	if w.live.last == nil {
		return nil
	}
	names := make([]string, len(revisions))
	for i, r := range revisions {
		names[i] = r.path
	}
	return w.rescan(names, nil, w.live.last, &w.live.store)
}

// claimsDrift reports whether changes that no call made are the run's. In a user's directory they are
// the user's, unless a command is under way.
func (w *Workspace) claimsDrift() bool { return w.disposable() || w.live.commands > 0 }

// catchUp scans the tree and, if asked, journals what has changed since the last scan.
func (w *Workspace) catchUp(ctx context.Context, record bool) error {
	return w.catchUpAfter(ctx, record, "")
}

// catchUpAfter puts the changes down to a call.
func (w *Workspace) catchUpAfter(ctx context.Context, record bool, call string) error {
	live := w.live
	now, err := w.scan(ctx, live.last, &live.store)
	if err != nil {
		return err
	}
	if record && live.last != nil {
		revisions, unread, err := live.store.compare(live.last, now)
		if err != nil {
			return err
		}
		warnUnread(ctx, "the journal", unread)
		if len(revisions) > 0 {
			if err := w.attach(ctx, note{Diff: &Diff{Changes: redactChanges(ctx, changesOf(revisions))}, Call: call}); err != nil {
				return err
			}
		}
	}
	live.last = now
	return nil
}

// Record calls fn, which may change files by any means, and journals what it changed, even if it fails.
// Files that are hidden or that git ignores stay out. Use it inside a tool, a validator or another
// runs.Do, which keeps a resume from calling fn again. Outside a run it only calls fn.
//
// The first call copies the workspace's files to a temporary file. Later ones read only what has changed.
func (w *Workspace) Record(ctx context.Context, fn func(context.Context) error) error {
	// A shell's session is one long command, so its changes are taken over here.
	return w.record(ctx, func(ctx context.Context) error { return w.mirrored(ctx, fn) })
}

func (w *Workspace) record(ctx context.Context, fn func(context.Context) error) (err error) {
	switch {
	case runs.Replaying(ctx):
		return fmt.Errorf("%w: a replay changes no files; run commands inside runs.Do", runs.ErrDiverged)
	case !w.journals(ctx):
		return fn(ctx)
	}
	if err := w.join(ctx, false); err != nil {
		return err
	}
	call := runs.IdempotencyKey(ctx)
	if err := w.takeBackAttempt(ctx, call); err != nil {
		return err
	}
	count := func(ctx context.Context, commands int) error {
		w.live.mu.Lock()
		defer w.live.mu.Unlock()
		var err error
		if commands > 0 {
			err = w.catchUp(ctx, w.claimsDrift())
		} else {
			err = w.catchUpAfter(ctx, w.claimsDrift(), call)
		}
		if commands > 0 && errors.Is(err, ErrChangeTooLarge) {
			err = nil // This command may be the one that clears up.
		}
		if err == nil || commands < 0 {
			w.live.commands += commands
		}
		return err
	}
	if err := count(ctx, +1); err != nil {
		return err
	}
	defer func() {
		if recordErr := count(context.WithoutCancel(ctx), -1); recordErr != nil {
			err = errors.Join(err, recordErr)
		}
	}()
	return fn(ctx)
}

// takeBackAttempt is for a call that a killed process had almost finished: its changes are in the journal and its
// result is not. It is about to be made again, so a copy must first lose those changes.
func (w *Workspace) takeBackAttempt(ctx context.Context, call string) error {
	if _, tried := w.live.attempted.LoadOrStore(call, true); tried || call == "" || !w.disposable() {
		return nil
	}
	notes, err := notesOf(ctx, w.Ref().id())
	var back []Change
	for _, n := range slices.Backward(notes) {
		if n.Call == call && !n.void {
			for _, change := range n.Diff.Changes {
				back = append(back, change.reversed())
			}
		}
	}
	if back == nil {
		return err
	}
	w.live.mu.Lock()
	defer w.live.mu.Unlock()
	p := w.newPlan()
	if p.changes(back) != nil {
		return nil // Later work rests on them.
	}
	revisions := p.revisions()
	if err := w.attach(ctx, note{Diff: &Diff{Changes: redactChanges(ctx, changesOf(revisions))}, Call: call}); err != nil {
		return err
	}
	return errors.Join(w.commit(revisions), w.sawWritten(revisions))
}

// Run runs a command on [Workspace.Executor], inside [Workspace.Record]. A cmd.Dir that is empty or
// relative starts at the workspace. So a Workspace is a shell.Executor: give it to whatever runs
// commands that may change its files.
func (w *Workspace) Run(ctx context.Context, cmd shell.Command) (shell.Result, error) {
	result := shell.Result{ExitCode: -1}
	if !filepath.IsAbs(cmd.Dir) {
		dir, err := w.Resolve(cmd.Dir)
		if err != nil {
			return result, err
		}
		cmd.Dir = filepath.Join(w.dir, dir)
	}
	err := w.record(ctx, func(ctx context.Context) (err error) {
		result, err = w.Executor().Run(ctx, cmd)
		return err
	})
	return result, err
}
