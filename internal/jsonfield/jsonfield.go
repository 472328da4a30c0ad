// Package jsonfield lists the fields of a struct as encoding/json sees them.
package jsonfield

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// A Field is a struct's own field, or one of a struct that it embeds.
type Field struct {
	reflect.StructField
	Key     string
	Options []string
	// Rank decides between fields with one key, the lowest first: the shallower wins, then the one with a tag.
	Rank int
	// Unreachable fields lie behind a pointer that encoding/json cannot allocate.
	Unreachable bool
}

// Optional reports whether an empty value is left out.
func (f Field) Optional() bool {
	return slices.Contains(f.Options, "omitempty") || slices.Contains(f.Options, "omitzero")
}

// All returns the fields of a struct in order, with those of embedded structs in their place.
func All(t reflect.Type) []Field { return candidates([]reflect.Type{t}, false) }

// Visible is [All] without the fields that lose their key to another, or tie for it.
func Visible(t reflect.Type) []Field {
	all := All(t)
	var visible []Field
next:
	for i, f := range all {
		for j, rival := range all {
			if i != j && rival.Key == f.Key && rival.Rank <= f.Rank {
				continue next
			}
		}
		visible = append(visible, f)
	}
	return visible
}

// candidates lists the fields of the last struct in a chain of embeddings.
func candidates(chain []reflect.Type, unreachable bool) []Field {
	var fields []Field
	for f := range chain[len(chain)-1].Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedsStruct := f.Anonymous && inner.Kind() == reflect.Struct
		blocked := unreachable || !f.IsExported() && inner != f.Type
		switch {
		case tag == "-", !f.IsExported() && !embedsStruct:
		case embedsStruct && name == "":
			if !slices.Contains(chain, inner) {
				fields = append(fields, candidates(append(chain, inner), blocked)...)
			}
		default:
			rank := 2 * len(chain)
			if name == "" {
				rank++
			}
			fields = append(fields, Field{f, cmp.Or(name, f.Name), strings.Split(options, ","), rank, blocked})
		}
	}
	return fields
}
