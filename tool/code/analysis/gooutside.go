package analysis

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// maxOutsideBytes bounds the source that one analysis reads of imported packages.
const maxOutsideBytes = 128 << 20

// goOutside reads the Go packages that are not the workspace's own: those in its vendor directory, the
// standard library, and the modules that are already in the module cache.
type goOutside struct {
	ws *workspace.Workspace
	// versions has the newest version of each module that a go.mod requires.
	versions map[string]string

	asked            bool
	goroot, modcache string
	bytes            int
}

func (o *goOutside) require(m module.Version) {
	if semver.Compare(m.Version, o.versions[m.Path]) > 0 {
		o.versions[m.Path] = m.Version
	}
}

// locate asks the go command for its directories, in a way that no file of the repository can sway.
func (o *goOutside) locate(ctx context.Context) {
	o.asked = true
	var out strings.Builder
	result, err := o.ws.Host().Run(ctx, shell.Command{
		Args: []string{"go", "env", "GOROOT", "GOMODCACHE"}, Stdout: &out, Timeout: 20 * time.Second,
		Env: []string{"GOTOOLCHAIN=local", "GO111MODULE=off", "GOWORK=off", "GOFLAGS=", "CGO_ENABLED=0"},
	})
	if err == nil && result.ExitCode == 0 {
		goroot, modcache, _ := strings.Cut(out.String(), "\n")
		o.goroot, o.modcache = strings.TrimSpace(goroot), strings.TrimSpace(modcache)
	}
}

// read returns the files of a package, or none if it is not found.
func (o *goOutside) read(ctx context.Context, importPath string) []sourceFile {
	if module.CheckImportPath(importPath) != nil || o.bytes > maxOutsideBytes {
		return nil
	}
	if !o.asked {
		o.locate(ctx)
	}
	if first, _, _ := strings.Cut(importPath, "/"); !strings.Contains(first, ".") {
		return o.readDir(o.goroot, "src/"+importPath)
	}
	if files := o.readVendored(ctx, importPath); len(files) > 0 {
		return files
	}
	for prefix := importPath; prefix != "."; prefix = path.Dir(prefix) {
		dir, _ := module.EscapePath(prefix)
		if version, err := module.EscapeVersion(o.versions[prefix]); err == nil && dir != "" {
			if files := o.readDir(o.modcache, dir+"@"+version+importPath[len(prefix):]); len(files) > 0 {
				return files
			}
		}
	}
	return o.readDir(o.goroot, "src/vendor/"+importPath)
}

func isLibraryFile(name string) bool {
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
}

func (o *goOutside) readVendored(ctx context.Context, importPath string) (files []sourceFile) {
	_, err := o.ws.Walk(ctx, workspace.WalkOptions{Path: "vendor/" + importPath, Depth: 1}, func(entry workspace.Entry) error {
		if !isLibraryFile(entry.Path) {
			return nil
		}
		text, err := entry.ReadFile()
		files, o.bytes = append(files, sourceFile{entry.Path, text}), o.bytes+len(text)
		return err
	})
	if err != nil {
		return nil
	}
	return files
}

func (o *goOutside) readDir(base, dir string) (files []sourceFile) {
	root, err := os.OpenRoot(base)
	if err != nil {
		return nil
	}
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), dir)
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); entry.Type().IsRegular() && isLibraryFile(name) {
			text, err := root.ReadFile(name)
			if err != nil {
				return nil
			}
			files, o.bytes = append(files, sourceFile{name, text}), o.bytes+len(text)
		}
	}
	return files
}
