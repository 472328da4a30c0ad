package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

type jsonFormat struct {
	*Document
	decoder *json.Decoder
}

const jsonString = `"(?:[^"\\]|\\.)*"`

var (
	stringOrComment       = regexp.MustCompile(jsonString + `|//[^\r\n]*|/\*(?s:.*?)\*/`)
	stringOrTrailingComma = regexp.MustCompile(jsonString + `|,\s*[\]}]`)
)

// standardJSON puts spaces for the comments and trailing commas of JSONC, so that all else keeps its offset.
func standardJSON(src string) string {
	src = stringOrComment.ReplaceAllStringFunc(src, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return strings.Repeat(" ", len(match))
	})
	return stringOrTrailingComma.ReplaceAllStringFunc(src, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return " " + match[1:]
	})
}

func parseJSON(d *Document) error {
	src := d.src
	if d.format == JSONC {
		src = standardJSON(src)
	}
	if err := json.Unmarshal([]byte(src), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return d.errorAt(max(int(syntax.Offset)-1, 0), "%v", err)
		}
		return err
	}
	f := jsonFormat{d, json.NewDecoder(strings.NewReader(src))}
	f.decoder.UseNumber()
	d.editor = f
	root, err := f.read()
	if err == nil {
		d.Root.add(root)
	}
	return err
}

func (f jsonFormat) read() (*Node, error) {
	n := &Node{start: f.skipBlank(int(f.decoder.InputOffset()), ",:")}
	token, err := f.decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		err = f.readMembers(n, token)
	case string:
		n.Kind, n.Value = String, token
	case json.Number:
		n.Kind, n.Text, n.Value = Number, token.String(), canonicalNumber(token.String())
	case bool:
		n.Kind, n.Text, n.Value = Bool, fmt.Sprint(token), fmt.Sprint(token)
	default:
		n.Text = "null"
	}
	n.lead, n.end = n.start, int(f.decoder.InputOffset())
	return n, err
}

func (f jsonFormat) readMembers(n *Node, opening json.Delim) error {
	n.Kind, n.layout = List, flow
	if opening == '{' {
		n.Kind = Map
	}
	for f.decoder.More() {
		first, err := f.read()
		if err != nil {
			return err
		}
		if n.Kind == List {
			n.add(first)
			continue
		}
		value, err := f.read()
		if err != nil {
			return err
		}
		if err := f.addMember(n, first, value); err != nil {
			return err
		}
	}
	_, err := f.decoder.Token()
	return err
}

func (f jsonFormat) replace(old, value *Node) edit {
	text := f.write(value, f.step(old.parent))
	return edit{{old.start, old.end, indented(text, f.indentAt(old.start))}}
}

func (f jsonFormat) insert(parent *Node, index int, members []*Node) edit {
	if parent == f.Root {
		return nil
	}
	if len(parent.Members) == 0 && strings.Contains(f.src[parent.start:parent.end], "/") { // It holds only comments.
		indent := f.indentAt(parent.start) + cmp.Or(f.step(parent.parent), "  ")
		lines := each(members, func(member *Node) string { return indent + f.member(member, ": ", "") })
		return insertAt(len(strings.TrimRight(f.src[:parent.end-1], " \t\r\n")), "\n"+strings.Join(lines, ",\n"))
	}
	if len(parent.Members) == 0 {
		return f.replace(parent, &Node{Kind: parent.Kind, Members: members})
	}
	step, indent, colon := f.step(parent), f.indentAt(parent.Members[0].lead), ": "
	if first := parent.Members[0]; first.Key != nil && first.start-first.Key.end <= len(" : ") {
		colon = strings.ReplaceAll(f.src[first.Key.end:first.start], "\r", "")
	}
	return f.flowInsert(parent, index, each(members, func(member *Node) string {
		return indented(f.member(member, colon, step), indent)
	}))
}

func (f jsonFormat) remove(list *Node, index int) edit { return f.flowRemove(list, index) }

func (jsonFormat) key(_ *Node, name string) string { return quote(name) }

// step returns by how much the members of a collection are indented, or "" if they share a line.
func (f jsonFormat) step(parent *Node) string {
	if parent == f.Root {
		return "  "
	}
	if lead := parent.Members[0].lead; f.startsLine(lead) {
		return strings.TrimPrefix(f.indentAt(lead), f.indentAt(parent.start))
	}
	return ""
}

func (f jsonFormat) member(n *Node, colon, step string) string {
	if n.Key == nil {
		return f.write(n, step)
	}
	return quote(n.Key.Value) + colon + f.write(n, step)
}

func (f jsonFormat) write(n *Node, step string) string {
	if n.Kind == String {
		return quote(n.Value)
	} else if n.scalar() {
		return n.Text
	}
	members := each(n.Members, func(member *Node) string { return f.member(member, ": ", step) })
	if step == "" || len(members) == 0 {
		return bracketed(n, strings.Join(members, ", "))
	}
	return bracketed(n, indented("\n"+strings.Join(members, ",\n"), step)+"\n")
}

func bracketed(n *Node, inside string) string {
	if n.Kind == Map {
		return "{" + inside + "}"
	}
	return "[" + inside + "]"
}

// quote writes a double-quoted string that JSON, YAML and TOML read alike.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			out.WriteString(`\` + `"\nrt`[i:i+1])
		case unprintable(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func unprintable(r rune) bool {
	return r < ' ' || r >= 0x7F && r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF
}
