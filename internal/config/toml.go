package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// Every node holds its whole path, so the bound on that bounds depth and memory too.
const maxKeyBytes = 256

var (
	bareKey    = regexp.MustCompile(`^[\w-]+$`)
	assignment = regexp.MustCompile(`^\s*([\w.-]+)\s*=\s*(\S?)`)
)

// readTOML returns the file's top-level table. No path gives an empty one.
func readTOML(path string) (table, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	doc := &document{path: path, lines: map[string]int{}, counts: map[string]int{}}
	if err := doc.locateKeys(text); err != nil {
		return nil, err
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return nil, syntaxError(path, text, err)
	}
	top := doc.table(values, "", 1)
	return top, doc.err
}

// syntaxError leaves out the library's excerpt of the file, which may hold a key.
func syntaxError(path string, text []byte, err error) error {
	problem := strings.TrimPrefix(err.Error(), "toml: ")
	located, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: not valid TOML: %s", path, problem)
	}
	line, _ := located.Position()
	match := assignment.FindSubmatch(bytes.Split(text, []byte("\n"))[line-1])
	if match == nil {
		return fmt.Errorf("%s:%d: not valid TOML: %s", path, line, problem)
	}
	if !bytes.ContainsAny(match[2], `"'[{`) && !strings.Contains(problem, "already") {
		problem += ` (text, a duration and ${VAR} go in "straight quotes")`
	}
	return fmt.Errorf("%s:%d: %s: not valid TOML: %s", path, line, match[1], problem)
}

// A document knows the line of each dotted key, which the library's decoder does not tell.
type document struct {
	path  string
	lines map[string]int
	// counts holds how many tables each array of tables has so far.
	counts map[string]int
	err    error
}

// locateKeys stops at a syntax error, which decoding reports.
func (d *document) locateKeys(text []byte) error {
	var parser unstable.Parser
	parser.Reset(text)
	line, offset := 1, 0
	var section string
	for parser.NextExpression() {
		expression := parser.Expression()
		var prefix string
		if expression.Kind == unstable.KeyValue {
			prefix = section
		}
		for parts := expression.Key(); parts.Next(); {
			start := int(parts.Node().Raw.Offset)
			line, offset = line+bytes.Count(text[offset:start], []byte("\n")), start
			dotted := prefix + quoteKey(string(parts.Node().Data))
			if len(dotted) > maxKeyBytes {
				return d.tooLong(line)
			}
			d.lines[dotted] = cmp.Or(d.lines[dotted], line)
			if expression.Kind == unstable.ArrayTable && parts.IsLast() {
				d.counts[dotted]++
			}
			if count := d.counts[dotted]; count > 0 {
				dotted = fmt.Sprintf("%s[%d]", dotted, count-1)
			}
			prefix = dotted + "."
		}
		if expression.Kind != unstable.KeyValue {
			section = prefix
		}
	}
	return nil
}

func (d *document) tooLong(line int) error {
	return fmt.Errorf("%s:%d: a key, with the tables that it is in, is longer than %d bytes", d.path, line, maxKeyBytes)
}

// table returns the values in the file's order. What is inside an inline table takes its line.
func (d *document) table(values map[string]any, prefix string, line int) table {
	keys := slices.Sorted(maps.Keys(values))
	lines := make(map[string]int, len(keys))
	for _, key := range keys {
		lines[key] = cmp.Or(d.lines[prefix+quoteKey(key)], line)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return lines[a] - lines[b] })
	nodes := make(table, len(keys))
	for i, key := range keys {
		nodes[i] = d.node(key, values[key], prefix+quoteKey(key), lines[key])
	}
	return nodes
}

func (d *document) node(key string, value any, dotted string, line int) *node {
	if len(dotted) > maxKeyBytes {
		d.err = d.tooLong(line)
		return nil
	}
	n := &node{key: key, where: fmt.Sprintf("%s:%d: %s", d.path, line, dotted), value: value}
	switch value := value.(type) {
	case map[string]any:
		n.value = d.table(value, dotted+".", line)
	case []any:
		items := make(array, len(value))
		for i, item := range value {
			items[i] = d.node(key, item, fmt.Sprintf("%s[%d]", dotted, i), line)
		}
		n.value = items
	}
	return n
}

func quoteKey(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return strconv.Quote(key)
}
