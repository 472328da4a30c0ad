package outline

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
)

// parseGo returns the top-level definitions of a Go file, if it has no syntax error.
func parseGo(src []byte) ([]Definition, bool) {
	fset := gotoken.NewFileSet()
	tree, err := parser.ParseFile(fset, "", src, parser.SkipObjectResolution)
	if err != nil {
		return nil, false
	}
	f := newFile(&golang, src)
	offset := fset.File(tree.Pos()).Offset
	add := func(def Definition, name *ast.Ident, node ast.Node, headerEnd gotoken.Pos) {
		if def.Name, def.Exported = name.Name, name.IsExported(); def.Name != "_" {
			start := offset(node.Pos())
			prefix := def.Signature
			def.Signature = prefix + signature(src[start:offset(headerEnd)], f.code[start:offset(headerEnd)])
			f.add(found{Definition: def, whole: span{start, offset(node.End())}, nameAt: offset(name.Pos())})
		}
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			def := Definition{Kind: Function, Bodyless: decl.Body == nil}
			if decl.Recv != nil && len(decl.Recv.List) > 0 {
				def.Kind, def.Parent = Method, receiverName(decl.Recv.List[0].Type)
			}
			add(def, decl.Name, decl, decl.Type.End())
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				node, prefix := ast.Node(decl), ""
				if decl.Lparen.IsValid() {
					node, prefix = spec, decl.Tok.String()+" "
				}
				names, kind, headerEnd := describeSpec(decl.Tok, spec)
				for _, name := range names {
					add(Definition{Kind: kind, Signature: prefix}, name, node, headerEnd)
				}
			}
		}
	}
	return f.defs, true
}

func describeSpec(keyword gotoken.Token, spec ast.Spec) (names []*ast.Ident, kind Kind, headerEnd gotoken.Pos) {
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		names = []*ast.Ident{spec.Name}
		switch t := spec.Type.(type) {
		case *ast.StructType:
			return names, Struct, t.Fields.Opening
		case *ast.InterfaceType:
			return names, Interface, t.Methods.Opening
		}
		return names, Type, spec.End()
	case *ast.ValueSpec:
		kind, headerEnd = Variable, spec.Names[len(spec.Names)-1].End()
		if keyword == gotoken.CONST {
			kind = Constant
		}
		if spec.Type != nil {
			headerEnd = spec.Type.End()
		}
		return spec.Names, kind, headerEnd
	}
	return nil, "", 0
}

// receiverName returns the first name in a receiver's type, which is T in *T[K].
func receiverName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
