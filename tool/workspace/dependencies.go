package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/filecopy"
	"github.com/tenon-go/tenon/tool/shell"
)

const (
	// dependencyFolders are where package managers install, beside node_modules and Python's environments.
	dependencyFolders = "vendor bower_components __pypackages__ .pixi .yarn Pods *.egg-info"
	// generatedFiles are often ignored, though a project does not build or import without them.
	generatedFiles = `Cargo.lock package-lock.json yarn.lock pnpm-lock.yaml uv.lock poetry.lock composer.lock Gemfile.lock go.work go.work.sum
		.pnp.cjs .pnp.loader.mjs .python-version .nvmrc .tool-versions gradle-wrapper.jar maven-wrapper.jar
		_version.py __version__.py version.py *.cpython-*.so *.abi3.so *.pyd`
)

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	})
}

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

// isEnvironment reports whether a directory can be nothing but installed packages, ignored or not.
func isEnvironment(dir string) bool {
	return filepath.Base(dir) == "node_modules" || holds(dir, "pyvenv.cfg", "conda-meta")
}

func isDependencyFolder(dir string) bool {
	name, parent := filepath.Base(dir), filepath.Dir(dir)
	if info, err := os.Lstat(dir); err == nil && info.Mode().Type() == fs.ModeSymlink {
		target, err := filepath.EvalSymlinks(dir) // A link could lead anywhere.
		return err == nil && isEnvironment(target)
	} else if err != nil || !info.IsDir() {
		return false
	}
	return isEnvironment(dir) || matchesAny(dependencyFolders, name) || name == "deps" && holds(parent, "mix.exs") ||
		(name == "lib" || name == "dependencies") && holds(parent, "foundry.toml") ||
		filepath.Base(parent) == "lib" && holds(filepath.Dir(parent), "foundry.toml")
}

// tracked reports whether git tracks a path, or anything below it, in the repository of the head w.
func (w *Workspace) tracked(ctx context.Context, path string) bool {
	top, ok := repositoryTop(filepath.Dir(path))
	name, err := filepath.Rel(top, path)
	return ok && err == nil && w.indexOf(ctx, top).tracks(filepath.ToSlash(name))
}

// isInstalled reports whether a path in the head w is a folder of dependencies, and no part of the repository.
func (w *Workspace) isInstalled(ctx context.Context, path string) bool {
	return isDependencyFolder(path) && !w.tracked(ctx, path)
}

// sharesDependencies reports whether commands can reach the original's folders from a copy. An executor
// of the user's own may see nothing but the copy.
func (w *Workspace) sharesDependencies() bool {
	_, unsandboxed := w.executor.(shell.Unsandboxed)
	return (w.sandbox != nil || unsandboxed) && runtime.GOOS != "windows"
}

// findDependencies looks at what each directory of a new copy lacks. It notes the folders that commands
// will share with the original, and copies the few files that they need besides.
func (w *Workspace) findDependencies(ctx context.Context, dir string) error {
	copied := &w.live.copied
	entries, _ := os.ReadDir(filepath.Join(copied.original, dir)) // The copy may have a directory of its own.
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		from, to := filepath.Join(copied.original, name), filepath.Join(copied.top, name)
		own, missing := os.Lstat(to)
		var err error
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isPrivate(entry.Name()) || missing == nil && !own.IsDir():
		case entry.Type().IsRegular():
			// A tracked secret file is missing if it is new, or in a submodule.
			secret := w.isSecret(filepath.ToSlash(name), false) && w.family.tracked(ctx, from)
			needed := secret || matchesAny(generatedFiles, entry.Name()) && !w.family.tracked(ctx, from)
			if missing != nil && needed && !slices.Contains(w.hiddenFromCommands(copied.original), filepath.ToSlash(name)) {
				err = copyWhole(ctx, from, to)
			}
		case !w.family.isInstalled(ctx, from):
			if missing == nil && entry.IsDir() {
				err = w.findDependencies(ctx, name)
			}
		case missing == nil: // The copy has some of it, which a shared folder would cover.
			err = copyWhole(ctx, from, to)
		case w.sharesDependencies():
			copied.dependencies = append(copied.dependencies, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyWhole copies the files and links at from that to lacks. It streams them, since dependencies hold large binaries.
func copyWhole(ctx context.Context, from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		target := to + source[len(from):]
		own, missing := os.Lstat(target)
		switch {
		case entry.IsDir() && (isPrivate(entry.Name()) || missing == nil && !own.IsDir()):
			return fs.SkipDir
		case missing == nil || isPrivate(entry.Name()):
			return nil
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		}
		return copyEntry(source, target, entry)
	})
}

// copyEntry copies a file or a link, and passes over a pipe or a socket.
func copyEntry(source, target string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		link, err := os.Readlink(source)
		return errors.Join(err, os.Symlink(link, target))
	case !info.Mode().IsRegular():
		return nil
	}
	return filecopy.Stream(source, target, info.Mode().Perm())
}
