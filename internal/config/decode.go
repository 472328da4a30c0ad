package config

import (
	"cmp"
	"encoding"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

const maxProblems = 10

// A decoder fills structs from nodes, strictly, by their toml tags. A number may have a tag such as
// range:"0,2". The TOML library's own decoder cannot serve, since a value may come from a variable.
type decoder struct {
	env *environment
	// lenient passes over values whose variables are unset, to check tables that may not be used.
	lenient  bool
	problems []error
	secrets  []provider.Secret
}

func (d *decoder) fail(err error) {
	if len(d.problems) <= maxProblems && (!d.lenient || !errors.Is(err, errUnset)) {
		d.problems = append(d.problems, err)
	}
}

func (d *decoder) err() error {
	if len(d.problems) > maxProblems {
		d.problems[maxProblems] = errors.New("and more")
	}
	return errors.Join(d.problems...)
}

type field struct {
	key    string
	value  reflect.Value
	bounds string
}

// fieldsOf lists a struct's settings, those of embedded structs included.
func fieldsOf(target reflect.Value) []field {
	var fields []field
	for info, value := range target.Fields() {
		key, _, _ := strings.Cut(info.Tag.Get("toml"), ",")
		switch {
		case info.Anonymous && key == "" && value.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(value)...)
		case info.IsExported() && key != "-":
			fields = append(fields, field{cmp.Or(key, strings.ToLower(info.Name)), value, info.Tag.Get("range")})
		}
	}
	return fields
}

// decode shares a table out among pointers to structs. A key that several have goes to each.
func (d *decoder) decode(t table, targets ...any) {
	var fields []field
	for _, target := range targets {
		fields = append(fields, fieldsOf(reflect.ValueOf(target).Elem())...)
	}
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	seen := map[string]*node{}
	for _, n := range t {
		key := fold(n.key)
		if !slices.ContainsFunc(keys, func(valid string) bool { return fold(valid) == key }) {
			d.fail(n.errorf("unknown key; %s", suggest(n.key, keys)))
			continue
		}
		if first := seen[key]; first != nil {
			d.fail(n.errorf("repeats %s", first.where))
		}
		seen[key] = n
		for _, f := range fields {
			if fold(f.key) == key {
				d.value(n, f.value, f.bounds)
			}
		}
	}
}

func (d *decoder) value(n *node, target reflect.Value, bounds string) {
	_, isText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := target.Kind(); {
	case isText:
		d.scalar(n, target, bounds)
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.value(n, target.Elem(), bounds)
	case kind == reflect.Interface && target.NumMethod() == 0:
		natural := reflect.New(naturalType(n)).Elem()
		d.value(n, natural, bounds)
		target.Set(natural)
	case kind == reflect.Struct:
		d.decode(d.table(n), target.Addr().Interface())
	case kind == reflect.Map && target.Type().Key().Kind() == reflect.String:
		target.Set(reflect.MakeMap(target.Type()))
		for _, entry := range d.table(n) {
			item := reflect.New(target.Type().Elem()).Elem()
			d.value(entry, item, bounds)
			target.SetMapIndex(reflect.ValueOf(entry.key).Convert(target.Type().Key()), item)
		}
	case kind == reflect.Slice:
		items, ok := n.value.(array)
		if !ok {
			d.fail(n.mismatch("an array"))
		}
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			d.value(item, target.Index(i), bounds)
		}
	default:
		d.scalar(n, target, bounds)
	}
}

func (d *decoder) table(n *node) table {
	t, ok := n.value.(table)
	if !ok {
		d.fail(n.mismatch("a table"))
	}
	return t
}

func (d *decoder) scalar(n *node, target reflect.Value, bounds string) {
	value := n.value
	if _, ok := value.(string); ok {
		n.secret = n.secret || target.Type() == reflect.TypeFor[provider.Secret]() || namesSecret(n.key)
		text, err := d.env.text(n)
		if err != nil {
			d.fail(err)
			return
		}
		if value = text; n.secret {
			d.secrets = append(d.secrets, credentials(text)...)
		} else {
			d.secrets = append(d.secrets, urlSecrets(text)...)
		}
	}
	if err := setScalar(n, value, target, bounds); err != nil {
		d.fail(err)
	} else if t := target.Type(); t == reflect.TypeFor[metrics.USD]() || t.Kind() != reflect.String && t.PkgPath() == "" {
		n.typed = target.Interface()
	}
}

// naturalType is what a node becomes in a field of type any.
func naturalType(n *node) reflect.Type {
	switch n.value.(type) {
	case table:
		return reflect.TypeFor[map[string]any]()
	case array:
		return reflect.TypeFor[[]any]()
	case string, int64, float64, bool, time.Time:
		return reflect.TypeOf(n.value)
	}
	return reflect.TypeFor[string]()
}
