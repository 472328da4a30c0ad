package document

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Fill returns the text of d with placeholders, the keys of values, replaced. A key or scalar that has
// one becomes a string, quoted as its place requires.
func Fill(d *Document, values map[string]string) (string, error) {
	var asText, asComment []string
	for placeholder, value := range values {
		asText = append(asText, placeholder, value)
		asComment = append(asComment, placeholder, phrase.OneLine(value))
	}
	f := filler{Document: d, Replacer: strings.NewReplacer(asText...)}
	expected := f.fill(d.Root, true)
	for _, key := range d.keys {
		spelled := cmp.Or(key.Text, key.Value)
		if name := f.Replace(spelled); name != spelled {
			f.splices = append(f.splices, splice{key.start, key.end, d.editor.key(key, name)})
		}
	}
	slices.SortStableFunc(f.splices, func(a, b splice) int { return a.start - b.start })
	text := strings.NewReplacer(asComment...).Replace(d.apply(f.splices))
	filled, err := Parse(d.format, text)
	if err != nil {
		return "", err
	}
	if !equal(expected, filled.Root) {
		return "", errors.New("a variable cannot be written as text at " + firstChange(expected, filled.Root, ""))
	}
	return text, nil
}

// firstChange names a place where two unequal trees differ.
func firstChange(a, b *Node, path string) string {
	if b != nil && a.Kind == b.Kind {
		for i, member := range a.Members {
			if other := counterpart(b, member, i); !equal(member, other) {
				return firstChange(member, other, memberPath(path, a, i))
			}
		}
	}
	return rootName(path)
}

type filler struct {
	*Document
	*strings.Replacer
	splices []splice
}

// fill returns n with its placeholders replaced, and notes the splices if n is written where it stands.
func (f *filler) fill(n *Node, written bool) *Node {
	written = written && !n.inherited && n.layout != alias
	result := &Node{Kind: n.Kind, Value: n.Value, tag: n.tag, documents: n.documents}
	if n.Key != nil {
		result.Key = &Node{Kind: String, Value: f.Replace(n.Key.Value)}
		if f.format == INI && n.Kind != Map {
			result.Key.Value = strings.ToLower(result.Key.Value)
		}
	}
	for _, member := range n.Members {
		if filled := f.fill(member, written); f.format != XML || filled.Value != "" || filled.Key == nil || filled.Key.Value != xmlText {
			result.add(filled) // An empty element has no text.
		}
	}
	for _, repeat := range n.repeats {
		f.fill(repeat, written)
	}
	spelled := n.Text
	if n.Kind == String {
		spelled = n.Value
	}
	if text := f.Replace(spelled); text != spelled {
		result.Kind, result.Value, result.layout = String, text, doubleQuoted
		if written {
			f.splices = append(f.splices, f.editor.replace(n, result)...)
		}
	}
	return result
}
