package analysis

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/workspace"
)

// maxImportDepth bounds a chain of imports.
const maxImportDepth = 200

// A sourceFile is a file of the workspace, with its text.
type sourceFile struct {
	path string
	text []byte
}

// readSources returns the files that have an outline and that wanted accepts.
func readSources(ctx context.Context, ws *workspace.Workspace, wanted func(name string) bool) ([]sourceFile, workspace.Skipped, error) {
	entries, skipped, err := source.Find(ctx, ws, "")
	if err != nil {
		return nil, skipped, err
	}
	entries = slices.DeleteFunc(entries, func(e workspace.Entry) bool { return !wanted(e.Path) })
	files := make([]sourceFile, len(entries))
	unread, err := source.Read(ctx, entries, func(i int, text []byte) { files[i] = sourceFile{entries[i].Path, text} })
	skipped.Add(unread)
	return slices.DeleteFunc(files, func(f sourceFile) bool { return f.path == "" }), skipped, err
}

// A goPackage is the Go files of one directory of the workspace.
type goPackage struct {
	dir, importPath string
	sources         []sourceFile
	// bodies is set, before the package is checked, if what its functions do is wanted.
	bodies bool

	files []*ast.File
	types *types.Package
	info  *types.Info
	// problem is the first error in it.
	problem error
}

func (p *goPackage) basis() Basis {
	if p.problem != nil {
		return Parsed
	}
	return Typed
}

// A goProgram type-checks the packages of a workspace on demand.
type goProgram struct {
	ctx      context.Context
	fset     *token.FileSet
	goos     string
	packages []*goPackage
	byPath   map[string]*goPackage
	outside  goOutside
	// checked has each package that was imported; one that is nil is being checked, or was not found.
	checked map[string]*types.Package
	depth   int
}

// newGoProgram groups the Go files by package. It takes those for linux/amd64, or for the system that
// the file named focus is written for.
func newGoProgram(ctx context.Context, ws *workspace.Workspace, files []sourceFile, focus string) *goProgram {
	g := &goProgram{ctx: ctx, fset: token.NewFileSet(), goos: "linux", byPath: map[string]*goPackage{}, checked: map[string]*types.Package{}}
	g.outside = goOutside{ws: ws, versions: map[string]string{}}
	if i := slices.IndexFunc(files, func(f sourceFile) bool { return f.path == focus }); i >= 0 {
		for _, g.goos = range []string{"linux", "darwin", "windows", "linux"} {
			if g.builds(files[i]) {
				break
			}
		}
	}
	byDir, importPaths := map[string]*goPackage{}, map[string]string{}
	for _, file := range files {
		if path.Ext(file.path) != ".go" || file.path != focus && !g.builds(file) {
			continue
		}
		dir := path.Dir(file.path)
		if byDir[dir] == nil {
			byDir[dir] = &goPackage{dir: dir, importPath: g.importPath(dir, importPaths)}
		}
		key := dir
		if strings.HasSuffix(file.path, "_test.go") && strings.HasSuffix(packageName(file), "_test") {
			if key = dir + "/\x00test"; byDir[key] == nil {
				byDir[key] = &goPackage{dir: dir, importPath: byDir[dir].importPath + "_test"}
			}
		}
		byDir[key].sources = append(byDir[key].sources, file)
	}
	for _, key := range slices.Sorted(maps.Keys(byDir)) {
		if p := byDir[key]; len(p.sources) > 0 {
			g.packages = append(g.packages, p)
			g.byPath[p.importPath] = cmp.Or(g.byPath[p.importPath], p)
		}
	}
	return g
}

func packageName(file sourceFile) string {
	tree, _ := parser.ParseFile(token.NewFileSet(), "", file.text, parser.PackageClauseOnly)
	return tree.Name.Name
}

// builds reports whether a file's name and constraints admit it.
func (g *goProgram) builds(file sourceFile) bool {
	context := build.Context{GOOS: g.goos, GOARCH: "amd64", Compiler: "gc", ReleaseTags: build.Default.ReleaseTags, ToolTags: build.Default.ToolTags}
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.text)), nil }
	ok, err := context.MatchFile("", path.Base(file.path))
	return ok || err != nil // The parser will report the error.
}

// importPath finds a directory's import path from the nearest go.mod, whose requirements it notes.
func (g *goProgram) importPath(dir string, known map[string]string) string {
	if known[dir] != "" {
		return known[dir]
	}
	known[dir] = "."
	text, _ := g.outside.ws.ReadText(path.Join(dir, "go.mod"))
	if mod, err := modfile.ParseLax("go.mod", []byte(text.Content), nil); err == nil && mod.Module != nil {
		if mod.Module.Mod.Path != "std" { // whose packages have no prefix
			known[dir] = mod.Module.Mod.Path
		}
		for _, r := range mod.Require {
			g.outside.require(r.Mod)
		}
	} else if dir != "." {
		known[dir] = path.Join(g.importPath(path.Dir(dir), known), path.Base(dir))
	}
	return known[dir]
}

// Import makes g a types.Importer.
func (g *goProgram) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if _, tried := g.checked[importPath]; !tried && g.depth < maxImportDepth && g.ctx.Err() == nil {
		if p := g.byPath[importPath]; p != nil {
			g.check(p)
		} else {
			sources := slices.DeleteFunc(g.outside.read(g.ctx, importPath), func(f sourceFile) bool { return !g.builds(f) })
			if g.checked[importPath] = nil; len(sources) > 0 {
				g.check(&goPackage{importPath: importPath, sources: sources})
			}
		}
	}
	if imported := g.checked[importPath]; imported != nil {
		return imported, nil
	}
	return nil, errors.New("no source for it was found")
}

// check parses and type-checks a package, once. Errors leave holes, and stop nothing.
func (g *goProgram) check(p *goPackage) {
	if p.files != nil {
		return
	}
	g.checked[p.importPath] = nil
	for _, file := range p.sources {
		tree, err := parser.ParseFile(g.fset, file.path, file.text, parser.SkipObjectResolution)
		p.files, p.problem = append(p.files, tree), cmp.Or(p.problem, err)
		for _, decl := range tree.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body != nil && !p.bodies {
				fn.Body.List = nil // Most of the memory is here.
			}
		}
	}
	if p.bodies {
		p.info = &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	}
	config := types.Config{
		Importer: g, IgnoreFuncBodies: !p.bodies, FakeImportC: true, Sizes: types.SizesFor("gc", "amd64"),
		Error: func(err error) { p.problem = cmp.Or(p.problem, err) },
	}
	g.depth++
	p.types, _ = config.Check(p.importPath, g.fset, p.files, p.info)
	g.depth--
	g.checked[p.importPath] = p.types
}

// place returns the file and line of a position, whatever //line comments say.
func (g *goProgram) place(pos token.Pos) (string, int) {
	position := g.fset.PositionFor(pos, false)
	return position.Filename, position.Line
}
