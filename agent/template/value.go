package template

import (
	"encoding/json"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/jsonfield"
	"github.com/tenon-go/tenon/internal/plainjson"
)

// A value is nil, a bool, an int, a *big.Int that no int holds, a float64, a string, a []any, or one of these.
type (
	tuple []any

	dict struct {
		keys    []any
		values  map[any]any
		omitted map[string]jsonfield.Field // the fields of the struct that it was made from
	}

	// namespace is the only value that can change. Modules and loops use it for their attributes too.
	namespace struct {
		attributes map[string]any
		writable   bool
		call       function // of a recursive loop
	}

	function func(arguments) any

	// undefined is an error once anything but "default" or "is defined" uses it.
	undefined struct {
		explain func() *UndefinedError // nil if it reads as zero instead
		zero    any
	}
)

// scope maps names to values for the renderer, and to what is known of them for the checker.
type scope struct {
	names  map[string]any
	parent *scope
}

func (s *scope) child() *scope { return &scope{names: map[string]any{}, parent: s} }

// find returns a name's value and the scope that has it, which is nil if none does.
func (s *scope) find(name string) (any, *scope) {
	for ; s != nil; s = s.parent {
		if value, ok := s.names[name]; ok {
			return value, s
		}
	}
	return nil, nil
}

// others lists the names in sight, but for one.
func (s *scope) others(except string) (names []string) {
	for ; s != nil; s = s.parent {
		names = slices.AppendSeq(names, maps.Keys(s.names))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == except || name == bodyName })
}

func (r *renderer) put(d *dict, key, value any) {
	switch key.(type) {
	case nil, bool, int, float64, string:
	default:
		r.failf("%s cannot be a key", describe(key))
	}
	if d.values == nil {
		d.values = map[any]any{}
	}
	if _, exists := d.values[key]; !exists {
		d.keys = append(d.keys, key)
	}
	d.values[key] = value
}

func (d *dict) get(key any) (any, bool) {
	switch key.(type) {
	case nil, bool, int, float64, string:
		value, ok := d.values[key]
		return value, ok
	}
	return nil, false
}

func (d *dict) pairs() []any {
	return each(d.keys, func(key any) any { return tuple{key, d.values[key]} })
}

func each[From, T any](items []From, fn func(From) T) []T {
	out := make([]T, len(items))
	for i, item := range items {
		out[i] = fn(item)
	}
	return out
}

// unread is a top-level Go value, which is converted when the template first reads it.
type unread struct{ value any }

func (r *renderer) importGlobals(vars any) *scope {
	globals := &scope{names: map[string]any{}}
	if named, ok := vars.(map[string]any); ok {
		for name, value := range named {
			globals.names[name] = unread{value}
		}
		return globals
	}
	switch object := r.importValue("vars", vars).(type) {
	case nil:
	case *dict:
		for name := range object.omitted {
			globals.names[name] = r.item(object, name, nil)
		}
		for key, value := range object.values {
			globals.names[key.(string)] = value
		}
	default:
		r.failf("vars must be a map or a struct, not %s", describe(object))
	}
	return globals
}

func (r *renderer) importValue(name string, value any) any {
	var decoded any
	if err := plainjson.Convert(value, &decoded); err != nil {
		r.failf("%s has no JSON form: %w", name, err)
	}
	return r.fromJSON(decoded, reflect.TypeOf(value))
}

// fromJSON converts decoded JSON. Its Go type, where known, tells which fields were omitted.
func (r *renderer) fromJSON(decoded any, origin reflect.Type) any {
	origin = transparent(origin)
	switch v := decoded.(type) {
	case json.Number:
		if !strings.ContainsAny(v.String(), ".eE") {
			whole, _ := new(big.Int).SetString(v.String(), 10)
			return narrow(whole)
		}
		number, err := v.Float64()
		if err != nil {
			r.failf("%w", err)
		}
		return number
	case []any:
		return each(v, func(item any) any { return r.fromJSON(item, elementType(origin)) })
	case map[string]any:
		d := &dict{omitted: r.fields.of(origin)}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			inner := elementType(origin)
			if d.omitted != nil {
				inner = d.omitted[key].Type
			}
			r.put(d, key, r.fromJSON(v[key], inner))
		}
		return d
	}
	return decoded
}

