package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/tenon-go/tenon/internal/secret"
)

const (
	maxLinks      = 8
	maxPathLength = 4096
)

// secretMatcher compiles Options.Hide. It is nil if that is empty.
func secretMatcher(hide []string) (matcher *gitignore.Matcher, err error) {
	if len(hide) == 0 {
		return matcher, nil
	}
	matcher = gitignore.New("")
	for _, pattern := range hide {
		matcher.AddPatterns([]byte(strings.ToLower(pattern)), "")
	}
	if bad := matcher.Errors(); len(bad) > 0 {
		return nil, fmt.Errorf("workspace: Hide: %w", bad[0])
	}
	return matcher, nil
}

// isPrivate reports whether a name is that of git's or Tenon's own directory.
func isPrivate(name string) bool {
	name = strings.TrimRight(name, ". ") // Windows reads ".git." as ".git".
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, ".tenon")
}

// isSecret reports whether a path, or a directory above it, is hidden as a secret.
func (w *Workspace) isSecret(name string, isDir bool) bool {
	return anyPart(name, isDir, w.isSecretItself)
}

// isSecretItself ignores case, as the usual file systems of macOS and Windows do.
func (w *Workspace) isSecretItself(name string, isDir bool) bool {
	name = strings.ToLower(strings.TrimRight(name, ". "))
	if w.secrets != nil {
		asked := name
		if isDir {
			asked += "/"
		}
		if match := w.secrets.MatchDetail(asked); match.Matched {
			return match.Ignored
		}
	}
	return secret.IsFile(name, isDir)
}

// anyPart reports whether a path, or a directory above it, passes a test.
func anyPart(name string, isDir bool, test func(name string, isDir bool) bool) bool {
	for i := range len(name) {
		if name[i] == '/' && test(name[:i], true) {
			return true
		}
	}
	return test(name, isDir)
}

// Resolve returns the one name by which the workspace knows a path: clean, relative and with links
// followed. The file need not exist. The empty path is the root, ".". It fails with [ErrOutside]
// or [ErrHidden] if the path, or any link on the way, is either.
func (w *Workspace) Resolve(name string) (string, error) {
	if len(name) > maxPathLength {
		return "", fmt.Errorf("a path of %d bytes is too long: the limit is %d", len(name), maxPathLength)
	}
	clean := path.Clean(filepath.ToSlash(name))
	if !filepath.IsLocal(clean) {
		return "", pathError(name, fmt.Errorf("%w; use a path relative to its root", ErrOutside))
	}
	at, parts := ".", strings.Split(clean, "/")
	for links := 0; len(parts) > 0; {
		next := path.Join(at, parts[0])
		parts = parts[1:]
		target, err := w.inspect(next, len(parts) > 0)
		switch {
		case err != nil:
			return "", pathError(name, err)
		case target == "":
			at = next
		case links == maxLinks:
			return "", pathError(name, errors.New("too many levels of symbolic links"))
		default:
			links++
			parts = append(strings.Split(target, "/"), parts...)
		}
	}
	return at, nil
}

// inspect checks the last part of a path whose others are resolved. If that is a link, it returns
// the target.
func (w *Workspace) inspect(name string, isParent bool) (target string, err error) {
	if name == "." {
		return "", nil
	}
	if !filepath.IsLocal(name) {
		return "", ErrOutside
	}
	var mode fs.FileMode
	if info, err := w.root.Lstat(name); err == nil {
		mode = info.Mode()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if isPrivate(path.Base(name)) || w.isSecret(name, mode.IsDir() || isParent) {
		return "", ErrHidden
	}
	if mode&fs.ModeSymlink == 0 {
		return "", nil
	}
	if target, err = w.root.Readlink(name); err != nil {
		return "", err
	}
	if target = filepath.ToSlash(target); path.IsAbs(target) || filepath.VolumeName(target) != "" {
		return "", fmt.Errorf("a link to an absolute path counts as %w", ErrOutside)
	}
	return target, nil
}

// Stat describes the file or directory that a path leads to.
func (w *Workspace) Stat(name string) (Entry, error) {
	resolved, err := w.Resolve(name)
	if err != nil {
		return Entry{}, err
	}
	info, err := w.root.Stat(resolved)
	switch {
	case err != nil:
		return Entry{}, pathError(name, err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return Entry{}, pathError(name, ErrNotRegular)
	}
	return w.entry(resolved, info), nil
}

// pathError names a path as the caller gave it, and never the directory on this machine.
func pathError(name string, err error) error {
	return fmt.Errorf("%s: %w", name, withoutPath(err))
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func inDir(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}
