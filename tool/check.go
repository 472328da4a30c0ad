package tool

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tenon-go/tenon/internal/schema"
)

const maxNameLength = 64

var errNotObject = errors.New(`its schema must have "type": "object"`)

// Check reports all that would keep tools from being offered to a model together: a nil tool, an
// illegal or repeated name, a schema that is missing, invalid or not of an object, and a type that
// [New] could not describe. It is cheap for tools that New made; the schemas of others are parsed.
func Check(tools ...Tool) error {
	var errs []error
	names := make(map[string]bool, len(tools))
	for i, t := range tools {
		if value := reflect.ValueOf(t); t == nil || value.Kind() == reflect.Pointer && value.IsNil() {
			errs = append(errs, fmt.Errorf("tool %d of %d is nil", i+1, len(tools)))
			continue
		}
		spec := t.Spec()
		switch {
		case spec.Name == "" || len(spec.Name) > maxNameLength || strings.ContainsFunc(spec.Name, illegalInName):
			errs = append(errs, fmt.Errorf("tool %q: a name has 1 to %d ASCII letters, digits, underscores or hyphens", spec.Name, maxNameLength))
		case names[spec.Name]:
			errs = append(errs, fmt.Errorf("tool %q: duplicate name", spec.Name))
		}
		names[spec.Name] = true
		if err := checkSchema(t, spec); err != nil {
			errs = append(errs, fmt.Errorf("tool %q: %w", spec.Name, err))
		}
	}
	return errors.Join(errs...)
}

func illegalInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

func checkSchema(t Tool, spec Spec) error {
	if made, ok := t.(*funcTool); ok {
		return made.err
	}
	if len(spec.Schema) == 0 {
		return errors.New(`it has no schema: a tool without arguments has {"type":"object","properties":{}}`)
	}
	shape, err := schema.ShapeOf(spec.Schema)
	if err == nil && !shape.IsObject() {
		return errNotObject
	}
	return err
}
