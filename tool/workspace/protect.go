package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// A Restriction says which files transactions may not change. It does not stop a command from changing
// a file. After you run one, call [Workspace.Writable] on each path of [Workspace.Diff].
type Restriction struct {
	// Protect has patterns in .gitignore syntax, such as "*_test.go" or "/.github/". They match in any
	// case, and both the path as given and the file that it leads to.
	Protect []string
	// Only, unless nil, has the only files and directories that may change. They are paths, not patterns.
	Only []string
}

type restriction struct {
	protected *gitignore.Matcher
	only      []string
}

// Restrict returns a view of w that also obeys r, as do its scratch copies. The view is the same
// workspace in all else, and closing either closes both.
func (w *Workspace) Restrict(r Restriction) (*Workspace, error) {
	compiled := restriction{protected: gitignore.New("")}
	for _, pattern := range r.Protect {
		compiled.protected.AddPatterns([]byte(strings.ToLower(strings.TrimPrefix(strings.TrimSpace(pattern), "./"))), "")
	}
	if bad := compiled.protected.Errors(); len(bad) > 0 {
		return nil, fmt.Errorf("workspace: Protect: %w", bad[0])
	}
	if r.Only != nil {
		compiled.only = []string{}
	}
	for _, name := range r.Only {
		resolved, err := w.Resolve(name)
		if err != nil {
			return nil, err
		}
		compiled.only = append(compiled.only, resolved)
	}
	view := *w
	view.restrictions = append(slices.Clip(w.restrictions), compiled)
	return &view, nil
}

// Writable returns nil if a transaction may change the file, which need not exist. Otherwise the error
// matches [ErrProtected] or [ErrOutside]. Hidden files, .git and .tenon are always protected.
func (w *Workspace) Writable(name string) error {
	resolved, err := w.resolveForWriting(name, true)
	if err != nil {
		return err
	}
	return w.permits(resolved)
}

// resolveForWriting returns the path that a write reaches. Unless follow is set, a link is itself the file.
func (w *Workspace) resolveForWriting(name string, follow bool) (string, error) {
	clean := path.Clean(filepath.ToSlash(name))
	if err := w.checkName(clean); err != nil {
		return "", err
	}
	resolved, err := w.Resolve(clean)
	if !follow {
		resolved, err = w.Resolve(path.Dir(clean))
		resolved = path.Join(resolved, path.Base(clean))
	}
	if err != nil {
		return "", asProtected(err)
	}
	if resolved != clean {
		if err := w.matchProtected(clean); err != nil {
			return "", err
		}
	}
	return resolved, w.checkName(resolved)
}

// checkName refuses, by its text alone, a path that nothing may write.
func (w *Workspace) checkName(name string) error {
	if name == "." || name != path.Clean(filepath.ToSlash(name)) || !filepath.IsLocal(name) || len(name) > maxPathLength {
		return fmt.Errorf("%.200s: %w; use the path of a file, relative to its root", name, ErrOutside)
	}
	for at := name; at != "."; at = path.Dir(at) {
		base := path.Base(at)
		if isPrivate(base) || strings.EqualFold(base, "git~1") || w.isSecret(at, at != name) { // git~1 is .git on Windows.
			return asProtected(pathError(name, ErrHidden))
		}
	}
	return nil
}

func (w *Workspace) permits(resolved string) error {
	for _, r := range w.restrictions {
		holds := func(dir string) bool { return dir == "." || dir == resolved || strings.HasPrefix(resolved, dir+"/") }
		if r.only != nil && !slices.ContainsFunc(r.only, holds) {
			return fmt.Errorf("%s: %w; only these may change: %s", resolved, ErrProtected, strings.Join(r.only, ", "))
		}
	}
	return w.matchProtected(resolved)
}

func (w *Workspace) matchProtected(name string) error {
	for _, r := range w.restrictions {
		for at := name; at != "."; at = path.Dir(at) {
			if r.protected.MatchPath(strings.ToLower(strings.TrimRight(at, ". ")), at != name) {
				return pathError(name, ErrProtected)
			}
		}
	}
	return nil
}
