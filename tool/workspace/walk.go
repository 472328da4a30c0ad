package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Kind tells what an [Entry] is.
type Kind int

// The kinds of entry.
const (
	// File is a regular file.
	File Kind = iota
	// Dir is a directory.
	Dir
	// Link is a symbolic link to something in the workspace. A walk does not follow it.
	Link
	// Submodule is a directory that holds a repository of its own.
	Submodule
	// MissingSubmodule is the empty directory of a submodule that is not checked out.
	MissingSubmodule
)

// An Entry is a file or directory that [Workspace.Walk] or [Workspace.Stat] found. It may be kept,
// and read from any goroutine, until the workspace is closed.
type Entry struct {
	Path string
	Kind Kind
	// Target is the resolved path of a Link.
	Target  string
	Size    int64
	ModTime time.Time
	// ChangeTime is when the file last changed in any way. Unlike ModTime, no program can set it back.
	// Only a walk of a directory on Linux or macOS gives it; otherwise it is zero.
	ChangeTime time.Time

	workspace *Workspace
	resolved  string
}

// IsDir reports whether the entry is a directory or a submodule.
func (e Entry) IsDir() bool { return e.Kind != File && e.Kind != Link }

func (w *Workspace) entry(name string, info fs.FileInfo) Entry {
	if info.IsDir() {
		return Entry{Path: name, Kind: Dir, ModTime: info.ModTime(), workspace: w, resolved: name}
	}
	return Entry{Path: name, Size: info.Size(), ModTime: info.ModTime(), workspace: w, resolved: name}
}

// WalkOptions says what to walk. The zero value is the whole workspace.
type WalkOptions struct {
	// Path is the directory to walk, or the one file to visit. If git ignores it, it is walked
	// all the same, with all that it holds.
	Path string
	// Depth is how many levels to go down; zero means all.
	Depth int
	// Ignored includes what git ignores. Hidden files stay out.
	Ignored bool
}

// Walk calls visit for each entry below opts.Path, by name, a directory before what it holds.
// visit may return fs.SkipDir to pass over a directory, or fs.SkipAll to stop.
//
// It ignores what git does: untracked files that match a .gitignore file, including those above the
// workspace, .git/info/exclude or the user's global ignore file. A submodule has its own rules. A tracked
// file is never ignored. What the walk leaves out, but for .git and .tenon, is counted in the result.
//
// The global file is found through the executor's environment or, if that names no home directory,
// in the home of this process's account.
func (w *Workspace) Walk(ctx context.Context, opts WalkOptions, visit func(Entry) error) (Skipped, error) {
	walk := walker{workspace: w, opts: opts, visit: visit}
	return walk.run(ctx)
}

type walker struct {
	workspace *Workspace
	opts      WalkOptions
	visit     func(Entry) error
	// visitFile, if set, gets the regular files of directories in place of visit, which saves a stat of each.
	visitFile func(in *heldDir, name string) error
	skipped   Skipped
}

func (k *walker) run(ctx context.Context) (Skipped, error) {
	if err := ctx.Err(); err != nil {
		return Skipped{}, err
	}
	start, err := k.workspace.Stat(k.opts.Path)
	if err != nil {
		return Skipped{}, err
	}
	if start.IsDir() {
		err = k.from(ctx, start)
	} else {
		err = k.visit(start)
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.SkipDir) {
		err = nil
	}
	return k.skipped, err
}

// A heldDir is an open directory, which is closed when its last user lets go.
type heldDir struct {
	dirHandle
	users atomic.Int32
}

func (h *heldDir) hold() *heldDir {
	h.users.Add(1)
	return h
}

func (h *heldDir) release() {
	if h.users.Add(-1) == 0 {
		h.close()
	}
}

// directory is one that has been read, with the rules that hold inside it.
type directory struct {
	Entry
	handle   *heldDir
	children []fs.DirEntry
	rules    ignoreRules
}

