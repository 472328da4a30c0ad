package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Object is a JSON object that keeps the order of its members. A model writes an answer's fields in
// the order of the schema, so a map would put its conclusion before its reasons.
type Object []Member

// Member is one entry of an [Object].
type Member struct {
	Key   string
	Value json.RawMessage
}

// ParseObject returns the members of valid JSON, and whether it is an object.
func ParseObject(data json.RawMessage) (Object, bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, false
	}
	var object Object
	for decoder.More() {
		key, _ := decoder.Token()
		var member Member
		if member.Key, _ = key.(string); decoder.Decode(&member.Value) != nil {
			return nil, false
		}
		object = append(object, member)
	}
	return object, true
}

// Get returns the value of a key, or nil.
func (o Object) Get(key string) json.RawMessage {
	if i := slices.IndexFunc(o, func(m Member) bool { return m.Key == key }); i >= 0 {
		return o[i].Value
	}
	return nil
}

// With returns the object with a key set.
func (o Object) With(key string, value json.RawMessage) Object {
	return append(slices.DeleteFunc(o, func(m Member) bool { return m.Key == key }), Member{key, value})
}

// JSON returns the object's text.
func (o Object) JSON() json.RawMessage {
	out := []byte{'{'}
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, Quote(member.Key)...), ':'), member.Value...)
	}
	return append(out, '}')
}

// Quote returns text as a JSON string.
func Quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return quoted
}

// MapSchema returns a JSON Schema in which change has replaced each subschema, and then the schema itself.
func MapSchema(schema json.RawMessage, change func(Object) Object) json.RawMessage {
	node, ok := ParseObject(schema)
	if !ok {
		return schema
	}
	for i, member := range node {
		switch member.Key {
		case "items", "additionalProperties":
			node[i].Value = MapSchema(member.Value, change)
		case "properties", "$defs", "definitions":
			children, _ := ParseObject(member.Value)
			for j := range children {
				children[j].Value = MapSchema(children[j].Value, change)
			}
			node[i].Value = children.JSON()
		case "anyOf", "oneOf", "allOf":
			var children []json.RawMessage
			if json.Unmarshal(member.Value, &children) == nil {
				for j := range children {
					children[j] = MapSchema(children[j], change)
				}
				node[i].Value, _ = json.Marshal(children)
			}
		}
	}
	return change(node).JSON()
}

// Describe moves the members of a schema that a server cannot take into its description, where the model
// still reads them.
func Describe(node Object, unfit func(Member) bool) Object {
	var kept, moved Object
	for _, member := range node {
		if unfit(member) {
			moved = append(moved, member)
		} else {
			kept = append(kept, member)
		}
	}
	if len(moved) == 0 {
		return node
	}
	description := Unquote(kept.Get("description")) + " " + string(moved.JSON())
	return kept.With("description", Quote(strings.TrimSpace(description)))
}

// Keyed returns the test for a member that has one of the keys.
func Keyed(keys ...string) func(Member) bool {
	return func(member Member) bool { return slices.Contains(keys, member.Key) }
}

// IsObjectSchema reports whether a schema describes a JSON object, perhaps a nullable one.
func IsObjectSchema(node Object) bool { return bytes.Contains(node.Get("type"), []byte(`"object"`)) }
