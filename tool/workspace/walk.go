package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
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
// It follows the .gitignore files and .git/info/exclude of the repository, including those above
// the workspace, and inside a submodule that submodule's own. It does not read git's index or the
// user's global rules. What it leaves out, but for .git and .tenon, is counted in the result.
func (w *Workspace) Walk(ctx context.Context, opts WalkOptions, visit func(Entry) error) (Skipped, error) {
	if err := ctx.Err(); err != nil {
		return Skipped{}, err
	}
	start, err := w.Stat(opts.Path)
	if err != nil {
		return Skipped{}, err
	}
	walk := walker{workspace: w, opts: opts, visit: visit}
	if start.IsDir() {
		err = walk.from(ctx, start)
	} else {
		err = visit(start)
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.SkipDir) {
		err = nil
	}
	return walk.skipped, err
}

type walker struct {
	workspace *Workspace
	opts      WalkOptions
	visit     func(Entry) error
	skipped   Skipped
}

// directory is one that has been read, with the rules that hold inside it.
type directory struct {
	Entry
	children []fs.DirEntry
	rules    ignoreRules
}

// from gathers the rules on the way down to start, and walks it.
func (k *walker) from(ctx context.Context, start Entry) error {
	dir, err := k.open(Entry{Path: ".", Kind: Dir}, k.rulesAbove())
	for part := range strings.SplitSeq(start.Path, "/") {
		if err != nil || part == "." {
			break
		}
		next := path.Join(dir.Path, part)
		k.opts.Ignored = k.opts.Ignored || dir.rules.ignores(next, true)
		dir, err = k.open(Entry{Path: next, Kind: Dir}, dir.rules)
	}
	if err != nil {
		return pathError(start.Path, err)
	}
	if dir.Kind == MissingSubmodule {
		k.skipped.MissingSubmodules++
	}
	return k.walk(ctx, dir, 1)
}

func (k *walker) open(entry Entry, outer ignoreRules) (directory, error) {
	file, err := k.workspace.root.Open(entry.Path)
	if err != nil {
		return directory{}, err
	}
	defer func() { _ = file.Close() }()
	dir := directory{Entry: entry, rules: outer}
	if dir.children, err = file.ReadDir(-1); err != nil {
		return directory{}, err
	}
	slices.SortFunc(dir.children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	switch {
	case dir.child(".git") != nil:
		dir.Kind, dir.rules = Submodule, k.repositoryRules(dir.Path)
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
		entry, ok := k.admit(dir, child)
		if !ok {
			continue
		}
		var err error
		if entry.IsDir() {
			err = k.enter(ctx, entry, dir.rules, depth)
		} else {
			err = k.visit(entry)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

func (k *walker) enter(ctx context.Context, entry Entry, outer ignoreRules, depth int) error {
	dir, err := k.open(entry, outer)
	if err != nil {
		k.skipped.Count(err)
		return nil
	}
	if dir.Kind == MissingSubmodule {
		k.skipped.MissingSubmodules++
	}
	if err := k.visit(dir.Entry); err != nil || depth == k.opts.Depth {
		return err
	}
	return k.walk(ctx, dir, depth+1)
}

// admit returns the entry for child, or counts the reason why there is none.
func (k *walker) admit(dir directory, child fs.DirEntry) (Entry, bool) {
	name := path.Join(dir.Path, child.Name())
	switch {
	case isPrivate(child.Name()):
	case k.workspace.isSecret(name, child.IsDir()):
		k.skipped.Hidden++
	case !k.opts.Ignored && dir.rules.ignores(name, child.IsDir()):
		k.skipped.Ignored++
	default:
		entry, err := k.describe(name, child)
		k.skipped.Count(err)
		return entry, err == nil
	}
	return Entry{}, false
}

func (k *walker) describe(name string, child fs.DirEntry) (Entry, error) {
	if child.Type()&fs.ModeSymlink != 0 {
		link, err := k.workspace.Stat(name)
		link.Path, link.Kind, link.Target = name, Link, link.Path
		return link, err
	}
	info, err := child.Info()
	if err != nil {
		return Entry{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Entry{}, ErrNotRegular
	}
	return k.workspace.entry(name, info), nil
}
