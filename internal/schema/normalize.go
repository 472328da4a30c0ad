package schema

import (
	"bytes"
	"encoding/json"
)

// maxDepth bounds Normalize's way through a recursive schema. What lies deeper is left to Check.
const maxDepth = 64

// Normalize undoes three slips that models make, where the schema leaves no doubt:
//
//   - an array or object that was sent as a string is unwrapped, unless a string is allowed there;
//   - an optional field that is null is dropped, unless null is allowed there;
//   - 3.0 becomes 3 where an integer is wanted.
//
// All other values keep their text and order. If nothing changes, or data is not JSON, it returns
// data itself.
func (s Shape) Normalize(data []byte) []byte {
	if !MayNeedNormalizing(data) || !json.Valid(data) {
		return data
	}
	if changed := s.root.normalize(bytes.TrimSpace(data), maxDepth); changed != nil {
		return changed
	}
	return data
}

// MayNeedNormalizing is false if no schema's Normalize would change data. It does not allocate.
func MayNeedNormalizing(data []byte) bool {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case 'n', '.': // outside a string: null or a fraction
			return true
		case '"':
			if mayWrap(data[i+1:]) {
				return true
			}
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		}
	}
	return false
}

// mayWrap looks at the start of a string's content. An escape may stand for a space or a bracket.
func mayWrap(content []byte) bool {
	content = bytes.TrimLeft(content, " ")
	return len(content) > 0 && (content[0] == '[' || content[0] == '{' || content[0] == '\\')
}

// normalize returns nil if the value stays as it is.
func (n *node) normalize(value []byte, depth int) []byte {
	if n == nil || depth == 0 {
		return nil
	}
	switch kind := kindOf(value); kind {
	case kindString:
		if !mayWrap(value[1:]) || n.admits(kindString) {
			return nil
		}
		inner := bytes.Trim(unquote(value), " \t\r\n")
		if !json.Valid(inner) || !n.admits(kindOf(inner)&(kindArray|kindObject)) {
			return nil
		}
		if changed := n.normalize(inner, depth-1); changed != nil {
			return changed
		}
		return inner
	case kindNumber:
		whole, fraction, found := bytes.Cut(value, []byte("."))
		if found && len(bytes.Trim(fraction, "0")) == 0 && n.admits(kindInteger) && !n.admits(kindNumber) {
			return whole
		}
	case kindArray, kindObject:
		if shape := n.describing(kind); shape != nil {
			return shape.normalizeContainer(value, depth-1)
		}
	}
	return nil
}

func (n *node) normalizeContainer(value []byte, depth int) []byte {
	var out []byte // nil until the first change
	entries := inside(value)
	for {
		start := len(value) - 1 - len(entries.rest)
		var key []byte
		child, optional := n.items, false
		if value[0] == '{' {
			if key = entries.next(); key != nil {
				var index int
				index, child = n.member(key)
				optional = index >= 0 && !n.properties[index].required
			}
		}
		entry := entries.next()
		if entry == nil {
			break
		}
		drop := optional && kindOf(entry) == kindNull && !child.admits(kindNull)
		if changed := child.normalize(entry, depth); changed != nil || drop {
			if entry = changed; out == nil {
				out = append(make([]byte, 0, len(value)), value[:start]...)
			}
		}
		if out == nil || drop {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		if key != nil {
			out = append(append(out, key...), ':')
		}
		out = append(out, entry...)
	}
	if out == nil {
		return nil
	}
	return append(out, value[len(value)-1])
}

// admits reports whether some value of that kind may match the node and one of its alternatives.
func (n *node) admits(kind kinds) bool {
	budget := maxDepth
	count, _ := n.shapes(kind, &budget)
	return count > 0
}

// describing returns the one node that describes values of that kind, or nil if there is doubt.
func (n *node) describing(kind kinds) *node {
	budget := maxDepth
	if count, shape := n.shapes(kind, &budget); count == 1 {
		return shape
	}
	return nil
}

// shapes counts the alternatives that admit a kind, and returns one of them. Once it has visited
// budget nodes, as it does in a cycle of references, it assumes that anything is allowed.
func (n *node) shapes(kind kinds, budget *int) (count int, shape *node) {
	*budget--
	switch {
	case n == nil || *budget < 0:
		return 1, nil
	case !n.allows(kind), n.enum != nil && kind == kindNull && !n.lists([]byte("null")):
		return 0, nil
	case n.alternatives == nil, kind == kindObject && n.properties != nil, kind == kindArray && n.items != nil:
		return 1, n
	}
	for _, alternative := range n.alternatives {
		if more, found := alternative.shapes(kind, budget); more > 0 {
			count, shape = count+more, found
		}
	}
	return count, shape
}
