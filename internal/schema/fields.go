package schema

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a struct field as encoding/json sees it.
type field struct {
	reflect.StructField
	key     string
	options []string
	// rank decides between fields with one key: the shallower wins, then the one with a tag.
	rank int
	// unreachable fields lie behind a pointer that encoding/json cannot allocate.
	unreachable bool
}

func (f field) optional() bool {
	return slices.Contains(f.options, "omitempty") || slices.Contains(f.options, "omitzero")
}

// fieldsOf returns the fields of a struct in order, with those of embedded structs in their place.
func fieldsOf(t reflect.Type) []field {
	all := candidates([]reflect.Type{t}, false)
	var visible []field
next:
	for i, f := range all {
		for j, rival := range all {
			if i != j && rival.key == f.key && rival.rank <= f.rank {
				continue next
			}
		}
		visible = append(visible, f)
	}
	return visible
}

// candidates lists the fields of the last struct in a chain of embeddings.
func candidates(chain []reflect.Type, unreachable bool) []field {
	var fields []field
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
			fields = append(fields, field{f, cmp.Or(name, f.Name), strings.Split(options, ","), rank, blocked})
		}
	}
	return fields
}
