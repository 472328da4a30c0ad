package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tenon-go/tenon/runs"
)

// Tree is the path that stands for the whole tree in a [State].
const Tree = "."

// A State says what some files held, so that a verdict can name the files that it was reached on. It survives JSON.
//
// Each path has the [Hash] of its file, or "" if there is none that can be read. [Tree] has one hash of the
// names, content and executable bits of all files that are neither hidden nor ignored. Times do not count.
// It also covers what is uncommitted in the rest of the repository, if the workspace is a folder of one. Any other
// directory has such a hash of all that is in it, ignored or not, but for installed dependencies.
//
// A run's own journaled changes do not count either: a file that is as the run left it stands as the run
// found it. So only somebody else's change makes a State differ.
type State map[string]string

// State reads the files at paths. Inside a run, call it in a journaled call, and return the State beside the
// verdict: runs.Redo can then ask [Workspace.Holds]. It also notes the State in the journal, for [Workspace.Stale].
func (w *Workspace) State(ctx context.Context, paths ...string) (State, error) {
	state, err := w.stateInRun(ctx, paths)
	if err != nil || !w.journals(ctx) || w.disposable() {
		return state, err
	}
	return state, runs.Attach(ctx, stateTopic, stateNote{Workspace: w.Ref().id(), State: state})
}

// Holds reports whether the files are still in that state. A nil State says nothing, and never holds.
func (w *Workspace) Holds(ctx context.Context, state State) (bool, error) {
	now, err := w.stateInRun(ctx, slices.Collect(maps.Keys(state)))
	return err == nil && state != nil && maps.Equal(now, state), err
}

// Applied reports whether the run in ctx has already made the changes of d, and has not taken them back.
func (w *Workspace) Applied(ctx context.Context, d Diff) (bool, error) {
	own, err := w.ownChanges(ctx)
	missing := func(change Change) bool {
		made := own[change.Path]
		return !slices.ContainsFunc(made, func(c Change) bool { return c.Before.same(change.Before) && c.After.same(change.After) }) ||
			made[len(made)-1].After.same(change.Before)
	}
	return !d.Empty() && !slices.ContainsFunc(d.Changes, missing), err
}

// ownChanges returns what the run in ctx has changed, in order, by path.
func (w *Workspace) ownChanges(ctx context.Context) (map[string][]Change, error) {
	notes, err := notesOf(ctx, w.Ref().id())
	return readHistory(notes).kept, err
}

func (w *Workspace) stateInRun(ctx context.Context, paths []string) (State, error) {
	own, err := w.ownChanges(ctx)
	if err != nil {
		return nil, err
	}
	return w.stateOf(ctx, paths, own, false)
}

// stateOf reads hidden files only if asked to. It can, since their hashes are then compared and never given out.
func (w *Workspace) stateOf(ctx context.Context, paths []string, own map[string][]Change, hiddenToo bool) (State, error) {
	state := State{}
	for _, name := range paths {
		resolved, err := w.Resolve(name)
		switch {
		case name == Tree:
			if state[name], err = w.hashTree(ctx, Tree, own); err != nil {
				return nil, err
			}
		case err == nil && w.isDir(resolved):
			if state[name], err = w.hashTree(ctx, resolved, own); err != nil {
				return nil, err
			}
		case err == nil:
			state[name] = asFound(w.versionOf(resolved), own[resolved]).Hash
		case hiddenToo && errors.Is(err, ErrHidden):
			state[name] = asFound(w.versionOf(name), own[name]).Hash
		default:
			state[name] = ""
		}
	}
	return state, ctx.Err()
}

func (w *Workspace) isDir(name string) bool {
	info, err := w.root.Stat(name)
	return err == nil && info.IsDir()
}

func (w *Workspace) hashTree(ctx context.Context, dir string, own map[string][]Change) (string, error) {
	if dir != Tree && isDependencyFolder(filepath.Join(w.dir, dir)) {
		return "", nil
	}
	files := map[string]Version{}
	_, err := w.Walk(ctx, WalkOptions{Path: dir}, func(entry Entry) error {
		if w.isBorrowed(ctx, entry) {
			return fs.SkipDir
		}
		switch entry.Kind {
		case File:
			files[entry.Path] = w.versionOf(entry.Path)
		case Link:
			link, _ := w.load(entry.Path) // One that has just been removed is none.
			files[entry.Path] = link.Version
		default:
		}
		return ctx.Err()
	})
	for name, changes := range own {
		if now, listed := files[name]; listed || !changes[len(changes)-1].After.Exists() {
			files[name] = asFound(now, changes)
		}
	}
	var listing []byte
	if dir == Tree && err == nil {
		listing, err = w.listSurroundings(ctx)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if v := files[name]; v.Exists() {
			listing = fmt.Appendf(listing, "%q %s %t %t\n", name, v.Hash, v.isLink(), v.executable())
		}
	}
	return Hash(listing), err
}

// versionOf streams a file, so the size limit does not apply. One that cannot be read is none.
func (w *Workspace) versionOf(name string) Version {
	file, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a pipe would block.
	if err != nil {
		return Version{}
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return Version{}
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return Version{}
	}
	return Version{Hash: hex.EncodeToString(sum.Sum(nil)), Mode: info.Mode().Perm()}
}

// asFound goes back through the changes that led to a version.
func asFound(v Version, changes []Change) Version {
	for _, change := range slices.Backward(changes) {
		if !v.same(change.After) {
			break
		}
		v = change.Before
	}
	return v
}
