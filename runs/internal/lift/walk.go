package lift

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
)

// A value deeper than this may be a cycle, which is for encoding/json to report.
const maxDepth = 100

// rewrite copies the parts of value that lead to a leaf which replace changes. A leaf is a string, bytes that
// JSON writes as base64, or a json.RawMessage. To leave one as it is, replace returns the zero Value.
func rewrite[T any](value T, replace func(leaf reflect.Value) reflect.Value) (T, bool) {
	w, root := walker{replace: replace}, reflect.ValueOf(&value).Elem()
	if changed := w.walk(root, 0); changed.IsValid() {
		root.Set(changed)
	}
	return value, !w.tooDeep
}

type walker struct {
	replace func(leaf reflect.Value) reflect.Value
	tooDeep bool
}

// walk returns the changed copy of v, or the zero Value if nothing in it changes.
func (w *walker) walk(v reflect.Value, depth int) (changed reflect.Value) {
	if w.tooDeep = w.tooDeep || depth > maxDepth; w.tooDeep || !mayHoldText(v.Kind()) || v.IsZero() || !isRaw(v.Type()) && codesItself(v.Type()) {
		return changed
	}
	switch v.Kind() {
	case reflect.String:
		return w.replace(v)
	case reflect.Interface:
		return w.walk(v.Elem(), depth+1)
	case reflect.Pointer:
		if target := w.walk(v.Elem(), depth+1); target.IsValid() {
			changed = reflect.New(v.Type().Elem())
			changed.Elem().Set(target)
			return changed.Convert(v.Type())
		}
	case reflect.Struct:
		return w.walkStruct(v, depth)
	case reflect.Slice:
		return w.walkSlice(v, depth)
	case reflect.Map:
		return w.walkMap(v, depth)
	}
	return changed
}

func (w *walker) walkStruct(v reflect.Value, depth int) (changed reflect.Value) {
	for i := range v.NumField() {
		field := v.Field(i)
		if !field.CanInterface() || !mayHoldText(field.Kind()) || field.IsZero() {
			continue
		}
		if tag := v.Type().Field(i).Tag.Get("json"); tag == "-" || strings.Contains(tag, ",string") {
			continue
		}
		if field = w.walk(field, depth+1); field.IsValid() {
			if !changed.IsValid() {
				changed = reflect.New(v.Type()).Elem()
				changed.Set(v)
			}
			changed.Field(i).Set(field)
		}
	}
	return changed
}

func (w *walker) walkSlice(v reflect.Value, depth int) (changed reflect.Value) {
	if item := v.Type().Elem(); item.Kind() == reflect.Uint8 && !codesItself(item) {
		return w.replace(v)
	} else if !mayHoldText(item.Kind()) {
		return changed
	}
	for i := range v.Len() {
		if item := w.walk(v.Index(i), depth+1); item.IsValid() {
			if !changed.IsValid() {
				changed = reflect.MakeSlice(v.Type(), v.Len(), v.Len())
				reflect.Copy(changed, v)
			}
			changed.Index(i).Set(item)
		}
	}
	return changed
}

func (w *walker) walkMap(v reflect.Value, depth int) (changed reflect.Value) {
	for key, item := range v.Seq2() {
		if item = w.walk(item, depth+1); !item.IsValid() {
			continue
		}
		if !changed.IsValid() {
			changed = reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, item := range v.Seq2() {
				changed.SetMapIndex(key, item)
			}
		}
		changed.SetMapIndex(key, item)
	}
	return changed
}

func mayHoldText(kind reflect.Kind) bool {
	switch kind {
	case reflect.String, reflect.Interface, reflect.Pointer, reflect.Struct, reflect.Slice, reflect.Map:
		return true
	default:
		return false
	}
}

// codesItself reports a type whose own code would be shown a marker.
func codesItself(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface { // What they point to is asked.
		return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	}
	p := reflect.PointerTo(t)
	return t == reflect.TypeFor[json.Number]() ||
		p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isRaw(t reflect.Type) bool { return t == reflect.TypeFor[json.RawMessage]() }

func stringAs(t reflect.Type, text string) reflect.Value { return reflect.ValueOf(text).Convert(t) }

func bytesAs(t reflect.Type, data []byte) reflect.Value {
	v := reflect.New(t).Elem()
	v.SetBytes(data)
	return v
}
