package schema

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// cursor steps through the inside of an array or object that is known to be valid JSON. It yields
// the text of each element, or of each key and value in turn.
type cursor struct{ rest []byte }

func inside(container []byte) cursor { return cursor{container[1 : len(container)-1]} }

// next returns nil at the end.
func (c *cursor) next() []byte {
	for len(c.rest) > 0 && isSeparator(c.rest[0]) {
		c.rest = c.rest[1:]
	}
	if len(c.rest) == 0 {
		return nil
	}
	end, depth := 0, 0
	for ; end < len(c.rest) && (depth > 0 || !isSeparator(c.rest[end])); end++ {
		switch c.rest[end] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			for end++; c.rest[end] != '"'; end++ {
				if c.rest[end] == '\\' {
					end++
				}
			}
		}
	}
	value := c.rest[:end]
	c.rest = c.rest[end:]
	return value
}

func isSeparator(b byte) bool { return b <= ' ' || b == ',' || b == ':' }

// kindOf returns the type of a valid JSON value. Every number is a kindNumber.
func kindOf(value []byte) kinds {
	switch value[0] {
	case '"':
		return kindString
	case '{':
		return kindObject
	case '[':
		return kindArray
	case 't', 'f':
		return kindBoolean
	case 'n':
		return kindNull
	}
	return kindNumber
}

// unquote returns the content of a valid JSON string.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // cannot fail on a valid string
	return []byte(text)
}

func isPlainInteger(number []byte) bool { return !bytes.ContainsAny(number, ".eE") }
