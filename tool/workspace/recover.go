package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

var errForeignIntent = errors.New(intentFile + " was not written for this directory; see to the files that it names, and remove " + stagingDir)

// Recover deals with a transaction that a killed process left half done, and says in a warning what it did.
// Every transaction does so first, and nothing that only reads does. Call it before you read files in order to
// change them. In a replay it does nothing.
//
// It puts back the files that the transaction replaced, except those that have been written or committed
// since. If no file is still waiting for its change, as when someone has finished it by hand, all stay.
func (w *Workspace) Recover(ctx context.Context) error {
	if _, err := w.root.Lstat(stagingDir); err != nil || runs.Replaying(ctx) {
		return nil
	}
	unlock, err := w.lock(ctx)
	if err == nil {
		unlock()
	}
	return err
}

// recoverInterrupted is Recover for a caller that holds the lock.
func (w *Workspace) recoverInterrupted(ctx context.Context) error {
	log, err := w.readIntent()
	if log == nil {
		return err
	}
	committed, err := w.committedSince(ctx, log.written)
	if err != nil {
		return fmt.Errorf("a transaction was interrupted, and git cannot tell which of its files have been committed: %w", err)
	}
	var undo []int
	var restored, left []string
	waiting := false
	for i, file := range log.Files {
		current, err := w.load(file.Path)
		switch {
		case err != nil:
			return err
		case current.same(file.Before):
			waiting = true
		case w.holdsOwnWrite(log, i, current.Version) && !committed[file.Path]:
			undo, restored = append(undo, i), append(restored, file.Path)
		default:
			left = append(left, file.Path)
		}
	}
	if !waiting {
		undo, restored, left = nil, nil, slices.Concat(restored, left)
		for i, file := range log.Files { // The transaction did not get as far as this.
			if !file.After.Exists() && w.holdsOwnWrite(log, i, Version{}) {
				w.prune(file.Path, file.Within)
			}
		}
	}
	if err := w.restoreAll(log, undo); err != nil {
		return err
	}
	did := "no file was put back"
	if restored != nil {
		did = "these files were put back: " + phrase.List(restored)
	}
	if left != nil {
		did += "; these were finished, changed or committed since, and stay: " + phrase.List(left)
	}
	runs.Warnf(ctx, "an earlier change was interrupted; %s", did)
	return nil
}

// rollBack takes back the transaction that has just failed.
func (w *Workspace) rollBack() error {
	log, err := w.readIntent()
	if log == nil {
		return err
	}
	var undo []int
	for i, file := range log.Files {
		if current, err := w.load(file.Path); err != nil {
			return err
		} else if w.holdsOwnWrite(log, i, current.Version) {
			undo = append(undo, i)
		}
	}
	return w.restoreAll(log, undo)
}

// readIntent returns nil if no transaction is unfinished, having cleared away what one left.
func (w *Workspace) readIntent() (*intent, error) {
	if dir, err := w.parentOf(intentFile); err != nil || dir != stagingDir {
		return nil, err
	}
	info, err := w.root.Lstat(intentFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, w.clearStaging()
	} else if err != nil {
		return nil, err
	}
	log := &intent{written: info.ModTime()}
	data, err := readRegular(w.root.OpenFile, intentFile, maxIntentSize)
	if err != nil || json.Unmarshal(data, log) != nil || log.Dir != w.dir {
		return nil, errors.Join(errForeignIntent, err)
	}
	for _, file := range log.Files {
		if slices.ContainsFunc(strings.Split(file.Path, "/"), isPrivate) {
			return nil, pathError(file.Path, ErrProtected)
		}
	}
	return log, nil
}

// holdsOwnWrite reports whether the transaction itself gave a file its current version. The content cannot
// tell, since a person may have made the same change.
func (w *Workspace) holdsOwnWrite(log *intent, i int, current Version) bool {
	file := log.Files[i]
	if !current.same(file.After) {
		return false
	}
	if !file.After.Exists() {
		_, err := w.root.Lstat(staged(i, ".gone"))
		return err == nil || !log.KeepsRemoved
	}
	// Putting a staged file in place uses it up, and keeps its time, which is before the intent's.
	_, err := w.root.Lstat(staged(i, ".new"))
	info, _ := w.lstat(file.Path)
	return errors.Is(err, fs.ErrNotExist) && info != nil && !info.ModTime().After(log.written)
}

// committedSince returns the files that a commit since then has touched, and that are as it has them.
func (w *Workspace) committedSince(ctx context.Context, then time.Time) (map[string]bool, error) {
	committed := map[string]bool{}
	if w.disposable() || w.base(ctx) == "" {
		return committed, ctx.Err()
	}
	names := []string{"--name-only", "--no-renames", "--relative", "-z", "HEAD", "--"}
	touched, err := w.Git(ctx, append([]string{"log", "--format=", fmt.Sprint("--max-age=", then.Unix()-1)}, names...)...)
	if err != nil {
		return nil, err
	}
	differing, err := w.Git(ctx, append([]string{"diff"}, names...)...)
	if err != nil {
		return nil, err
	}
	untracked, err := w.Git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	for name := range strings.SplitSeq(string(touched), "\x00") {
		committed[name] = true
	}
	for name := range strings.SplitSeq(string(differing)+string(untracked), "\x00") {
		delete(committed, name)
	}
	return committed, err
}

// restoreAll puts back the files with those indexes, and ends the transaction. It can itself be interrupted
// and run again. New files go first, since a file may take the place of their directory.
func (w *Workspace) restoreAll(log *intent, undo []int) error {
	var failures []error
	restore := func(existed bool) {
		for _, i := range undo {
			if log.Files[i].Before.Exists() == existed {
				failures = append(failures, w.restore(log.Files[i], staged(i, ".old")))
			}
		}
	}
	restore(false)
	for _, file := range log.Files {
		if !file.Before.Exists() {
			w.prune(file.Path, file.Within)
		}
	}
	restore(true)
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("these files are still changed, and %s has their earlier versions:\n%w", stagingDir, err)
	}
	if err := w.root.Remove(intentFile); err != nil {
		return err
	}
	return w.clearStaging()
}

func (w *Workspace) restore(file Change, from string) error {
	err := w.step("restore " + file.Path)
	if err == nil && file.Before.Exists() {
		err = w.replace(file.Path, from)
	} else if err == nil {
		err = w.root.Remove(file.Path)
	}
	if err != nil {
		return pathError(file.Path, err)
	}
	w.syncDirs(path.Dir(file.Path))
	return nil
}

// settleInterrupted sees to a transaction that was the last thing the run in ctx began here, and was never
// confirmed. If the files have all of it, it counts as made.
func (w *Workspace) settleInterrupted(ctx context.Context, last note) error {
	if err := w.recoverInterrupted(ctx); err != nil || last.void || w.disposable() {
		return err
	}
	for _, change := range last.Diff.Changes {
		if current, err := w.load(change.Path); err != nil || !current.same(change.After) {
			return err
		}
	}
	return w.attach(ctx, note{Done: last.Key})
}
