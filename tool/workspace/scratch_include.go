package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

// include copies what is at a path of parent, if anything is and the copy lacks it.
func (w *Workspace) include(ctx context.Context, parent *Workspace, name string) error {
	if installed, err := w.includeInstalled(ctx, path.Clean(filepath.ToSlash(name))); installed {
		return err
	}
	start, err := parent.Resolve(name)
	if err != nil {
		return err
	}
	var hidden []string
	defer func() {
		if len(hidden) > 0 {
			runs.Warnf(ctx, "may hold secrets, and so left out of the scratch copy: %s", phrase.List(hidden))
		}
	}()
	return fs.WalkDir(parent.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case entry.IsDir() && isPrivate(path.Base(name)):
			return fs.SkipDir
		case entry.IsDir():
			if installed, err := w.includeInstalled(ctx, name); installed {
				return cmp.Or(err, fs.SkipDir)
			}
			return nil
		case entry.Type()&^fs.ModeSymlink != 0 || isPrivate(path.Base(name)): // A pipe or socket.
			return nil
		}
		if _, err := w.root.Lstat(name); err == nil {
			return nil
		}
		if w.checkName(name) != nil {
			hidden = append(hidden, name)
			return nil
		}
		if err := w.makeParents(name); err != nil {
			return pathError(name, err)
		}
		if err := copyEntry(filepath.Join(parent.dir, name), filepath.Join(w.dir, name), entry); err != nil {
			return pathError(name, err)
		}
		if name != start {
			return nil
		}
		return w.sawWritten([]revision{{path: name}}) // A file that is named itself can be edited and compared.
	})
}

// includeInstalled leaves a dependency folder to findDependencies, which shares it or, if the copy has
// the directory, fills that.
func (w *Workspace) includeInstalled(ctx context.Context, name string) (installed bool, err error) {
	switch {
	case !filepath.IsLocal(name) || !w.family.isInstalled(ctx, filepath.Join(w.family.dir, name)):
		return false, nil
	case w.sharesDependencies():
		return true, w.makeParents(name)
	}
	return true, w.makeParents(path.Join(name, "entry"))
}
