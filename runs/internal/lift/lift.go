// Package lift takes the long strings and byte slices out of a value, and puts them back. A result can then go
// through JSON without its texts and files, which would come back unchanged, being copied several times on the way.
package lift

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"unicode/utf8"

	"github.com/tenon-go/tenon/internal/plainjson"
)

const minBytes = 256

// A Text is what JSON writes as one long string. One of its fields is set.
type Text struct {
	String string
	Bytes  []byte
}

// JSON returns the text as a JSON string, in the memory of buf.
func (t Text) JSON(buf *bytes.Buffer) []byte {
	if t.Bytes == nil {
		literal, _ := plainjson.EncodeIn(buf, t.String) // A string always encodes.
		return literal
	}
	buf.Reset()
	buf.Grow(base64.StdEncoding.EncodedLen(len(t.Bytes)) + len(`""`))
	return append(base64.StdEncoding.AppendEncode(append(buf.AvailableBuffer(), '"'), t.Bytes), '"')
}

// Texts are those that were taken out of a value. The zero value has none.
type Texts struct {
	markers markers
	List    []Text
}

// Out returns a copy of value with a short marker for each text. It leaves value as it is.
func Out[T any](value T) (T, Texts) {
	var texts Texts
	lean, ok := rewrite(value, func(leaf reflect.Value) (changed reflect.Value) {
		switch {
		case leaf.Len() < minBytes || isRaw(leaf.Type()):
		case leaf.Kind() == reflect.Slice:
			texts.List = append(texts.List, Text{Bytes: leaf.Bytes()})
			marker, _ := base64.StdEncoding.DecodeString(texts.markers.next()) // A marker is base64.
			return bytesAs(leaf.Type(), marker)
		case utf8.ValidString(leaf.String()): // JSON changes invalid bytes.
			texts.List = append(texts.List, Text{String: leaf.String()})
			return stringAs(leaf.Type(), texts.markers.next())
		}
		return changed
	})
	if !ok {
		return value, Texts{}
	}
	return lean, texts
}

// Back puts the texts into lean, which was decoded from data. It reports false unless it met every marker of data.
func Back[T any](lean T, data []byte, texts Texts) (T, bool) {
	if len(texts.List) == 0 {
		return lean, true
	}
	met := 0
	value, ok := rewrite(lean, func(leaf reflect.Value) (changed reflect.Value) {
		i, ok := texts.markers.inLeaf(leaf)
		if !ok || (leaf.Kind() == reflect.Slice) != (texts.List[i].Bytes != nil) {
			return changed
		}
		if met++; leaf.Kind() == reflect.Slice {
			return bytesAs(leaf.Type(), texts.List[i].Bytes)
		}
		return stringAs(leaf.Type(), texts.List[i].String)
	})
	return value, ok && met == texts.markers.countIn(data)
}

// Resolve returns the JSON of the text that a JSON string marks, in the memory of buf, or else that string.
func (t Texts) Resolve(buf *bytes.Buffer, literal []byte) []byte {
	if i, ok := t.markers.inLiteral(literal); ok {
		return t.List[i].JSON(buf)
	}
	return literal
}

// Fill returns valid JSON with the texts in place of their markers, or false if that would be over limit bytes.
func (t Texts) Fill(data []byte, limit int) ([]byte, bool) {
	if len(t.List) == 0 {
		return data, len(data) <= limit
	}
	var buf bytes.Buffer
	size := len(data)
	out := appendReplacing(nil, data, func(literal []byte) []byte {
		if size > limit {
			return literal
		}
		text := t.Resolve(&buf, literal)
		size += len(text) - len(literal)
		return text
	})
	return out, size <= limit
}

// appendReplacing appends JSON to out, with what replace returns for each string that is no key.
func appendReplacing(out, data []byte, replace func(literal []byte) []byte) []byte {
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + plainjson.StringLength(data[start:])
		literal := data[start:end]
		if end == len(data) || data[end] != ':' {
			literal = replace(literal)
		}
		out, data = append(append(out, data[:start]...), literal...), data[end:]
	}
}
