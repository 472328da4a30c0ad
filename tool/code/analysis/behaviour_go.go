package analysis

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
)

// goRoutines are the functions whose bodies were checked.
type goRoutines struct {
	*goProgram
	byObject map[*types.Func]*routine
	// methods are those that were asked about, by name.
	methods map[string][]*types.Func
}

// routines reads the functions of each package that holds the file or mentions one of the wanted
// names. It also returns the first error in those packages.
func (g *goProgram) routines(file string, wanted map[string]bool) (routines []*routine, problem error) {
	names := map[string]bool{}
	for name := range wanted {
		if name = name[strings.LastIndexByte(name, '.')+1:]; ast.IsExported(name) {
			names[name] = true
		}
	}
	var packages []*goPackage
	for _, p := range g.packages {
		p.bodies = p.dir == path.Dir(file) || slices.ContainsFunc(p.sources, func(f sourceFile) bool { return mayUse(f, names) })
		if p.bodies {
			packages = append(packages, p)
		}
	}
	all := goRoutines{g, map[*types.Func]*routine{}, map[string][]*types.Func{}}
	var bodies []goBody
	for _, p := range packages {
		if g.ctx.Err() != nil {
			return nil, nil
		}
		if g.check(p); p.dir == path.Dir(file) {
			problem = cmp.Or(p.problem, problem)
		}
		problem = cmp.Or(problem, p.problem)
		for i := range p.files {
			bodies = append(bodies, all.declare(p, i, func(r *routine) bool { return r.path == file && wanted[r.Qualified()] })...)
		}
	}
	for _, body := range bodies {
		ast.PreorderStack(body.node, nil, body.visit)
		routines = append(routines, body.routine)
	}
	return routines, problem
}

// mayUse reports whether a file's code has one of the names where it may be another package's.
func mayUse(file sourceFile, names map[string]bool) (may bool) {
	if len(names) == 0 {
		return false
	}
	code := outline.Blank(file.path, file.text)
	dotImport := bytes.Contains(code, []byte(`. "`))
	source.Words(code, func(word []byte, at int) {
		may = may || names[string(word)] && (dotImport || bytes.HasSuffix(bytes.TrimRight(code[:at], " \t\n"), []byte(".")))
	})
	return may
}

// declare makes a routine of each declaration of a package's file.
func (g goRoutines) declare(p *goPackage, file int, wanted func(*routine) bool) []goBody {
	type key struct {
		line int
		name string
	}
	defs := map[key]outline.Definition{}
	for _, def := range outline.Of(p.sources[file].path, p.sources[file].text).Definitions {
		defs[key{def.Line, def.Name}] = def
	}
	var bodies []goBody
	for _, decl := range p.files[file].Decls {
		r := &routine{path: p.sources[file].path, Function: Function{Definition: outline.Definition{Name: topLevel}}}
		if fn, ok := decl.(*ast.FuncDecl); ok {
			_, line := g.place(fn.Name.Pos())
			r.Definition = cmp.Or(defs[key{line, fn.Name.Name}], outline.Definition{Name: fn.Name.Name})
			if object, ok := p.info.Defs[fn.Name].(*types.Func); ok {
				if g.byObject[object] = r; object.Signature().Recv() != nil && wanted(r) {
					g.methods[object.Name()] = append(g.methods[object.Name()], object)
				}
			}
		}
		bodies = append(bodies, goBody{g, r, p, decl})
	}
	return bodies
}

// A goBody fills in a routine from its declaration.
type goBody struct {
	goRoutines
	routine *routine
	pkg     *goPackage
	node    ast.Node
}

func (b goBody) line(node ast.Node) int {
	_, line := b.place(node.Pos())
	return line
}

