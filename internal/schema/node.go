package schema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// kinds is a set of JSON types.
type kinds uint8

const (
	kindString kinds = 1 << iota
	kindInteger
	kindNumber
	kindBoolean
	kindArray
	kindObject
	kindNull
	anyKind kinds = 1<<iota - 1
)

// kindNames returns the names of the kinds in the order of their bits.
func kindNames() []string {
	return []string{"string", "integer", "number", "boolean", "array", "object", "null"}
}

// node holds the keywords of one schema that can be checked on JSON text. A nil node allows anything.
type node struct {
	kinds kinds
	// enum holds strings, and perhaps nil.
	enum               []any
	minimum, maximum   *float64
	minItems, maxItems *int
	items              *node
	properties         []property
	// others is for the members that properties does not name.
	others *node
	// parser is the Go type that has to accept the string.
	parser reflect.Type
	// alternatives come from $ref, anyOf, oneOf or a lone allOf. They only guide Normalize.
	alternatives []*node
}

type property struct {
	name     string
	required bool
	node     *node
}

func (n *node) allows(k kinds) bool { return n == nil || n.kinds&k != 0 }

// member returns the index in properties of the quoted key, or -1, and the node for its value.
func (n *node) member(key []byte) (int, *node) {
	name := unquote(key)
	for i, p := range n.properties {
		if p.name == string(name) {
			return i, p.node
		}
	}
	return -1, n.others
}

type compiler struct {
	root    *jsonschema.Schema
	parsers map[*jsonschema.Schema]reflect.Type
	nodes   map[*jsonschema.Schema]*node
	// partial is set once a keyword has been left to the library.
	partial bool
	err     error
}

func (c *compiler) compile(s *jsonschema.Schema) *node {
	if n, done := c.nodes[s]; done || s == nil {
		return n
	}
	n := &node{kinds: anyKind}
	c.nodes[s] = n
	if s.Ref != "" { // draft-07 ignores the keywords beside it
		c.partial = true
		n.alternatives = []*node{c.compile(c.target(s.Ref))}
		return n
	}
	if reflect.DeepEqual(s, &jsonschema.Schema{Not: &jsonschema.Schema{}}) {
		n.kinds = 0
		return n
	}
	n.kinds, n.parser = c.kindsOf(s), c.parsers[s]
	n.minimum, n.maximum, n.minItems, n.maxItems = s.Minimum, s.Maximum, s.MinItems, s.MaxItems
	if !slices.ContainsFunc(s.Enum, func(v any) bool { _, isText := v.(string); return !isText && v != nil }) {
		n.enum = s.Enum
	}
	// These two keywords narrow what items and additionalProperties apply to.
	if s.PrefixItems == nil {
		n.items = c.compile(s.Items)
	}
	if s.PatternProperties == nil {
		n.others = c.compile(s.AdditionalProperties)
	}
	for _, name := range slices.Concat(s.PropertyOrder, slices.Sorted(maps.Keys(s.Properties)), s.Required) {
		if slices.ContainsFunc(n.properties, func(p property) bool { return p.name == name }) {
			continue
		}
		child := n.others
		if declared := s.Properties[name]; declared != nil {
			child = c.compile(declared)
		}
		n.properties = append(n.properties, property{name, slices.Contains(s.Required, name), child})
	}
	for _, alternative := range slices.Concat(s.AnyOf, s.OneOf) {
		n.alternatives = append(n.alternatives, c.compile(alternative))
	}
	if len(s.AllOf) == 1 && n.alternatives == nil {
		n.alternatives = []*node{c.compile(s.AllOf[0])}
	}
	if hasOtherKeywords(*s) || s.Enum != nil && n.enum == nil {
		c.partial = true
	}
	return n
}

// target returns the schema that a plain local reference names, or nil.
func (c *compiler) target(ref string) *jsonschema.Schema {
	if name, ok := strings.CutPrefix(ref, "#/$defs/"); ok {
		return c.root.Defs[name]
	}
	if name, ok := strings.CutPrefix(ref, "#/definitions/"); ok {
		return c.root.Definitions[name]
	}
	if ref == "#" {
		return c.root
	}
	return nil
}

func (c *compiler) kindsOf(s *jsonschema.Schema) kinds {
	names := s.Types
	if s.Type != "" {
		names = []string{s.Type}
	}
	if names == nil {
		return anyKind
	}
	var set kinds
	for _, name := range names {
		if bit := slices.Index(kindNames(), name); bit >= 0 {
			set |= 1 << bit
		} else {
			c.err = fmt.Errorf("unknown type %q: the types are %s", name, strings.Join(kindNames(), ", "))
		}
	}
	return set
}

// hasOtherKeywords clears what a node covers and what only annotates, and looks at the rest, so
// that a keyword which the library gains later is never skipped.
func hasOtherKeywords(s jsonschema.Schema) bool {
	s.Type, s.Types, s.Enum, s.Minimum, s.Maximum = "", nil, nil, nil, nil
	s.Items, s.MinItems, s.MaxItems = nil, nil, nil
	s.Properties, s.PropertyOrder, s.Required, s.AdditionalProperties = nil, nil, nil, nil
	s.Schema, s.Title, s.Description, s.Comment, s.Format, s.ContentEncoding = "", "", "", "", "", ""
	s.Default, s.Examples, s.Extra = nil, nil, nil
	return !reflect.ValueOf(s).IsZero()
}