func narrow(whole *big.Int) any {
	if small := whole.Int64(); whole.IsInt64() && int64(int(small)) == small {
		return int(small)
	}
	return whole
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "none"
	case bool:
		return "a boolean"
	case int, *big.Int:
		return "an integer"
	case float64:
		return "a float"
	case string:
		return "a string"
	case []any, tuple:
		return "a list"
	case *dict:
		return "a mapping"
	case function:
		return "a macro"
	}
	return "a namespace"
}

func truthy(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case *dict:
		return len(v.keys) > 0
	}
	items, isList := asList(value)
	return !isList || len(items) > 0
}

func asList(value any) ([]any, bool) {
	if items, ok := value.(tuple); ok {
		return items, true
	}
	items, ok := value.([]any)
	return items, ok
}

// items returns what a loop over value sees. None has no items, because Go writes an empty slice as null.
func (r *renderer) items(value any) []any {
	switch v := value.(type) {
	case nil:
		return nil
	case *dict:
		return v.keys
	case string:
		r.spend(len(v))
		return anyStrings(strings.Split(v, ""))
	}
	items, ok := asList(value)
	if !ok {
		r.failf("%s has no items to loop over", describe(value))
	}
	return items
}

func anyStrings(texts []string) []any { return each(texts, func(text string) any { return text }) }

// defined returns value, unless it is undefined.
func defined(value any) any {
	missing, ok := value.(*undefined)
	if !ok {
		return value
	}
	if missing.explain != nil {
		panic(failure{missing.explain()})
	}
	return missing.zero
}

// item returns owner[key], which may be undefined. From is the owner's expression, or nil for a filter's items.
func (r *renderer) item(owner, key any, from *expr) any {
	name, isName := key.(string)
	switch v := owner.(type) {
	case *undefined:
		if v.explain != nil {
			return v
		}
		inner := r.item(v.zero, key, from)
		if missing, ok := inner.(*undefined); ok {
			return missing
		}
		return &undefined{zero: inner}
	case *dict:
		if value, ok := v.get(key); ok {
			return value
		}
		if f, ok := v.omitted[name]; ok {
			return &undefined{zero: r.importValue(name, reflect.Zero(f.Type).Interface())}
		}
	case *namespace:
		if value, ok := v.attributes[name]; ok {
			return value
		}
	case string:
		r.spendOn(v)
		if i, ok := key.(int); ok {
			if runes := []rune(v); i >= -len(runes) && i < len(runes) {
				return string(runes[(i+len(runes))%len(runes)])
			}
		}
	case []any, tuple:
		if pair, ok := v.(tuple); ok && isName && len(pair) == 2 { // a group of groupby
			key = slices.Index([]string{"grouper", "list"}, name)
			if key == -1 {
				key = name
			}
		}
		if i, ok := key.(int); ok {
			if items := r.items(v); i >= -len(items) && i < len(items) {
				return items[(i+len(items))%len(items)]
			}
		}
	}
	at := r.position
	return &undefined{explain: func() *UndefinedError {
		path := "item"
		if from != nil {
			path = from.path()
		}
		if _, isIndex := key.(int); !isIndex {
			key = r.text(key)
		}
		return at.undefinedError(path, key, attributeNames(owner))
	}}
}

func attributeNames(owner any) (names []string) {
	switch v := owner.(type) {
	case *namespace:
		return slices.Collect(maps.Keys(v.attributes))
	case *dict:
		names = slices.Collect(maps.Keys(v.omitted))
		for _, key := range v.keys {
			if name, ok := key.(string); ok {
				names = append(names, name)
			}
		}
	}
	return names
}
