package template

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/tenon-go/tenon/internal/jsonfield"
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

// fieldCache holds the fields of struct types by their JSON names.
type fieldCache map[reflect.Type]map[string]jsonfield.Field

// of returns nil unless t is a struct.
func (c *fieldCache) of(t reflect.Type) map[string]jsonfield.Field {
	if !isKind(t, reflect.Struct) {
		return nil
	}
	if *c == nil {
		*c = fieldCache{}
	}
	if (*c)[t] == nil {
		(*c)[t] = map[string]jsonfield.Field{}
		for _, f := range jsonfield.All(t) {
			if rival, ok := (*c)[t][f.Key]; !ok || f.Rank < rival.Rank {
				(*c)[t][f.Key] = f
			}
		}
	}
	return (*c)[t]
}
