package lift

import (
	"encoding/json"
	"iter"
	"reflect"

	"github.com/tenon-go/tenon/internal/plainjson"
)

// Decode decodes JSON that is given in parts, without joining its long strings. One that several parts have at the
// same address is decoded once. It reports false if the JSON must be decoded whole, which also gives any error.
func Decode[T any](parts iter.Seq[[]byte]) (value T, ok bool) {
	d := decoder{markerAt: map[*byte][]byte{}}
	var lean []byte
	for part := range parts {
		lean = appendReplacing(lean, part, d.mark)
	}
	if plainjson.Decode(lean, &value) != nil {
		return value, false
	}
	d.texts = make([]string, len(d.literals))
	value, ok = rewrite(value, d.restore)
	return value, ok && d.met == d.markers.countIn(lean)
}

type decoder struct {
	markers  markers
	markerAt map[*byte][]byte
	// literals has the JSON that each marker stands for, and texts what it says once that is known.
	literals [][]byte
	texts    []string
	met      int
}

func (d *decoder) mark(literal []byte) []byte {
	if len(literal) < minBytes {
		return literal
	}
	if d.markerAt[&literal[0]] == nil {
		d.markerAt[&literal[0]], d.literals = []byte(`"`+d.markers.next()+`"`), append(d.literals, literal)
	}
	return d.markerAt[&literal[0]]
}

func (d *decoder) restore(leaf reflect.Value) (changed reflect.Value) {
	if isRaw(leaf.Type()) {
		return bytesAs(leaf.Type(), appendReplacing(nil, leaf.Bytes(), d.unmark))
	}
	i, ok := d.markers.inLeaf(leaf)
	var data []byte
	switch {
	case !ok:
	case leaf.Kind() == reflect.Slice:
		if json.Unmarshal(d.literals[i], &data) == nil {
			d.met++
			return bytesAs(leaf.Type(), data)
		}
	case d.texts[i] != "" || json.Unmarshal(d.literals[i], &d.texts[i]) == nil:
		d.met++
		return stringAs(leaf.Type(), d.texts[i])
	}
	return changed
}

func (d *decoder) unmark(literal []byte) []byte {
	i, ok := d.markers.inLiteral(literal)
	if !ok {
		return literal
	}
	d.met++
	return d.literals[i]
}
