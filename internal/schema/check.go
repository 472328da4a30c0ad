package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
)

// check holds a valid JSON value against the node. In the common cases it allocates only to report.
func (n *node) check(value []byte) problems {
	if n == nil {
		return nil
	}
	kind := kindOf(value)
	switch {
	case n.enum != nil && !n.lists(value):
		return n.mismatch(value)
	case kind == kindNumber:
		return n.checkNumber(value)
	case !n.allows(kind):
		return n.mismatch(value)
	case kind == kindObject:
		return n.checkObject(value)
	case kind == kindArray:
		return n.checkArray(value)
	case kind == kindString && n.parser != nil:
		if err := json.Unmarshal(value, reflect.New(n.parser).Interface()); err != nil {
			return problemf("is not valid: %s", abridge(err.Error(), maxLibraryMessage))
		}
	}
	return nil
}

func (n *node) lists(value []byte) bool {
	kind := kindOf(value)
	for _, allowed := range n.enum {
		text, isText := allowed.(string)
		if isText && kind == kindString && text == string(unquote(value)) || !isText && kind == kindNull {
			return true
		}
	}
	return false
}

// maxExactDigits is how many digits of an integer a float64 always holds.
const maxExactDigits = 15

func (n *node) checkNumber(value []byte) problems {
	whole, unbounded := isPlainInteger(value), n.minimum == nil && n.maximum == nil
	var low, high bool
	switch {
	case whole && len(value) <= maxExactDigits:
		number, _ := strconv.ParseFloat(string(value), 64)
		low, high = n.minimum != nil && number < *n.minimum, n.maximum != nil && number > *n.maximum
	case unbounded && n.allows(kindNumber) && len(value) <= maxQuoted && !bytes.ContainsAny(value, "eE"):
	default:
		number, ok := new(big.Rat).SetString(string(value))
		if !ok {
			return problemf("is out of range")
		}
		whole = number.IsInt()
		low = n.minimum != nil && number.Cmp(new(big.Rat).SetFloat64(*n.minimum)) < 0
		high = n.maximum != nil && number.Cmp(new(big.Rat).SetFloat64(*n.maximum)) > 0
	}
	switch {
	case !n.allows(kindNumber) && (!whole || !n.allows(kindInteger)):
		return n.mismatch(value)
	case low:
		return problemf("must be at least %s, not %s", strconv.FormatFloat(*n.minimum, 'f', -1, 64), quote(value))
	case high:
		return problemf("must be at most %s, not %s", strconv.FormatFloat(*n.maximum, 'f', -1, 64), quote(value))
	}
	return nil
}

func (n *node) checkArray(value []byte) (found problems) {
	count, elements := 0, inside(value)
	for element := elements.next(); element != nil; element = elements.next() {
		if inner := n.items.check(element); inner != nil {
			if found = append(found, inner.under(fmt.Sprintf("[%d]", count))...); found.full() {
				return found
			}
		}
		count++
	}
	switch {
	case n.minItems != nil && count < *n.minItems:
		found = append(found, problemf("must have at least %d items, not %d", *n.minItems, count)...)
	case n.maxItems != nil && count > *n.maxItems:
		found = append(found, problemf("must have at most %d items, not %d", *n.maxItems, count)...)
	}
	return found
}

func (n *node) checkObject(value []byte) (found problems) {
	seen := make([]bool, 64) // stays on the stack
	if len(n.properties) > len(seen) {
		seen = make([]bool, len(n.properties))
	}
	members := inside(value)
	for key := members.next(); key != nil; key = members.next() {
		index, child := n.member(key)
		var inner problems
		switch member := members.next(); {
		case index >= 0 && seen[index]:
			inner = problemf("is given twice")
		case index < 0 && !child.allows(anyKind):
			inner = problemf("is unknown (%s)", n.fieldList())
		default:
			inner = child.check(member)
		}
		if index >= 0 {
			seen[index] = true
		}
		if inner != nil {
			if found = append(found, inner.under(string(unquote(key)))...); found.full() {
				return found
			}
		}
	}
	for i, p := range n.properties {
		if p.required && !seen[i] {
			found = append(found, problem{path: p.name, text: "is required (" + p.node.wanted() + ")"})
		}
	}
	return found
}

func (n *node) mismatch(value []byte) problems {
	if n.kinds == 0 {
		return problemf("is not allowed")
	}
	return problemf("must be %s, not %s", n.wanted(), quote(value))
}

// wanted says what the node allows: `an array`, `one of "a", "b"`.
func (n *node) wanted() string {
	switch {
	case n != nil && n.enum != nil:
		var values []string
		for _, value := range n.enum {
			text, _ := json.Marshal(value)
			values = append(values, string(text))
		}
		return "one of " + strings.Join(values, ", ")
	case n == nil || n.kinds == anyKind:
		return "see the schema"
	}
	var names []string
	for bit, name := range []string{"a string", "an integer", "a number", "a boolean", "an array", "an object", "null"} {
		if n.allows(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func (n *node) fieldList() string {
	var names []string
	for _, p := range n.properties {
		names = append(names, p.name)
	}
	return "allowed fields: " + cmp.Or(strings.Join(names, ", "), "none")
}
