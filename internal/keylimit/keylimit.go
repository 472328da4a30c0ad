// Package keylimit refuses a mapping that would keep a decoder busy for minutes. The YAML and TOML decoders
// compare each key with all its siblings, and cannot be cancelled.
package keylimit

import (
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

const maxKeys = 10_000

// YAML checks each mapping under a node that is parsed and not yet decoded.
func YAML(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*maxKeys {
		return fmt.Errorf("line %d: a mapping has over %d keys", node.Line, maxKeys)
	}
	for _, child := range node.Content {
		if err := YAML(child); err != nil {
			return err
		}
	}
	return nil
}

// TOML checks each table of a document. It leaves mistakes of syntax to the decoder.
func TOML(text []byte) error {
	var parser unstable.Parser
	parser.Reset(text)
	root := table{}
	for section := root; parser.NextExpression(); {
		var fits bool
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			fits = section.add(expression)
		case unstable.ArrayTable:
			section, fits = root.descend(expression)
			clear(section) // Each item has keys of its own.
		default:
			section, fits = root.descend(expression)
		}
		if !fits {
			return fmt.Errorf("a table has over %d keys", maxKeys)
		}
	}
	return nil
}

type table map[string]table

func (t table) descend(keyed *unstable.Node) (inner table, fits bool) {
	for keys := keyed.Key(); keys.Next(); {
		key := string(keys.Node().Data)
		if t[key] == nil {
			t[key] = table{}
		}
		if len(t) > maxKeys {
			return nil, false
		}
		t = t[key]
	}
	return t, true
}

func (t table) add(node *unstable.Node) (fits bool) {
	if node.Kind == unstable.KeyValue {
		inner, fits := t.descend(node)
		return fits && inner.add(node.Value())
	}
	for children := node.Children(); children.Next(); {
		if node.Kind == unstable.Array {
			clear(t)
		}
		if !t.add(children.Node()) {
			return false
		}
	}
	return true
}
