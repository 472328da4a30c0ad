// Package keylimit refuses a mapping that would keep a decoder busy for minutes. The YAML and TOML decoders
// compare each key with all its siblings, and cannot be cancelled.
package keylimit

import (
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

const (
	maxKeys  = 10_000
	maxDepth = 1000
)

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

// TOML checks each table of a document, and how deep its keys are nested. It leaves syntax errors to the decoder.
func TOML(text []byte) (err error) {
	var parser unstable.Parser
	parser.Reset(text)
	root := table{keys: map[string]table{}}
	for section := root; err == nil && parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			err = section.add(expression)
		case unstable.ArrayTable:
			section, err = root.descend(expression)
			clear(section.keys) // Each item has keys of its own.
		default:
			section, err = root.descend(expression)
		}
	}
	return err
}

type table struct {
	keys  map[string]table
	depth int
}

func (t table) descend(keyed *unstable.Node) (table, error) {
	for keys := keyed.Key(); keys.Next(); {
		key := string(keys.Node().Data)
		if _, known := t.keys[key]; !known {
			t.keys[key] = table{keys: map[string]table{}, depth: t.depth + 1}
		}
		if len(t.keys) > maxKeys {
			return table{}, fmt.Errorf("a table has over %d keys", maxKeys)
		}
		if t = t.keys[key]; t.depth > maxDepth {
			return table{}, fmt.Errorf("keys are nested over %d deep", maxDepth)
		}
	}
	return t, nil
}

func (t table) add(node *unstable.Node) error {
	if node.Kind == unstable.KeyValue {
		inner, err := t.descend(node)
		if err != nil {
			return err
		}
		return inner.add(node.Value())
	}
	for children := node.Children(); children.Next(); {
		if node.Kind == unstable.Array {
			clear(t.keys)
		}
		if err := t.add(children.Node()); err != nil {
			return err
		}
	}
	return nil
}
