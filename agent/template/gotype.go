package template

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// transparent returns t without its pointers, or nil if t does not tell the shape of its JSON.
func transparent(t reflect.Type) reflect.Type {
	for depth := 0; t != nil && t.Kind() == reflect.Pointer && depth < maxDepth; depth++ {
		t = t.Elem()
	}
	if t == nil || t.Kind() == reflect.Interface {
		return nil
	}
	if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	return t
}

func isKind(t reflect.Type, kinds ...reflect.Kind) bool {
	return t != nil && slices.Contains(kinds, t.Kind())
}

// elementType returns the type of a list's items or a map's values, or nil.
func elementType(t reflect.Type) reflect.Type {
	if isKind(t, reflect.Slice, reflect.Array, reflect.Map) {
		return transparent(t.Elem())
	}
	return nil
}

// field is a struct's field as encoding/json sees it.
type field struct {
	typ    reflect.Type
	depth  int // of embedding
	tagged bool
}

func (f field) zero() any { return reflect.Zero(f.typ).Interface() }

// fieldCache holds the fields of struct types by their JSON names.
type fieldCache map[reflect.Type]map[string]field

// of returns nil unless t is a struct.
func (c *fieldCache) of(t reflect.Type) map[string]field {
	if !isKind(t, reflect.Struct) {
		return nil
	}
	if *c == nil {
		*c = fieldCache{}
	}
	if (*c)[t] == nil {
		(*c)[t] = map[string]field{}
		collectFields((*c)[t], []reflect.Type{t})
	}
	return (*c)[t]
}

// collectFields adds the fields of the last struct in a chain of embedded ones.
func collectFields(fields map[string]field, chain []reflect.Type) {
	for f := range chain[len(chain)-1].Fields() {
		tag := f.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case tag == "-", !f.IsExported() && !embedded:
		case embedded && name == "":
			if !slices.Contains(chain, inner) {
				collectFields(fields, append(chain, inner))
			}
		default:
			found := field{typ: f.Type, depth: len(chain), tagged: name != ""}
			if name == "" {
				name = f.Name
			}
			if rival, ok := fields[name]; !ok || found.depth < rival.depth || found.depth == rival.depth && found.tagged {
				fields[name] = found
			}
		}
	}
}