func (b goBody) visit(node ast.Node, stack []ast.Node) bool {
	r := b.routine
	switch n := node.(type) {
	case *ast.IfStmt:
		r.Branches++
	case *ast.CaseClause:
		r.Branches += min(len(n.List), 1)
	case *ast.CommClause:
		if n.Comm != nil {
			r.Branches++
		}
	case *ast.ForStmt, *ast.RangeStmt:
		loops := loopsAround(n, stack)
		r.Branches, r.LoopDepth = r.Branches+1, max(r.LoopDepth, len(loops)+1)
		if scanned := b.scanned(n); len(loops) > 0 && scanned != nil && b.invariant(scanned, loops[len(loops)-1]) {
			r.slow(NestedScan, b.line(n), types.ExprString(scanned))
		}
	case *ast.BinaryExpr:
		if n.Op == token.LAND || n.Op == token.LOR {
			r.Branches++
		} else if (n.Op == token.NEQ || n.Op == token.EQL) && (b.isError(n.X) || b.isError(n.Y)) {
			r.Errors.Handled = append(r.Errors.Handled, b.line(n))
		}
	case *ast.ReturnStmt:
		if slices.ContainsFunc(n.Results, b.isError) {
			r.Errors.Raised = append(r.Errors.Raised, b.line(n))
		}
	case *ast.ExprStmt:
		b.noteDropped(n.X)
	case *ast.AssignStmt:
		if types.ExprString(n.Lhs[len(n.Lhs)-1]) == "_" && len(n.Rhs) > 0 {
			b.noteDropped(n.Rhs[len(n.Rhs)-1])
		}
		b.noteStringBuilding(n, stack)
	case *ast.CallExpr:
		b.call(n, loopsAround(n, stack))
	case *ast.Ident:
		b.reference(n, stack)
	}
	return true
}

// loopsAround returns the loops that repeat a node, the innermost last.
func loopsAround(node ast.Node, stack []ast.Node) (loops []ast.Node) {
	for _, outer := range stack {
		switch loop := outer.(type) {
		case *ast.RangeStmt:
			if node.Pos() >= loop.Body.Pos() {
				loops = append(loops, loop)
			}
		case *ast.ForStmt:
			if loop.Init == nil || node.Pos() >= loop.Init.End() {
				loops = append(loops, loop)
			}
		case *ast.ReturnStmt: // It runs once.
			loops = nil
		}
	}
	return loops
}

// scanned returns the collection that a loop passes over, or nil.
func (b goBody) scanned(loop ast.Node) ast.Expr {
	var bound ast.Expr
	switch loop := loop.(type) {
	case *ast.RangeStmt:
		if t := b.pkg.info.TypeOf(loop.X); t != nil {
			switch t.Underlying().(type) {
			case *types.Slice, *types.Map:
				return loop.X
			}
		}
		bound = loop.X
	case *ast.ForStmt:
		if condition, ok := loop.Cond.(*ast.BinaryExpr); ok && loop.Init != nil {
			bound = condition.Y
		}
	}
	if call, ok := bound.(*ast.CallExpr); ok && len(call.Args) == 1 && types.ExprString(call.Fun) == "len" {
		return call.Args[0]
	}
	return nil
}

// invariant reports whether an expression is a variable, or a part of one, that outlives the turns
// of a loop.
func (b goBody) invariant(e ast.Expr, loop ast.Node) bool {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		object := b.pkg.info.Uses[e]
		return object != nil && (object.Pos() < loop.Pos() || object.Pos() > loop.End())
	case *ast.SelectorExpr:
		return b.invariant(e.X, loop)
	case *ast.SliceExpr:
		return e.High == nil && b.invariant(e.X, loop) || e.Low == nil && b.invariant(e.X, loop)
	case *ast.StarExpr:
		return b.invariant(e.X, loop)
	}
	return false
}

// isError reports whether an expression, or the last of its values, is an error.
func (b goBody) isError(e ast.Expr) bool {
	t := b.pkg.info.TypeOf(e)
	if tuple, ok := t.(*types.Tuple); ok && tuple.Len() > 0 {
		t = tuple.At(tuple.Len() - 1).Type()
	}
	return t != nil && !b.pkg.info.Types[e].IsNil() && implements(t, types.Universe.Lookup("error").Type().Underlying().(*types.Interface))
}

func (b goBody) noteDropped(e ast.Expr) {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && b.isError(call) {
		if fn, ok := b.pkg.info.Uses[calleeName(call.Fun)].(*types.Func); !ok || !neverFails(fn) {
			b.routine.Errors.Ignored = append(b.routine.Errors.Ignored, b.line(call))
		}
	}
}

