package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"
)

const maxLinks = 8

const secretPatterns = `
.env .env.* *.env .envrc .dev.vars
!.env*.example !.env*.sample !.env*.template !.env*.dist !example.env !sample.env
*.pem *.key *.p12 *.pfx *.jks *.keystore *.ppk id_rsa id_dsa id_ecdsa id_ed25519
.ssh/ .aws/ .gnupg/ .kube/ .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
credentials.json *.tfstate *.tfstate.backup`

func secretMatcher(extra []string) (*gitignore.Matcher, error) {
	matcher := gitignore.New("")
	for _, pattern := range append(strings.Fields(secretPatterns), extra...) {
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

// isSecret ignores case, as the usual file systems of macOS and Windows do.
func (w *Workspace) isSecret(name string, isDir bool) bool {
	return w.secrets.MatchPath(strings.ToLower(strings.TrimRight(name, ". ")), isDir)
}

// Resolve returns the one name by which the workspace knows a path: clean, relative and with links
// followed. The file need not exist. The empty path is the root, ".". It fails with [ErrOutside]
// or [ErrHidden] if the path, or any link on the way, is either.
func (w *Workspace) Resolve(name string) (string, error) {
	resolved := path.Clean(filepath.ToSlash(name))
	for range maxLinks + 1 {
		next, followed, err := w.followFirstLink(resolved)
		if err != nil {
			return "", pathError(name, err)
		}
		if !followed {
			return resolved, nil
		}
		resolved = next
	}
	return "", pathError(name, errors.New("too many levels of symbolic links"))
}

// followFirstLink checks each part of a clean path up to its first link, and replaces that link.
func (w *Workspace) followFirstLink(name string) (next string, followed bool, err error) {
	if name == "." {
		return name, false, nil
	}
	if !filepath.IsLocal(name) {
		return "", false, fmt.Errorf("%w; use a path relative to its root", ErrOutside)
	}
	parts := strings.Split(name, "/")
	at, exists := "", true
	for i, part := range parts {
		at = path.Join(at, part)
		var mode fs.FileMode
		if exists {
			info, err := w.root.Lstat(at)
			if exists = err == nil; exists {
				mode = info.Mode()
			} else if !errors.Is(err, fs.ErrNotExist) {
				return "", false, err
			}
		}
		if isPrivate(part) || w.isSecret(at, mode.IsDir() || i < len(parts)-1) {
			return "", false, ErrHidden
		}
		if mode&fs.ModeSymlink == 0 {
			continue
		}
		target, err := w.root.Readlink(at)
		if err != nil {
			return "", false, err
		}
		if target = filepath.ToSlash(target); path.IsAbs(target) || filepath.VolumeName(target) != "" {
			return "", false, fmt.Errorf("a link to an absolute path counts as %w", ErrOutside)
		}
		return path.Join(path.Dir(at), target, path.Join(parts[i+1:]...)), true, nil
	}
	return name, false, nil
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
