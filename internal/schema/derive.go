package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tenon-go/tenon/internal/jsonfield"
)

// deriver follows the rules by which encoding/json decodes. jsonschema.For departs from them for
// byte slices, json.RawMessage, text unmarshalers and tagged embedded structs, and has no enums.
type deriver struct {
	// enclosing holds the types being described, outermost first.
	enclosing []reflect.Type
	// parsers holds the types that parse a string, and so may refuse one.
	parsers      map[*jsonschema.Schema]reflect.Type
	sawInterface bool
}

// anything has a description because an empty schema is written as true, which some servers refuse.
func anything() *jsonschema.Schema { return &jsonschema.Schema{Description: "Any JSON value."} }

func (d *deriver) describe(t reflect.Type) (*jsonschema.Schema, error) {
	if slices.Contains(d.enclosing, t) {
		return nil, fmt.Errorf("%v is recursive: use a flat list whose items refer to each other by id", t)
	}
	d.enclosing = append(d.enclosing, t)
	defer func() { d.enclosing = d.enclosing[:len(d.enclosing)-1] }()

	if s := d.special(t); s != nil {
		return s, nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.describe(t.Elem())
	case reflect.Struct:
		return d.object(t)
	case reflect.Slice, reflect.Array:
		items, err := d.describe(t.Elem())
		s := &jsonschema.Schema{Type: "array", Items: items}
		if t.Kind() == reflect.Array {
			s.MinItems, s.MaxItems = new(t.Len()), new(t.Len())
		}
		return s, err
	case reflect.Map:
		if key := t.Key(); key.Kind() != reflect.String && !isInteger(key) && !implements[encoding.TextUnmarshaler](key) {
			return nil, fmt.Errorf("JSON has no keys of type %v", key)
		}
		values, err := d.describe(t.Elem())
		return &jsonschema.Schema{Type: "object", AdditionalProperties: values}, err
	case reflect.Interface:
		if t.NumMethod() > 0 {
			return nil, fmt.Errorf("JSON cannot be decoded into the interface %v", t)
		}
		d.sawInterface = true
		return anything(), nil
	}
	s, err := jsonschema.ForType(t, nil)
	if err != nil {
		return nil, fmt.Errorf("JSON has no values of type %v", t)
	}
	return s, nil
}

// special describes the types whose JSON form does not follow from their kind. Others give nil.
func (d *deriver) special(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	switch {
	case t == reflect.TypeFor[json.RawMessage]():
		return anything()
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case t == reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "integer", Description: "In nanoseconds."}
	case t == reflect.TypeFor[time.Time]():
		s.Format = "date-time"
	case implements[encoding.TextUnmarshaler](t):
	case implements[json.Unmarshaler](t) && isOpaque(t):
		return anything()
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && d.special(t.Elem()) == nil:
		s.ContentEncoding = "base64"
	default:
		return nil
	}
	d.parsers[s] = t
	return s
}

// isOpaque reports whether the shape of a type that decodes itself tells nothing of its JSON form.
func isOpaque(t reflect.Type) bool {
	return isInteger(t) || t.Kind() == reflect.Struct && len(jsonfield.Visible(t)) == 0
}

func isInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uintptr }

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func checkExported(t reflect.Type) error {
	if t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
		return fmt.Errorf("%v has no exported field, so JSON sees none of it", t)
	}
	return nil
}

// CheckEncodes refuses a struct that has fields and is always written as {}.
func CheckEncodes(t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if implements[json.Marshaler](t) || implements[encoding.TextMarshaler](t) {
		return nil
	}
	return checkExported(t)
}

func (d *deriver) object(t reflect.Type) (*jsonschema.Schema, error) {
	if err := checkExported(t); err != nil {
		return nil, err
	}
	s := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, f := range jsonfield.Visible(t) {
		property, err := d.property(f)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		s.Properties[f.Key] = property
		s.PropertyOrder = append(s.PropertyOrder, f.Key)
		if !f.Optional() {
			s.Required = append(s.Required, f.Key)
		}
	}
	return s, nil
}

func (d *deriver) property(f jsonfield.Field) (*jsonschema.Schema, error) {
	if f.Unreachable {
		return nil, errors.New("it cannot be set through an embedded pointer to an unexported struct")
	}
	s, err := d.describe(f.Type)
	if err != nil {
		return nil, err
	}
	if slices.Contains(f.Options, "string") && slices.Contains([]string{"integer", "number", "boolean"}, s.Type) {
		s = &jsonschema.Schema{Type: "string", Description: "A JSON " + s.Type + ", in quotes."}
	}
	s.Description = cmp.Or(f.Tag.Get("jsonschema"), s.Description)
	if list, ok := f.Tag.Lookup("enum"); ok {
		if err := setEnum(s, list); err != nil {
			return nil, err
		}
	}
	if f.Type.Kind() == reflect.Pointer && !f.Optional() && s.Type != "" && s.Type != "array" {
		s.Type, s.Types = "", []string{s.Type, "null"}
		if s.Enum != nil {
			s.Enum = append(s.Enum, nil)
		}
	}
	return s, nil
}

func setEnum(s *jsonschema.Schema, list string) error {
	for s.Items != nil {
		s = s.Items
	}
	if strings.TrimSpace(list) == "" {
		return errors.New("its enum tag is empty")
	}
	s.Type = cmp.Or(s.Type, "string")
	for value := range strings.SplitSeq(list, ",") {
		value = strings.TrimSpace(value)
		_, notNumber := strconv.ParseFloat(value, 64)
		switch {
		case s.Type == "string":
			s.Enum = append(s.Enum, value)
		case notNumber == nil && (s.Type == "number" || s.Type == "integer" && isPlainInteger([]byte(value))):
			s.Enum = append(s.Enum, json.Number(value))
		default:
			return fmt.Errorf("enum value %q does not suit the type %s", value, s.Type)
		}
	}
	return nil
}