func (b goBody) noteStringBuilding(assign *ast.AssignStmt, stack []ast.Node) {
	target, loops := assign.Lhs[0], loopsAround(assign, stack)
	t := b.pkg.info.TypeOf(target)
	if len(loops) == 0 || t == nil || len(assign.Rhs) != 1 || !types.Identical(t.Underlying(), types.Typ[types.String]) || !b.invariant(target, loops[len(loops)-1]) {
		return
	}
	name := types.ExprString(target)
	var holds func(e ast.Expr) bool
	holds = func(e ast.Expr) bool {
		switch e := e.(type) {
		case *ast.BinaryExpr:
			return holds(e.Y) || holds(e.X)
		case *ast.CallExpr:
			return types.ExprString(e.Fun) == "fmt.Sprintf" && slices.ContainsFunc(e.Args, holds)
		}
		return types.ExprString(e) == name
	}
	if assign.Tok == token.ADD_ASSIGN || assign.Tok == token.ASSIGN && holds(assign.Rhs[0]) {
		b.routine.slow(StringInLoop, b.line(assign), name)
	}
}

// calleeName returns the identifier that names what is called, or nil.
func calleeName(fun ast.Expr) *ast.Ident {
	switch fun := ast.Unparen(fun).(type) {
	case *ast.Ident:
		return fun
	case *ast.SelectorExpr:
		return fun.Sel
	case *ast.IndexExpr:
		return calleeName(fun.X)
	case *ast.IndexListExpr:
		return calleeName(fun.X)
	}
	return nil
}

func (b goBody) call(call *ast.CallExpr, loops []ast.Node) {
	name, r := calleeName(call.Fun), b.routine
	if name == nil || b.pkg.info.Types[call.Fun].IsType() {
		return
	}
	s := site{Call: Call{Name: types.ExprString(call.Fun)}}
	switch object := b.pkg.info.Uses[name].(type) {
	case *types.Builtin:
		switch name.Name {
		case "panic":
			r.Errors.Raised = append(r.Errors.Raised, b.line(call))
		case "recover":
			r.Errors.Handled = append(r.Errors.Handled, b.line(call))
		}
		return
	case *types.Func:
		s = b.siteOf(object.Origin())
	case *types.Var:
		s.Indirect = true
	default: // Its package was not found, but the import still names it.
		if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
			if imported, ok := b.pkg.info.Uses[calleeName(selector.X)].(*types.PkgName); ok {
				s.effect = goEffect(imported.Imported().Path(), "", name.Name)
			}
		}
	}
	s.line, s.InLoop = b.line(name), len(loops) > 0
	if (s.effect == NestedScan || s.effect == SortInLoop) && s.InLoop && (len(call.Args) == 0 || !b.invariant(call.Args[0], loops[len(loops)-1])) {
		s.effect = ""
	}
	r.sites = append(r.sites, s)
}

// reference notes a function that is named but not called.
func (b goBody) reference(name *ast.Ident, stack []ast.Node) {
	fn, ok := b.pkg.info.Uses[name].(*types.Func)
	if !ok || slices.ContainsFunc(stack, func(outer ast.Node) bool {
		call, ok := outer.(*ast.CallExpr)
		return ok && calleeName(call.Fun) == name
	}) {
		return
	}
	s := b.siteOf(fn.Origin())
	s.line, s.Indirect, s.reference = b.line(name), true, true
	b.routine.sites = append(b.routine.sites, s)
}

func (b goBody) siteOf(fn *types.Func) site {
	s := site{Call: Call{Name: fn.Name()}}
	if receiver := receiverOf(fn); receiver != "" {
		s.Name = receiver + "." + s.Name
	}
	if fn.Pkg() != nil {
		if fn.Pkg() != b.pkg.types {
			s.Name = fn.Pkg().Name() + "." + s.Name
		}
		if s.effect = goEffect(fn.Pkg().Path(), receiverOf(fn), fn.Name()); b.byPath[fn.Pkg().Path()] != nil {
			s.Path, s.Line = b.place(fn.Pos())
		}
	}
	if target := b.byObject[fn]; target != nil {
		s.targets = []*routine{target}
	} else if receiver := fn.Signature().Recv(); receiver != nil && types.IsInterface(receiver.Type()) {
		s.Indirect = true
		it, _ := receiver.Type().Underlying().(*types.Interface)
		for _, method := range b.methods[fn.Name()] {
			t := method.Signature().Recv().Type()
			if it != nil && (implements(t, it) || implements(types.NewPointer(t), it)) {
				s.targets = append(s.targets, b.byObject[method])
			}
		}
	}
	return s
}

// receiverOf returns the name of a method's type, or "".
func receiverOf(fn *types.Func) string {
	if fn.Signature().Recv() == nil {
		return ""
	}
	t := fn.Signature().Recv().Type()
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj().Name()
	}
	return ""
}
