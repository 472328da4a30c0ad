package document

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tenon-go/tenon/internal/keylimit"
)

// tomlTable says where keys can be added to a table. Its node's end is that of its last line, tables
// inside it included.
type tomlTable struct {
	// prefix is what its dotted keys start with.
	prefix string
	// lastKey is the last value written directly in it.
	lastKey *Node
	// inline is the inline table that holds its dotted keys, if one does.
	inline *Node
}

type tomlFormat struct{ *Document }

func parseTOML(d *Document) error {
	if err := keylimit.TOML([]byte(d.src)); err != nil {
		return err
	}
	// The decoder checks what the parser does not: keys given twice, ranges and dates.
	if err := toml.Unmarshal([]byte(d.src), new(map[string]any)); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return fmt.Errorf("line %d: %s", line, message)
		}
		return errors.New(message)
	}
	f := tomlFormat{d}
	d.editor = f
	root := &Node{Kind: Map, layout: block, table: &tomlTable{}}
	d.Root.add(root)
	var parser unstable.Parser
	parser.Reset([]byte(d.src))
	for section := root; parser.NextExpression(); {
		var end int
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			end = f.readPair(section, expression).end
		} else {
			section = f.readHeader(root, expression)
			end = section.end
		}
		for table := section; table != d.Root; table = table.parent {
			table.end = end
		}
	}
	return parser.Error()
}

func (f tomlFormat) readKeys(expression *unstable.Node) (keys []*Node) {
	for parts := expression.Key(); parts.Next(); {
		part := parts.Node()
		start := int(part.Raw.Offset)
		keys = append(keys, &Node{Kind: String, Value: string(part.Data), start: start, end: start + int(part.Raw.Length)})
	}
	f.keys = append(f.keys, keys...)
	return keys
}

// child returns the table or array of tables under key, which it adds if need be.
func (f tomlFormat) child(parent, key *Node, kind Kind, form layout) *Node {
	if parent.Get(key.Value) == nil {
		parent.add(&Node{Kind: kind, Key: key, start: key.start, lead: key.start, layout: form, table: &tomlTable{}})
	}
	return parent.Get(key.Value)
}

func (f tomlFormat) readHeader(table *Node, expression *unstable.Node) *Node {
	keys := f.readKeys(expression)
	last := keys[len(keys)-1]
	for _, key := range keys[:len(keys)-1] {
		if table = f.child(table, key, Map, implicit); table.Kind == List {
			table = table.Members[len(table.Members)-1]
		}
	}
	if expression.Kind == unstable.ArrayTable {
		list := f.child(table, last, List, block)
		table = &Node{Kind: Map, table: &tomlTable{}}
		list.add(table)
	} else {
		table = f.child(table, last, Map, block)
	}
	table.layout, table.start, table.end = block, last.start, last.end
	return table
}

func (f tomlFormat) readPair(owner *Node, pair *unstable.Node) *Node {
	keys := f.readKeys(pair)
	last := keys[len(keys)-1]
	value := f.readValue(pair.Value(), f.skip(last.end, " \t="))
	value.Key, value.lead = last, keys[0].start
	table := owner
	for i, key := range keys[:len(keys)-1] {
		table = f.child(table, key, Map, dotted)
		table.table.prefix, table.table.lastKey = f.src[value.lead:keys[i+1].start], value
		if owner.layout == flow {
			table.table.inline = owner
		}
	}
	table.add(value)
	owner.table.lastKey = value
	return value
}

func (f tomlFormat) readValue(parsed *unstable.Node, start int) *Node {
	n := &Node{Kind: Other, lead: start, start: start, end: start + int(parsed.Raw.Length), Text: string(parsed.Data)}
	switch n.Value = n.Text; parsed.Kind {
	case unstable.Array, unstable.InlineTable:
		n.Kind, n.layout, n.end, n.Value, n.Text = List, flow, start+1, "", ""
		if parsed.Kind == unstable.InlineTable {
			n.Kind, n.table = Map, &tomlTable{}
		}
		for children := parsed.Children(); children.Next(); {
			if n.Kind == Map {
				n.end = f.readPair(n, children.Node()).end
			} else {
				item := f.readValue(children.Node(), f.skipBlank(n.end, ","))
				n.add(item)
				n.end = item.end
			}
		}
		n.end = f.skipBlank(n.end, ",") + 1
	case unstable.String:
		if n.Kind, n.layout = String, doubleQuoted; f.at(start, "'") {
			n.layout = singleQuoted
		}
		if strings.Contains(f.src[n.start:n.end], "\r\n") {
			n.Value = strings.ReplaceAll(n.Value, "\r\n", "\n")
		}
	case unstable.Bool:
		n.Kind = Bool
	case unstable.Integer, unstable.Float:
		n.Kind, n.Value = Number, parsed.Kind.String()+canonicalNumber(n.Text)
	default:
		n.Value = strings.ToUpper(strings.Replace(n.Text, " ", "T", 1))
		if instant, err := time.Parse(time.RFC3339Nano, n.Value); err == nil {
			n.Value = instant.Format(time.RFC3339Nano)
		}
	}
	return n
}
