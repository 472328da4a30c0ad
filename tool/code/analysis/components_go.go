package analysis

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/tenon-go/tenon/tool/outline"
)

// describePackages returns every package with its imports, and those that are wanted with their types.
func (g *goProgram) describePackages(wanted func(dir string) bool) []Package {
	var packages []Package
	var interfaces map[string][]*types.TypeName
	for _, p := range g.packages {
		described := Package{Dir: p.dir, Language: "Go", Name: p.importPath}
		for _, file := range p.sources {
			tree, _ := parser.ParseFile(token.NewFileSet(), "", file.text, parser.ImportsOnly)
			for _, spec := range tree.Imports {
				if name, _ := strconv.Unquote(spec.Path.Value); g.byPath[name] != nil {
					described.Imports = append(described.Imports, g.byPath[name].dir)
				} else {
					described.External = append(described.External, name)
				}
			}
		}
		if wanted(p.dir) && g.ctx.Err() == nil {
			if interfaces == nil {
				interfaces = g.interfacesByMethod(g.methodNames(wanted))
			}
			g.describeTypes(&described, p, interfaces)
		}
		packages = append(packages, described)
	}
	return packages
}

// methodNames returns the names of all methods of the wanted packages' types.
func (g *goProgram) methodNames(wanted func(dir string) bool) map[string]bool {
	names := map[string]bool{}
	for _, p := range g.packages {
		if !wanted(p.dir) || g.ctx.Err() != nil {
			continue
		}
		g.check(p)
		for _, name := range p.types.Scope().Names() {
			if named := plainNamed(p.types.Scope().Lookup(name)); named != nil {
				for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
					names[method.Obj().Name()] = true
				}
			}
		}
	}
	return names
}

// mayAskFor reports whether a file may declare an interface with no methods but these. It spares
// checking a package, and all that it imports.
func mayAskFor(file sourceFile, methods map[string]bool) (may bool) {
	tree, _ := parser.ParseFile(token.NewFileSet(), "", file.text, parser.SkipObjectResolution)
	ast.Inspect(tree, func(node ast.Node) bool {
		if spec, ok := node.(*ast.TypeSpec); ok {
			switch t := spec.Type.(type) {
			case *ast.InterfaceType:
				may = may || !slices.ContainsFunc(t.Methods.List, func(f *ast.Field) bool { return len(f.Names) > 0 && !methods[f.Names[0].Name] })
			case *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr: // type Closer io.Closer
				may = may || !spec.Assign.IsValid()
			}
		}
		_, isFunction := node.(*ast.FuncDecl)
		return !may && !isFunction
	})
	return may
}

// interfacesByMethod returns error and the workspace's interfaces that those methods may satisfy, each
// under its first method.
func (g *goProgram) interfacesByMethod(methods map[string]bool) map[string][]*types.TypeName {
	found := map[string][]*types.TypeName{"Error": {types.Universe.Lookup("error").(*types.TypeName)}}
	for _, p := range g.packages {
		if g.ctx.Err() != nil {
			break
		}
		if p.files == nil && !slices.ContainsFunc(p.sources, func(f sourceFile) bool { return mayAskFor(f, methods) }) {
			continue
		}
		g.check(p)
		for _, name := range p.types.Scope().Names() {
			if named := plainNamed(p.types.Scope().Lookup(name)); named != nil {
				if it, ok := named.Underlying().(*types.Interface); ok && it.NumMethods() > 0 && it.IsMethodSet() {
					found[it.Method(0).Name()] = append(found[it.Method(0).Name()], named.Obj())
				}
			}
		}
	}
	return found
}

// plainNamed returns the type that obj defines, unless it is an alias or generic.
func plainNamed(obj types.Object) *types.Named {
	if name, ok := obj.(*types.TypeName); ok {
		if named, ok := name.Type().(*types.Named); ok && !name.IsAlias() && named.TypeParams().Len() == 0 {
			return named
		}
	}
	return nil
}

func (g *goProgram) describeTypes(described *Package, p *goPackage, interfaces map[string][]*types.TypeName) {
	g.check(p)
	if described.Basis = p.basis(); p.problem != nil {
		described.Problem = p.problem.Error()
	}
	for _, file := range p.sources {
		described.addFile(file.path, outline.Of(file.path, file.text).Definitions)
	}
	described.API = slices.DeleteFunc(described.API, func(s Symbol) bool { return s.Parent != "" && !ast.IsExported(s.Parent) })
	embedded := embeddedTypes(p.files)
	for i := range described.Types {
		t := &described.Types[i]
		t.Extends = embedded[t.Name]
		named := plainNamed(p.types.Scope().Lookup(t.Name))
		if named == nil || types.IsInterface(named) {
			continue
		}
		pointer := types.NewPointer(named)
		for method := range types.NewMethodSet(pointer).Methods() {
			for _, candidate := range interfaces[method.Obj().Name()] {
				if implements(pointer, candidate.Type().Underlying().(*types.Interface)) {
					t.Implements = append(t.Implements, types.TypeString(candidate.Type(), nameOutside(p.types)))
				}
			}
		}
		t.Implements = sortedSet(t.Implements)
	}
}

// implements is types.Implements without its benefit of the doubt for a type with errors.
func implements(t types.Type, it *types.Interface) bool {
	for method := range it.Methods() {
		if found, _, _ := types.LookupFieldOrMethod(t, true, method.Pkg(), method.Name()); found == nil {
			return false
		}
	}
	return types.Implements(t, it)
}

// nameOutside qualifies what is not of home by its package's name.
func nameOutside(home *types.Package) types.Qualifier {
	return func(other *types.Package) string {
		if other == home {
			return ""
		}
		return other.Name()
	}
}

// embeddedTypes returns what each struct and interface embeds, as it is written.
func embeddedTypes(files []*ast.File) map[string][]string {
	embedded := map[string][]string{}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				return true
			}
			var fields []*ast.Field
			switch t := spec.Type.(type) {
			case *ast.StructType:
				fields = t.Fields.List
			case *ast.InterfaceType:
				fields = t.Methods.List
			}
			for _, field := range fields {
				if len(field.Names) == 0 {
					embedded[spec.Name.Name] = append(embedded[spec.Name.Name], types.ExprString(field.Type))
				}
			}
			return false
		})
	}
	return embedded
}
