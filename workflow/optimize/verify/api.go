package verify

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool/workspace"
)

// checkAPI compares the exported declarations of each Go package that has a changed file. It reads
// syntax alone, so it covers every build constraint and needs no dependencies.
func checkAPI(ctx context.Context, before, after *workspace.Workspace, changed []string) error {
	var dirs, differences []string
	for _, name := range changed {
		if dir := path.Dir(name); path.Ext(name) == ".go" && !slices.Contains(strings.Split(dir, "/"), "internal") && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		old, oldErr := exportedAPI(ctx, before, dir)
		now, err := exportedAPI(ctx, after, dir)
		if err = errors.Join(oldErr, err); err != nil {
			return err
		}
		for _, line := range without(old, now) {
			differences = append(differences, "- "+line)
		}
		for _, line := range without(now, old) {
			differences = append(differences, "+ "+line)
		}
	}
	if len(differences) > 0 {
		return reject(BuildFailed, "", "the exported API changed: %s", phrase.List(differences))
	}
	return nil
}

func exportedAPI(ctx context.Context, ws *workspace.Workspace, dir string) (api []string, err error) {
	if _, err := ws.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	_, err = ws.Walk(ctx, workspace.WalkOptions{Path: dir, Depth: 1}, func(e workspace.Entry) error {
		if name := path.Base(e.Path); e.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "_.") {
			return nil
		}
		source, err := e.ReadFile()
		api = append(api, fileAPI(source)...)
		return err
	})
	slices.Sort(api)
	return slices.Compact(api), err
}

// fileAPI describes each exported name in one line, without what callers cannot see.
func fileAPI(source []byte) (api []string) {
	file, _ := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution) // The build reports syntax errors.
	if file == nil || file.Name.Name == "main" {
		return nil
	}
	normalize(file)
	add := func(name *ast.Ident, format string, args ...any) {
		if name.IsExported() {
			api = append(api, file.Name.Name+": "+fmt.Sprintf(format, args...))
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if decl.Recv != nil && len(decl.Recv.List) > 0 {
				if receiver = types.ExprString(decl.Recv.List[0].Type) + "."; !ast.IsExported(strings.TrimLeft(receiver, "*(")) {
					continue
				}
			}
			add(decl.Name, "%s%s%s %s", receiver, decl.Name, typeParameters(decl.Type.TypeParams), types.ExprString(decl.Type))
		case *ast.GenDecl:
			var last *ast.ValueSpec // A constant with no value repeats the one before.
			for i, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					if fields, ok := spec.Type.(*ast.StructType); ok {
						for _, field := range takeFields(fields) {
							add(spec.Name, "field %s.%s", spec.Name, field)
						}
					}
					add(spec.Name, "type %s%s %s%s", spec.Name, typeParameters(spec.TypeParams), map[bool]string{true: "= "}[spec.Assign.IsValid()], types.ExprString(spec.Type))
				case *ast.ValueSpec:
					if last == nil || decl.Tok == token.VAR || len(spec.Values) > 0 {
						last = spec
					}
					for j, name := range spec.Names {
						add(name, "%s %s%s", decl.Tok, name, valueOf(decl.Tok, last, i, j))
					}
				}
			}
		}
	}
	return api
}

// normalize drops the names of parameters, and writes imported packages by their paths.
func normalize(file *ast.File) {
	imports, version := map[string]string{}, regexp.MustCompile(`[/.]v\d+$`)
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		name := path.Base(version.ReplaceAllString(imported, ""))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[name] = imported
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			if node.Name == "any" {
				node.Name = "interface{}"
			}
		case *ast.SelectorExpr:
			if pkg, ok := node.X.(*ast.Ident); ok && imports[pkg.Name] != "" {
				pkg.Name = imports[pkg.Name]
			}
		case *ast.FuncType:
			dropNames(node.Params)
			dropNames(node.Results)
		}
		return true
	})
}

func dropNames(fields *ast.FieldList) {
	if fields == nil {
		return
	}
	var bare []*ast.Field
	for _, field := range fields.List {
		bare = append(bare, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
	}
	fields.List = bare
}

// takeFields empties a struct, and returns its exported and embedded fields.
func takeFields(s *ast.StructType) (fields []string) {
	for _, field := range s.Fields.List {
		kind := types.ExprString(field.Type)
		if field.Tag != nil {
			kind += " " + field.Tag.Value
		}
		if len(field.Names) == 0 {
			fields = append(fields, kind)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				fields = append(fields, name.Name+" "+kind)
			}
		}
	}
	s.Fields.List = nil
	return fields
}

func typeParameters(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	return "[" + strings.TrimSuffix(strings.TrimPrefix(types.ExprString(&ast.FuncType{Params: fields}), "func("), ")") + "]"
}

// valueOf gives the declared type and, of a constant, the value. A variable's value is not API.
func valueOf(kind token.Token, spec *ast.ValueSpec, position, index int) (text string) {
	if spec.Type != nil {
		text = " " + types.ExprString(spec.Type)
	}
	if index >= len(spec.Values) {
		return text
	}
	if literal, ok := spec.Values[index].(*ast.CompositeLit); ok && text == "" {
		return " " + types.ExprString(literal.Type)
	}
	if kind == token.CONST {
		text += " = " + strings.ReplaceAll(types.ExprString(spec.Values[index]), "iota", fmt.Sprint(position))
	}
	return text
}
