package behaviour

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

//go:embed internal/probe/*.go
var goHarness embed.FS

const (
	// maxImporters bounds the other packages through which an internal one is compared.
	maxImporters = 2
	// maxBuilds bounds the builds that weed out wrong guesses at type arguments.
	maxBuilds = 4
)

// A goPackage is what "go list" says of one, with Dir relative to the copy.
type goPackage struct {
	Dir, Name, ImportPath      string
	GoFiles, CgoFiles, Imports []string
	Module                     struct{ Path, Dir string }

	files []*goFile
}

func (p *goPackage) probePath() string { return p.Module.Path + "/" + probeName }

func (p *goPackage) isInternal() bool { return strings.Contains(p.ImportPath+"/", "/internal/") }

// listGo returns the packages of the modules that hold the files, by directory.
func (t *trees) listGo(ctx context.Context, on side, files []string) (map[string]*goPackage, error) {
	tree, packages, listed := t.sides[on], map[string]*goPackage{}, map[string]bool{}
	for _, file := range files {
		module := path.Dir(file)
		for module != "." && tree.source(path.Join(module, "go.mod")) == nil {
			module = path.Dir(module)
		}
		if listed[module] {
			continue
		}
		listed[module] = true
		args := []string{"go", "list", "-e", "-buildvcs=false", "-json=Dir,Name,ImportPath,GoFiles,CgoFiles,Imports,Module", "./..."}
		output, err := tree.output(ctx, "go list", shell.Command{Args: args, Dir: module, Timeout: t.Timeout})
		if err != nil {
			return nil, err
		}
		for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
			p := &goPackage{}
			if err := decoder.Decode(p); err != nil {
				return nil, faultf("go list printed no JSON: %v", err)
			}
			p.Dir, p.Module.Dir = path.Clean(filepath.ToSlash(tree.relative(p.Dir))), module
			packages[p.Dir] = p
		}
	}
	return packages, nil
}

func (p *goPackage) parse(t *tree) (declarations []declaration, err error) {
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		name = path.Join(p.Dir, name)
		f, err := parseGo(name, t.source(name))
		if err != nil {
			return nil, err
		}
		p.files, declarations = append(p.files, f), append(declarations, f.declarations()...)
	}
	return declarations, nil
}

