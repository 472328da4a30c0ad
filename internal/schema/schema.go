// Package schema describes Go types to a model as JSON Schema, and holds what the model writes
// against that description.
//
// [For] derives a schema and [Compile] reads one. [Shape.Normalize] undoes the slips whose meaning
// is certain, [Schema.Check] reports the rest in words that a model can act on, and [Schema.Decode]
// does both and fills a value.
//
// The common keywords are checked on the JSON text itself, without allocating. A schema that uses
// any other is also given to github.com/google/jsonschema-go, so nothing passes that it would refuse.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tenon-go/tenon/internal/plainjson"
)

// Schema is a JSON Schema that is ready for use. It is safe for concurrent use.
type Schema struct {
	Shape
	raw     json.RawMessage
	library *jsonschema.Resolved
	// typedNumbers says that no number can be decoded into an interface.
	typedNumbers bool
}

// For derives the schema of what encoding/json decodes into a T.
//
// A struct allows only its own fields, and requires those without omitempty or omitzero. A required
// pointer field may be null, unless it points to an array. The tag jsonschema:"text" describes a
// field, and enum:"a,b" lists its values, or those of its elements. A type that contains itself, or
// that JSON cannot carry, is an error.
func For[T any]() (*Schema, error) {
	t := reflect.TypeFor[T]()
	d := deriver{parsers: map[*jsonschema.Schema]reflect.Type{}}
	source, err := d.describe(t)
	if err != nil {
		return nil, fmt.Errorf("cannot describe %v as JSON Schema: %w", t, err)
	}
	raw, err := json.Marshal(source)
	if err != nil {
		return nil, fmt.Errorf("cannot describe %v as JSON Schema: %w", t, err)
	}
	s, err := build(raw, source, d.parsers)
	if err != nil {
		return nil, err
	}
	s.typedNumbers = !d.sawInterface
	return s, nil
}

// Compile reads a schema of draft 2020-12 or draft-07. It loads no references from elsewhere.
func Compile(raw json.RawMessage) (*Schema, error) {
	compact, source, err := parse(raw)
	if err != nil {
		return nil, err
	}
	switch version := source.Schema; version {
	case "", "https://json-schema.org/draft/2020-12/schema",
		"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#":
	default:
		return nil, fmt.Errorf("unsupported JSON Schema version %q: use draft 2020-12 or draft-07", version)
	}
	return build(compact, source, nil)
}

// Shape is what can be known of a schema without being able to check against it.
type Shape struct {
	root     *node
	isObject bool
	// partial says that root does not cover every keyword.
	partial bool
}

// ShapeOf reads a schema that someone else enforces. Unlike [Compile], it accepts other drafts,
// references to elsewhere and patterns that Go cannot run.
func ShapeOf(raw json.RawMessage) (Shape, error) {
	_, source, err := parse(raw)
	if err != nil {
		return Shape{}, err
	}
	return shapeOf(source, nil)
}

// IsObject reports whether the schema says "type": "object".
func (s Shape) IsObject() bool { return s.isObject }

func parse(raw []byte) ([]byte, *jsonschema.Schema, error) {
	var compact bytes.Buffer
	source := new(jsonschema.Schema)
	err := json.Compact(&compact, bytes.TrimPrefix(raw, []byte("\ufeff")))
	if err == nil {
		err = json.Unmarshal(compact.Bytes(), source)
	}
	if err != nil {
		return nil, nil, invalid(err)
	}
	return compact.Bytes(), source, nil
}

func shapeOf(source *jsonschema.Schema, parsers map[*jsonschema.Schema]reflect.Type) (Shape, error) {
	c := compiler{root: source, parsers: parsers, nodes: map[*jsonschema.Schema]*node{}}
	root := c.compile(source)
	if c.err != nil {
		return Shape{}, invalid(c.err)
	}
	return Shape{root: root, isObject: source.Type == "object", partial: c.partial}, nil
}

func build(raw []byte, source *jsonschema.Schema, parsers map[*jsonschema.Schema]reflect.Type) (*Schema, error) {
	library, err := source.Resolve(nil)
	if err != nil {
		return nil, invalid(err)
	}
	shape, err := shapeOf(source, parsers)
	if err != nil {
		return nil, err
	}
	return &Schema{Shape: shape, raw: slices.Clip(raw), library: library}, nil
}

func invalid(err error) error { return fmt.Errorf("invalid JSON Schema: %w", err) }

// JSON returns the schema: always the same bytes, with fields in the order of their declaration.
// The caller must not change them.
func (s *Schema) JSON() json.RawMessage { return s.raw }

// Check returns nil if data matches the schema. Its error names the fields at fault and says what
// they allow. Beyond the schema's own rules, it refuses a declared field that is given twice.
func (s *Schema) Check(data []byte) error {
	if !json.Valid(data) {
		return fmt.Errorf("not valid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	if found := s.root.check(bytes.TrimSpace(data)); found != nil {
		return found
	}
	if !s.partial {
		return nil
	}
	var value any
	if err := plainjson.Decode(data, &value); err != nil {
		return err
	}
	if err := s.library.Validate(value); err != nil {
		// The library quotes whole values, and the reason comes after them.
		return errors.New(abridge(strings.TrimPrefix(err.Error(), "validating root: "), maxLibraryMessage))
	}
	return nil
}

// Decode normalizes and checks data, then decodes it into the value that target points to.
// A number that lands in an interface is a json.Number.
func (s *Schema) Decode(data []byte, target any) error {
	data = s.Normalize(data)
	if err := s.Check(data); err != nil {
		return err
	}
	decode := plainjson.Decode
	if s.typedNumbers {
		decode = json.Unmarshal // allocates less
	}
	err := decode(data, target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		text := fmt.Sprintf("is of type %v and cannot hold the %s", mismatch.Type.Kind(), abridge(mismatch.Value, maxQuoted))
		return problems{{path: mismatch.Field, text: text}}
	}
	return err
}
