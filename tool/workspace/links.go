package workspace

import (
	_ "embed" // For the Python hook.
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/internal/cachedir"
	"github.com/tenon-go/tenon/tool/internal/tempdir"
	"github.com/tenon-go/tenon/tool/shell"
)

//go:embed sitecustomize.py
var pythonHook string

// nodeCaches are what build tools write inside node_modules. A copy makes its own.
const nodeCaches = ".cache .vite .vite-temp .vitest .tmp"

func (w *Workspace) pythonHookDir() string {
	return filepath.Join(tempdir.Beside(w.temporary), "python")
}

// linkDependencies has cmd's Python import the project from the copy, however it is installed. Unless the copy
// is mounted at the original's path with its dependencies, it also gives it links to those.
func (w *Workspace) linkDependencies(cmd *shell.Command, mounted bool) error {
	copied := &w.live.copied
	copied.linking.Do(func() {
		copied.linkErr = writeFiles(w.pythonHookDir(), map[string]string{"sitecustomize.py": pythonHook})
		if mounted {
			return
		}
		for _, name := range copied.dependencies {
			copied.linkErr = errors.Join(copied.linkErr, copied.link(name, filepath.Base(name) == "node_modules"))
		}
	})
	if copied.linkErr != nil {
		return fmt.Errorf("workspace: link the dependencies: %w", copied.linkErr)
	}
	env := slices.Concat(w.executorEnv(), cmd.Env)
	if w.sandbox != nil {
		env = slices.Concat(w.executorEnv(), w.sandbox.Pass, cmd.Env)
	}
	seenAt := copied.top
	if mounted {
		seenAt = copied.original
	}
	search := append([]string{w.pythonHookDir()}, filepath.SplitList(cachedir.Environ(env)["PYTHONPATH"])...)
	cmd.Env = append(slices.Clip(cmd.Env), "PYTHONPATH="+strings.Join(search, string(filepath.ListSeparator)),
		"TENON_ORIGINAL="+copied.original, "TENON_COPY="+seenAt)
	if !mounted && slices.ContainsFunc(copied.dependencies, func(name string) bool { return holds(filepath.Join(copied.original, name), "pyvenv.cfg") }) {
		cmd.Env = append(cmd.Env, "UV_NO_SYNC=1") // uv would install the copy into the user's environment.
	}
	return nil
}

// link makes name lead to the original's. With entries set it is a directory of such links, so that tools can
// write beside them, and a package of the repository itself leads to the copy.
func (c *copyState) link(name string, entries bool) error {
	from, to := filepath.Join(c.original, name), filepath.Join(c.top, name)
	if !entries {
		target, err := filepath.EvalSymlinks(from)
		if err != nil {
			return nil // It is broken in the original too.
		}
		if inside, err := filepath.Rel(c.original, target); err == nil && filepath.IsLocal(inside) && !c.shares(inside) {
			target = filepath.Join(c.top, inside)
		}
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
	}
	children, err := os.ReadDir(from)
	for _, child := range children {
		if base := child.Name(); !matchesAny(nodeCaches, base) {
			err = errors.Join(err, c.link(filepath.Join(name, base), child.IsDir() && (base == ".bin" || base[0] == '@')))
		}
	}
	return err
}

// shares reports whether a path from the copy's top is in one of the shared folders.
func (c *copyState) shares(name string) bool {
	return slices.ContainsFunc(c.dependencies, func(dir string) bool {
		return name == dir || strings.HasPrefix(name, dir+string(filepath.Separator))
	})
}
