package compattest

import (
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"strings"
)

// changeable matches the constants whose values a release may change.
var changeable = regexp.MustCompile(`^(Default|Max)|^(FormatVersion|PricesDate|BytesPerToken|DocsRepo)$`)

// describer writes a line for each thing that a program can rely on in one package.
type describer struct {
	pkg   *types.Package
	lines []string
}

func featuresOf(pkg *types.Package) []string {
	d := &describer{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			d.object(object)
		}
	}
	return d.lines
}

func shortPath(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "github.com/tenon-go/")
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, shortPath(d.pkg.Path())+": "+fmt.Sprintf(format, args...))
}

func (d *describer) object(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		value := " = " + o.Val().ExactString()
		if changeable.MatchString(o.Name()) {
			value = ""
		}
		d.add("const %s %s%s", o.Name(), d.text(o.Type()), value)
	case *types.Var:
		d.add("var %s %s", o.Name(), d.text(o.Type()))
	case *types.Func:
		d.add("func %s%s%s", o.Name(), d.typeParams(o.Signature().TypeParams()), d.signature(o))
	case *types.TypeName:
		if alias, ok := o.Type().(*types.Alias); ok {
			d.add("type %s%s = %s", o.Name(), d.typeParams(alias.TypeParams()), d.text(alias.Rhs()))
		} else {
			d.named(o.Name(), o.Type().(*types.Named))
		}
	}
}

func (d *describer) named(name string, t *types.Named) {
	head := name + d.typeParams(t.TypeParams())
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		d.iface(head, underlying)
		return
	case *types.Struct:
		d.add("type %s struct", head)
		if types.Comparable(t) {
			d.add("type %s is comparable", name)
		}
		d.fields(name, underlying)
	default:
		d.add("type %s %s", head, d.text(underlying))
	}
	ofValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method, receiver := selection.Obj().(*types.Func), name
		if ofValue.Lookup(method.Pkg(), method.Name()) == nil {
			receiver = "*" + name
		}
		if method.Exported() {
			d.add("method (%s) %s%s", receiver, method.Name(), d.signature(method))
		}
	}
}

// iface puts all the methods on one line if users can implement it, since one more would then break them.
func (d *describer) iface(head string, t *types.Interface) {
	var names []string
	sealed := false
	for method := range t.Methods() {
		if sealed = sealed || !method.Exported(); method.Exported() {
			names = append(names, method.Name())
			d.add("method (%s) %s%s", head, method.Name(), d.signature(method))
		}
	}
	if sealed {
		d.add("type %s interface, sealed", head)
	} else {
		d.add("type %s interface { %s }", head, strings.Join(names, ", "))
	}
}

func (d *describer) fields(owner string, t *types.Struct) {
	for i := range t.NumFields() {
		field := t.Field(i)
		if inner, isStruct := field.Type().Underlying().(*types.Struct); !field.Exported() && field.Embedded() && isStruct {
			d.fields(owner, inner)
		}
		if !field.Exported() {
			continue
		}
		line := fmt.Sprintf("field %s.%s %s", owner, field.Name(), d.text(field.Type()))
		if field.Embedded() {
			line += " embedded"
		}
		for _, format := range []string{"json", "toml"} {
			if key, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get(format), ","); key != "" {
				line += " " + format + ":" + key
			}
		}
		d.add("%s", line)
	}
}

func (d *describer) typeParams(params *types.TypeParamList) string {
	if params.Len() == 0 {
		return ""
	}
	var parts []string
	for param := range params.TypeParams() {
		parts = append(parts, param.Obj().Name()+" "+d.text(param.Constraint()))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (d *describer) signature(f *types.Func) string {
	return strings.TrimPrefix(d.text(f.Type()), "func")
}

func (d *describer) text(t types.Type) string {
	return types.TypeString(unnamed(t), func(other *types.Package) string {
		if other == d.pkg {
			return ""
		}
		return shortPath(other.Path())
	})
}

// unnamed drops the names of parameters, on which no program can rely.
func unnamed(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, unnamedTuple(t.Params()), unnamedTuple(t.Results()), t.Variadic())
	case *types.Slice:
		return types.NewSlice(unnamed(t.Elem()))
	case *types.Map:
		return types.NewMap(t.Key(), unnamed(t.Elem()))
	}
	return t
}

func unnamedTuple(tuple *types.Tuple) *types.Tuple {
	var params []*types.Var
	for param := range tuple.Variables() {
		params = append(params, types.NewParam(0, nil, "", unnamed(param.Type())))
	}
	return types.NewTuple(params...)
}
