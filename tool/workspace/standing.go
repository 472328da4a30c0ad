package workspace

import (
	"context"
	"path"
	"path/filepath"
	"strings"
)

// Standing is what git makes of a path.
type Standing string

// The standings of a path. Git can bring back only a file that is tracked.
const (
	Tracked   Standing = "tracked"
	Untracked Standing = "untracked"
	Ignored   Standing = "ignored"
)

// Standing tells whether git tracks or ignores a path, which need not exist. A link stands for itself, and
// a directory is tracked if anything in it is. Without a repository or without git, nothing is tracked.
//
// In a scratch copy, a path is tracked if the original tracks it, and otherwise ignored if the rules of
// either ignore it. Standing is not journaled.
func (w *Workspace) Standing(ctx context.Context, name string) (Standing, error) {
	name = path.Clean(filepath.ToSlash(name))
	dir, err := w.Resolve(path.Dir(name))
	if err != nil {
		return "", err
	}
	if name = path.Join(dir, path.Base(name)); !filepath.IsLocal(name) {
		return "", pathError(name, ErrOutside)
	}
	isDir := false
	if info, err := w.root.Lstat(name); err == nil {
		isDir = info.IsDir()
	}
	standing := w.head().standing(ctx, name, isDir)
	if standing == Untracked && w.family != nil && w.standing(ctx, name, isDir) == Ignored {
		standing = Ignored
	}
	return standing, ctx.Err()
}

// standing gathers the rules on the way to a resolved path, as a walk would.
func (w *Workspace) standing(ctx context.Context, name string, isDir bool) Standing {
	k := walker{workspace: w}
	rules, dir, ignored := k.rulesAbove(ctx), ".", false
	for part := range strings.SplitSeq(name, "/") {
		if _, err := w.root.Lstat(path.Join(dir, ".git")); err == nil {
			rules = k.repositoryRules(ctx, dir)
		}
		own := path.Join(dir, ".gitignore")
		if info, err := w.root.Lstat(own); err == nil && info.Mode().IsRegular() {
			rules = rules.with(rules.inRepository(dir), k.readRules(w.root.OpenFile, own))
		}
		dir = path.Join(dir, part)
		ignored = ignored || rules.ignores(dir, isDir || dir != name)
	}
	switch {
	case rules.index != nil && rules.index().tracks(rules.inRepository(name)):
		return Tracked
	case ignored:
		return Ignored
	}
	return Untracked
}