// goDirs returns the changed packages, and then some that import those which no other module can.
func goDirs(packages map[string]*goPackage, changed []string) (dirs []string, direct int) {
	for _, file := range changed {
		if dir := path.Dir(file); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	direct = len(dirs)
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		imports := func(changed string) bool {
			p := packages[changed]
			return p != nil && p.isInternal() && slices.Contains(packages[dir].Imports, p.ImportPath)
		}
		if len(dirs) < direct+maxImporters && !slices.Contains(dirs, dir) && packages[dir].Name != "main" && slices.ContainsFunc(dirs[:direct], imports) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, direct
}

func prepareGo(ctx context.Context, t *trees, changed []string) (set *changeSet, subjects []*subject, err error) {
	var packages [2]map[string]*goPackage
	for on := range packages {
		if packages[on], err = t.listGo(ctx, side(on), changed); err != nil {
			return nil, nil, err
		}
	}
	dirs, direct := goDirs(packages[original], changed)
	var declarations [2][]declaration
	var files []string
	for on, tree := range t.sides {
		for _, dir := range dirs {
			if p := packages[on][dir]; p != nil {
				found, err := p.parse(tree)
				if err != nil {
					return nil, nil, err
				}
				declarations[on] = append(declarations[on], found...)
				for _, f := range p.files {
					files = append(files, f.name)
				}
			}
		}
	}
	slices.Sort(files)
	set = findChanges(declarations[original], declarations[patched])
	offsets, lines := t.number(slices.Compact(files))
	set.locate(t, offsets)
	if len(set.changes) == 0 {
		dirs = nil
	}
	for _, c := range t.outlineChanges(slices.DeleteFunc(slices.Clone(changed), func(file string) bool { _, built := offsets[file]; return built })).changes {
		c.fault, set.changes = "its file is not part of the build on this machine", append(set.changes, c)
	}
	if lines >= probe.MaxLines {
		return set, nil, faultf("the packages have more than %d lines", probe.MaxLines)
	}
	for _, dir := range dirs {
		before, after := packages[original][dir], packages[patched][dir]
		if before == nil || after == nil {
			continue // It is reached through the package that imports it.
		}
		// A patch may change the contract of an internal package along with its callers.
		s, err := t.buildGo(ctx, set, packages, dirs, dir, before.Name == "main" || before.isInternal() && direct > 1)
		if err := set.blame(err); err != nil {
			return set, nil, err
		} else if s != nil {
			subjects = append(subjects, s)
		}
	}
	return set, subjects, nil
}

// buildGo makes a test binary of each side of one package, and watches the original's tests.
func (t *trees) buildGo(ctx context.Context, set *changeSet, packages [2]map[string]*goPackage, dirs []string, dir string, private bool) (*subject, error) {
	signatures := map[string]string{}
	for target, d := range set.sides[patched] {
		if path.Dir(target.File) == dir {
			signatures[target.Name] = d.Signature
		}
	}
	callable := func(f *goFile, fn *ast.FuncDecl) bool {
		name := fn.Name.Name
		return name != "init" && name != "main" && name != "_" && signatures[goName(fn)] == f.signature(fn) && (fn.Name.IsExported() || set.affected[name])
	}
	p, binary := packages[original][dir], path.Join(workDir, dir, "probe.exe")
	lines := registrations(p.files, private, callable)
	for on, tree := range t.sides {
		for _, other := range dirs {
			q := packages[on][other]
			if q == nil || q.Module.Path != p.Module.Path {
				continue
			}
			for _, f := range q.files {
				watched := func(fn *ast.FuncDecl) bool { return side(on) == original && other == dir && callable(f, fn) }
				if err := tree.write(f.name, f.instrument(p.probePath(), set.offsets[f.name], watched)); err != nil {
					return nil, err
				}
			}
		}
		// The constraint lets the harness use Go 1.21 in a module that asks for less.
		if err := tree.install(goHarness, "internal/probe/*.go", path.Join(p.Module.Dir, probeName), "//go:build go1.21\n\n"); err != nil {
			return nil, err
		}
		if err := t.compileGo(ctx, tree, p, binary, lines); err != nil {
			return nil, err
		}
	}

	before := t.sides[original]
	for _, flags := range [][]string{{"-test.run=^" + serveTest + "$"}, {"-test.short"}, {"-test.run=^-", "-test.bench=.", "-test.benchtime=1x"}} {
		cmd := shell.Command{Args: append([]string{before.at(binary)}, flags...), Dir: dir, Timeout: captureTime / 2}
		cmd.Env = []string{probe.CaptureVariable + "=" + before.at(captureFile)}
		if _, err := before.execute(ctx, cmd); err != nil { // Whether they pass is for others to say.
			return nil, err
		}
	}
	seeds, err := before.captured()
	return &subject{name: p.ImportPath, seeds: withInstances(seeds), processes: 4,
		start: func(ctx context.Context, on side, _ int, request probe.Request) (batch, error) {
			return t.sides[on].serve(ctx, shell.Command{Args: []string{t.sides[on].at(binary), "-test.run=^" + serveTest + "$"}, Dir: dir}, request)
		}}, err
}

// compileGo blanks the registrations that do not compile, in lines too.
func (t *trees) compileGo(ctx context.Context, tree *tree, p *goPackage, binary string, lines []string) error {
	blamed := regexp.MustCompile(regexp.QuoteMeta(registryFile) + `:(\d+):`)
	for builds := 1; ; builds++ {
		if err := tree.write(path.Join(p.Dir, registryFile), registry(p.Name, p.Module.Path, p.probePath(), lines)); err != nil {
			return err
		}
		args := []string{"go", "test", "-c", "-vet=off", "-buildvcs=false", "-ldflags=-s", "-o", tree.at(binary)}
		if builds > 1 {
			args = append(args, "-gcflags=-e") // All errors, not the first ten.
		}
		res, err := tree.execute(ctx, shell.Command{Args: append(args, "."), Dir: p.Dir, Timeout: t.Timeout, MaxOutput: 1 << 20})
		if err != nil || res.ExitCode == 0 {
			return err
		}
		matches := blamed.FindAllStringSubmatch(res.Output, -1)
		if len(matches) == 0 || builds == maxBuilds {
			return faultf("the harness does not build: %s", clip.Ends(res.Output, maxShown))
		}
		for _, match := range matches {
			if n, _ := strconv.Atoi(match[1]); n > registryHeader && n <= registryHeader+len(lines) {
				lines[n-registryHeader-1] = ""
			}
		}
	}
}

// withInstances drops repeated calls, and offers the tests' calls of a generic function to each of its instances.
func withInstances(seeds []probe.Value) (all []probe.Value) {
	instances, seen := map[string]int{}, map[string]bool{}
	for _, call := range seeds {
		instances[call.Text] = max(instances[call.Text], call.N)
	}
	for _, call := range seeds {
		first, last := 0, instances[call.Text]
		if call.Type == probe.Blank {
			first, last = call.N, call.N
		}
		for call.N = first; call.N <= last; call.N++ {
			if id := fmt.Sprint(digest(probe.Input{call})); !seen[id] {
				seen[id], all = true, append(all, call)
			}
		}
	}
	return all
}
