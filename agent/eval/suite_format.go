package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// document is a suite of any format as JSON, with the lines that its parts came from.
type document struct {
	json  []byte
	head  place
	cases []place
}

// place is where a case starts, and where each key in it, in lower case, first appears.
type place struct {
	line int
	keys map[string]int
}

func newPlace(line int) place { return place{line, map[string]int{}} }

func (p place) note(key string, line int) {
	if key = strings.ToLower(key); p.keys[key] == 0 {
		p.keys[key] = line
	}
}

func (d *document) place(i int) place {
	if i < len(d.cases) {
		return d.cases[i]
	}
	return d.head
}

func isCases(key string) bool { return strings.EqualFold(key, "cases") }

func linesDocument(data []byte) (document, error) {
	doc := document{head: newPlace(1)}
	var cases []json.RawMessage
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var raw json.RawMessage
		if err := json.Unmarshal(line, &raw); err != nil {
			return doc, fmt.Errorf("line %d: each line holds one whole case as JSON: %w", i+1, err)
		}
		cases, doc.cases = append(cases, raw), append(doc.cases, place{line: i + 1})
	}
	return doc, doc.encode(map[string]any{"cases": cases})
}

func (d *document) encode(value any) (err error) {
	d.json, err = json.Marshal(value)
	return err
}

func yamlDocument(data []byte) (document, error) {
	doc := document{head: newPlace(1)}
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return doc, doc.encode(nil)
	} else if err != nil {
		return doc, err
	}
	if err := decoder.Decode(&second); err == nil {
		return doc, fmt.Errorf("line %d: a suite is one YAML document", second.Line)
	} else if !errors.Is(err, io.EOF) {
		return doc, err
	}
	doc.walkYAML(root.Content[0], doc.head, true)
	var value any
	if err := root.Decode(&value); err != nil {
		return doc, err
	}
	return doc, doc.encode(value)
}

// walkYAML notes lines, and keeps keys and dates the text that they were written as.
func (d *document) walkYAML(node *yaml.Node, at place, top bool) {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		switch inMap := node.Kind == yaml.MappingNode; {
		case inMap && i%2 == 0:
			at.note(child.Value, child.Line)
			if child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
				child.Tag = "!!str"
			}
		case inMap && top && isCases(node.Content[i-1].Value):
			for _, item := range child.Content {
				d.cases = append(d.cases, newPlace(item.Line))
				d.walkYAML(item, d.cases[len(d.cases)-1], false)
			}
		default:
			d.walkYAML(child, at, false)
		}
	}
}

func tomlDocument(data []byte) (document, error) {
	walk := tomlWalk{document: document{head: newPlace(1)}, data: data, line: 1}
	var value map[string]any
	if err := toml.Unmarshal(data, &value); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return document{}, err
	}
	var parser unstable.Parser
	parser.Reset(data)
	for at := walk.head; parser.NextExpression(); {
		node := parser.Expression()
		keys := node.Key()
		keys.Next()
		first, line := string(keys.Node().Data), walk.lineOf(keys.Node())
		switch opensCases := isCases(first) && keys.IsLast(); {
		case node.Kind == unstable.ArrayTable && opensCases:
			at = walk.startCase(line)
		case node.Kind == unstable.KeyValue && opensCases && walk.cases == nil:
			walk.head.note(first, line)
			for items := node.Value().Children(); items.Next(); {
				walk.noteKeys(items.Node(), walk.startCase(walk.lineOf(items.Node())))
			}
		case node.Kind != unstable.KeyValue && !isCases(first):
			walk.head.note(first, line)
		default:
			walk.noteKeys(node, at)
		}
	}
	err := walk.encode(value)
	return walk.document, err
}

// tomlWalk counts lines as it goes, since the parser counts from the top for each node.
type tomlWalk struct {
	document
	data         []byte
	offset, line int
}

func (w *tomlWalk) lineOf(node *unstable.Node) int {
	if offset := int(node.Raw.Offset); offset > w.offset {
		w.line, w.offset = w.line+bytes.Count(w.data[w.offset:offset], []byte("\n")), offset
	}
	return w.line
}

func (w *tomlWalk) startCase(line int) place {
	w.cases = append(w.cases, newPlace(line))
	return w.cases[len(w.cases)-1]
}

func (w *tomlWalk) noteKeys(node *unstable.Node, at place) {
	switch node.Kind {
	case unstable.KeyValue, unstable.Table, unstable.ArrayTable:
		for keys := node.Key(); keys.Next(); {
			at.note(string(keys.Node().Data), w.lineOf(keys.Node()))
		}
		if node.Kind == unstable.KeyValue {
			w.noteKeys(node.Value(), at)
		}
	case unstable.Array, unstable.InlineTable:
		for children := node.Children(); children.Next(); {
			w.noteKeys(children.Node(), at)
		}
	}
}
