package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/internal/tempdir"
)

const (
	// stagingDir holds both versions of each file while a transaction runs. It is on the same file
	// system as they are, so that each can be put in place by a rename.
	stagingDir = ".tenon/transaction"
	// intentFile exists from before the first file changes until after the last has.
	intentFile = stagingDir + "/intent.json"

	maxIntentSize = 64 << 20
	lockTimeout   = 30 * time.Second
)

// An intent is all that a rollback needs, besides the staged files.
type intent struct {
	// Dir keeps an intent that came with a repository from being obeyed.
	Dir   string   `json:"dir"`
	Files []Change `json:"files"`
	// KeepsRemoved says that a file which the transaction has removed is in the staging directory.
	KeepsRemoved bool `json:"keeps_removed,omitempty"`

	written time.Time
}

func staged(index int, side string) string { return stagingDir + "/" + strconv.Itoa(index) + side }

// lock is exclude for a caller that is about to write. It recovers what a dead process left half done.
func (w *Workspace) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = w.exclude(ctx); err != nil {
		return nil, err
	}
	if err := w.recoverInterrupted(ctx); err != nil {
		unlock()
		return nil, fmt.Errorf("workspace: %w", err)
	}
	return unlock, nil
}

// exclude keeps out the transactions of other goroutines and processes, and writes nothing.
func (w *Workspace) exclude(ctx context.Context) (unlock func(), err error) {
	w.live.mu.Lock()
	release, err := tempdir.Lock(w.dir)
	for deadline := time.Now().Add(lockTimeout); errors.Is(err, tempdir.ErrLocked) && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(10 * time.Millisecond):
			release, err = tempdir.Lock(w.dir)
		}
	}
	if err != nil {
		w.live.mu.Unlock()
		return nil, fmt.Errorf("workspace: %w", err)
	}
	return func() { release(); w.live.mu.Unlock() }, nil
}

// commit writes the revisions, all or none. The caller holds the lock.
func (w *Workspace) commit(revisions []revision) error {
	if len(revisions) == 0 {
		return nil
	}
	err := w.stage(revisions)
	if err == nil {
		err = w.install(revisions)
	}
	if err != nil {
		return errors.Join(err, w.rollBack())
	}
	for _, r := range revisions {
		if !r.after.Exists() {
			w.prune(r.path, r.within)
		}
	}
	_ = w.clearStaging() // The transaction stands, and the next one clears what is left.
	return nil
}

// step is where tests inject a failure or a kill.
func (w *Workspace) step(name string) error {
	if w.live.beforeStep == nil {
		return nil
	}
	return w.live.beforeStep(name)
}

func (w *Workspace) stage(revisions []revision) error {
	if err := w.makeParents(intentFile); err != nil {
		return err
	}
	if err := w.put(stagingDir+"/.gitignore", newBlob([]byte("*\n"), 0)); err != nil {
		return err
	}
	log := intent{Dir: w.dir, KeepsRemoved: true}
	for i, r := range revisions {
		if err := w.step("stage " + r.path); err != nil {
			return err
		}
		if err := errors.Join(w.put(staged(i, ".old"), r.before), w.put(staged(i, ".new"), r.after)); err != nil {
			return pathError(r.path, err)
		}
		if info, err := w.root.Lstat(r.path); err == nil {
			keepOwner(w.root, info, staged(i, ".old"), staged(i, ".new"))
		}
		log.Files = append(log.Files, Change{Path: r.path, Before: r.before.Version, After: r.after.Version, Within: r.within})
	}
	data, err := json.Marshal(log)
	if err != nil {
		return err
	}
	if err := errors.Join(w.put(intentFile+".new", newBlob(data, 0o600)), w.step("log")); err != nil {
		return err
	}
	if err := w.root.Rename(intentFile+".new", intentFile); err != nil {
		return err
	}
	w.syncDirs(stagingDir, path.Dir(stagingDir), ".")
	return nil
}

// put writes a new file or link, if b is one.
func (w *Workspace) put(name string, b blob) error {
	switch {
	case !b.Exists():
		return nil
	case b.isLink():
		return w.root.Symlink(string(b.content), name)
	}
	perm, byUmask := b.Mode.Perm(), b.Mode&0o666 == 0
	if byUmask {
		if perm = 0o666; b.executable() {
			perm = 0o777
		}
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if _, err = file.Write(b.content); err == nil && !byUmask {
		err = file.Chmod(perm)
	}
	if err == nil && !w.disposable() {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// install removes files first, since a directory may take the place of one.
func (w *Workspace) install(revisions []revision) error {
	var dirs []string
	for _, writing := range []bool{false, true} {
		for i, r := range revisions {
			if r.after.Exists() != writing {
				continue
			}
			if err := w.step("install " + r.path); err != nil {
				return pathError(r.path, err)
			}
			if current, err := w.load(r.path); err != nil {
				return err
			} else if !current.same(r.before.Version) {
				return changedError(r.path, r.before.Version, current.Version)
			}
			var err error
			if writing {
				err = w.replace(r.path, staged(i, ".new"))
			} else {
				err = w.root.Rename(r.path, staged(i, ".gone"))
			}
			if err != nil {
				return pathError(r.path, err)
			}
			dirs = append(dirs, path.Dir(r.path))
		}
	}
	w.syncDirs(dirs...)
	if err := w.step("finish"); err != nil {
		return err
	}
	if err := w.root.Remove(intentFile); err != nil {
		return err
	}
	w.syncDirs(stagingDir)
	return nil
}

// replace moves a staged file to name.
func (w *Workspace) replace(name, from string) error {
	if err := w.makeParents(name); err != nil {
		return err
	}
	if info, err := w.root.Lstat(name); err == nil && info.IsDir() {
		w.removeEmpty(name)
	}
	return w.root.Rename(from, name)
}

// makeParents never goes through a link, which could lead to what is protected.
func (w *Workspace) makeParents(name string) error {
	dir := "."
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		dir = path.Join(dir, part)
		info, err := w.root.Lstat(dir)
		if errors.Is(err, fs.ErrNotExist) {
			err = w.root.Mkdir(dir, 0o777)
		} else if err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is not a directory", dir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeEmpty removes a directory that holds nothing but directories.
func (w *Workspace) removeEmpty(dir string) {
	children, _ := fs.ReadDir(w.root.FS(), dir)
	for _, child := range children {
		if child.IsDir() {
			w.removeEmpty(path.Join(dir, child.Name()))
		}
	}
	_ = w.root.Remove(dir) // If files are left, the rename that follows says so.
}

// prune removes the directories that a removed file leaves empty, as git does, up to within.
func (w *Workspace) prune(name, within string) {
	dir, err := w.parentOf(name)
	for err == nil && dir != "." && dir != within {
		err, dir = w.root.Remove(dir), path.Dir(dir)
	}
}

// syncDirs makes renames survive a power cut, where the system can.
func (w *Workspace) syncDirs(dirs ...string) {
	if w.disposable() {
		return
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if file, err := w.root.Open(dir); err == nil {
			_ = file.Sync()
			_ = file.Close()
		}
	}
}

func (w *Workspace) clearStaging() error {
	if err := w.step("clear"); err != nil {
		return err
	}
	err := w.root.RemoveAll(stagingDir)
	_ = w.root.Remove(path.Dir(stagingDir)) // It stays if it holds runs.
	return err
}
