package verify

import (
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tenon-go/tenon/tool/workspace"
)

// goModules returns the directories of the modules that are built and tested: those of go.work, or else
// the outermost ones.
func goModules(ctx context.Context, ws *workspace.Workspace) (dirs []string, err error) {
	if text, err := ws.ReadText("go.work"); err == nil {
		work, err := modfile.ParseWork("go.work", []byte(text.Content), nil)
		if err != nil {
			return nil, reject(BuildFailed, "", "%v", err)
		}
		for _, use := range work.Use {
			if filepath.IsLocal(use.Path) {
				dirs = append(dirs, path.Clean(filepath.ToSlash(use.Path)))
			}
		}
		return dirs, nil
	}
	if isModule(ws, ".") {
		return []string{"."}, nil
	}
	_, err = ws.Walk(ctx, workspace.WalkOptions{}, func(e workspace.Entry) error {
		switch name := path.Base(e.Path); {
		case !e.IsDir():
			return nil
		case isForeign(name) || strings.ContainsAny(name[:1], "._"):
			return fs.SkipDir
		case isModule(ws, e.Path):
			dirs = append(dirs, e.Path)
			return fs.SkipDir
		}
		return nil
	})
	return dirs, err
}

func isModule(ws *workspace.Workspace, dir string) bool {
	_, err := ws.Stat(path.Join(dir, "go.mod"))
	return err == nil
}

func isForeign(dir string) bool { return dir == "testdata" || dir == "vendor" || dir == "node_modules" }

// checkModules rejects a change to a Go module whose tests do not run, since it would pass whatever it did.
func (s *site) checkModules(ctx context.Context, language Language) (err error) {
	if s.Test != "" {
		return nil
	}
	var tested []string
	if language == Go {
		if tested, err = goModules(ctx, s.ws); err != nil {
			return err
		}
	}
	for _, name := range s.changed {
		dir := path.Dir(name)
		for dir != "." && !isModule(s.ws, dir) {
			dir = path.Dir(dir)
		}
		if path.Ext(name) == ".go" && isModule(s.ws, dir) && !slices.Contains(tested, dir) {
			return reject(TestsFailed, "", "%s is in another module, whose tests did not run; judge it with %s as the repository, or give a test command", name, dir)
		}
	}
	return nil
}