// from gathers the rules on the way down to start, and walks it.
func (k *walker) from(ctx context.Context, start Entry) error {
	top, err := openDirIn(k.workspace.root, ".")
	if err != nil {
		return pathError(start.Path, err)
	}
	dir, err := k.open(ctx, top, Entry{Path: ".", Kind: Dir}, k.rulesAbove(ctx))
	top.close()
	for part := range strings.SplitSeq(start.Path, "/") {
		if err != nil || part == "." {
			break
		}
		next, outer := path.Join(dir.Path, part), dir
		k.opts.Ignored = k.opts.Ignored || dir.rules.ignores(next, true)
		dir, err = k.open(ctx, outer.handle.dirHandle, Entry{Path: next, Kind: Dir}, outer.rules)
		outer.handle.release()
	}
	if err != nil {
		return pathError(start.Path, err)
	}
	defer dir.handle.release()
	if dir.Kind == MissingSubmodule {
		k.skipped.MissingSubmodules++
	}
	return k.walk(ctx, dir, 1)
}

// open reads a directory. The caller releases its handle.
func (k *walker) open(ctx context.Context, parent dirHandle, entry Entry, outer ignoreRules) (directory, error) {
	handle, children, err := parent.openDir(path.Base(entry.Path))
	if err != nil {
		return directory{}, err
	}
	dir := directory{Entry: entry, handle: (&heldDir{dirHandle: handle}).hold(), children: children, rules: outer}
	slices.SortFunc(dir.children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	switch {
	case dir.child(".git") != nil:
		dir.Kind, dir.rules = Submodule, k.repositoryRules(ctx, dir.Path)
	case len(dir.children) == 0 && k.isSubmodule(dir.Path, outer):
		dir.Kind = MissingSubmodule
	}
	if rules := dir.child(".gitignore"); rules != nil && rules.Type().IsRegular() {
		content := k.readRules(k.workspace.root.OpenFile, path.Join(dir.Path, ".gitignore"))
		dir.rules = dir.rules.with(dir.rules.inRepository(dir.Path), content)
	}
	return dir, nil
}

func (d directory) child(name string) fs.DirEntry {
	i, found := slices.BinarySearchFunc(d.children, name, func(e fs.DirEntry, name string) int {
		return strings.Compare(e.Name(), name)
	})
	if !found {
		return nil
	}
	return d.children[i]
}

func (k *walker) walk(ctx context.Context, dir directory, depth int) error {
	for _, child := range dir.children {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := k.step(ctx, dir, child, depth); err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// step visits a child, or counts the reason why not.
func (k *walker) step(ctx context.Context, dir directory, child fs.DirEntry, depth int) error {
	name := child.Name()
	if dir.Path != "." {
		name = dir.Path + "/" + name
	}
	switch {
	case isPrivate(child.Name()):
	case k.workspace.isSecretItself(name, child.IsDir()):
		k.skipped.Hidden++
	case !k.opts.Ignored && dir.rules.ignores(name, child.IsDir()):
		k.skipped.Ignored++
	case k.visitFile != nil && child.Type().IsRegular():
		return k.visitFile(dir.handle, name)
	default:
		entry, err := k.describe(dir, name, child)
		switch {
		case err != nil:
			k.skipped.Count(err)
		case entry.IsDir():
			return k.enter(ctx, dir, entry, depth)
		default:
			return k.visit(entry)
		}
	}
	return nil
}

func (k *walker) enter(ctx context.Context, parent directory, entry Entry, depth int) error {
	dir, err := k.open(ctx, parent.handle.dirHandle, entry, parent.rules)
	if err != nil {
		k.skipped.Count(err)
		return nil
	}
	defer dir.handle.release()
	if dir.Kind == MissingSubmodule {
		k.skipped.MissingSubmodules++
	}
	if err := k.visit(dir.Entry); err != nil || depth == k.opts.Depth {
		return err
	}
	return k.walk(ctx, dir, depth+1)
}

func (k *walker) describe(dir directory, name string, child fs.DirEntry) (Entry, error) {
	if child.Type()&fs.ModeSymlink != 0 {
		link, err := k.workspace.Stat(name)
		link.Path, link.Kind, link.Target = name, Link, link.Path
		return link, err
	}
	entry, err := dir.handle.describe(child)
	entry.Path, entry.resolved, entry.workspace = name, name, k.workspace
	return entry, err
}
