// Package document compares and repairs YAML, JSON, TOML and .env text.
//
// Every format is read into one tree whose nodes know their place in the source. A repair splices the
// source at those places, so what it does not name keeps its bytes, and then proves itself by parsing.
package document

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The formats that can be parsed.
const (
	YAML = "yaml"
	JSON = "json"
	// JSONC is JSON with comments and trailing commas.
	JSONC = "jsonc"
	TOML  = "toml"
	Env   = "env"
)

// BOM is the byte order mark of UTF-8.
const BOM = "\uFEFF"

// Kind is the type of a value.
type Kind int

// The kinds of value. Other is a date, or a value with a YAML tag.
const (
	Null Kind = iota
	String
	Number
	Bool
	Other
	Map
	List
)

// layout is how a value is written.
type layout int

const (
	plain layout = iota
	singleQuoted
	doubleQuoted
	blockScalar
	flow     // between brackets
	block    // a line for each member; in TOML, under a header
	dotted   // a TOML table that dotted keys imply
	implicit // a TOML table that longer headers imply, or a lone pair in a YAML flow list
	alias
)

// Node is a value and its place in the source.
type Node struct {
	Kind Kind
	// Value is the same for all spellings of a scalar. Of a String, it is the text.
	Value string
	// Text is how a scalar other than a String is spelled.
	Text string
	// Members are the values of a Map or the items of a List.
	Members []*Node
	// Key is set for a member of a Map.
	Key *Node

	start, end int
	// lead is where the member starts: at its key, its dash or itself.
	lead   int
	layout layout
	tag    string
	// inFlow is set between brackets, and inherited for a member that a YAML merge key brings.
	inFlow, inherited bool
	parent            *Node
	byKey             map[string]*Node
	// table is set for TOML tables and arrays of them that are not inline.
	table *tomlTable
}

// Get returns the member of a Map with that key, or nil. The receiver may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	return n.byKey[key]
}

func (n *Node) scalar() bool { return n.Kind < Map }

func (n *Node) add(member *Node) {
	member.parent = n
	n.Members = append(n.Members, member)
	if n.Kind == Map {
		if n.byKey == nil {
			n.byKey = map[string]*Node{}
		}
		n.byKey[member.Key.Value] = member
	}
}

// withKey returns a copy of n that can be added to another collection.
func (n *Node) withKey(key *Node) *Node {
	clone := *n
	clone.Key = key
	return &clone
}

// Document is a parsed file.
type Document struct {
	// Root is a List of the file's documents. Only YAML has other than one.
	Root *Node

	format, bom, src string
	// keys holds every key as it is written; a TOML key may be written many times.
	keys   []*Node
	editor editor
	// lineStarts holds the offset at which each line starts.
	lineStarts []int
}

var loneCR = regexp.MustCompile(`\r([^\n]|$)`)

// Parse reads text, which may start with a byte order mark. No error quotes a .env file.
func Parse(format, text string) (*Document, error) {
	if strings.HasPrefix(text, "\xFF\xFE") || strings.HasPrefix(text, "\xFE\xFF") {
		return nil, errors.New("it is UTF-16; save it as UTF-8")
	}
	src := strings.TrimPrefix(text, BOM)
	d := &Document{Root: &Node{Kind: List}, format: format, bom: text[:len(text)-len(src)], src: src, lineStarts: []int{0}}
	for i := range len(src) {
		if src[i] == '\n' {
			d.lineStarts = append(d.lineStarts, i+1)
		}
	}
	if format != Env && !utf8.ValidString(src) {
		valid := 0
		for line := range strings.Lines(src) {
			if !utf8.ValidString(line) {
				break
			}
			valid += len(line)
		}
		return nil, d.errorAt(valid, "it is not UTF-8; save it as UTF-8")
	}
	if at := loneCR.FindStringIndex(src); at != nil && (format == YAML || format == TOML) {
		return nil, d.errorAt(at[0], "a line ends in CR alone; save the file with LF or CRLF")
	}
	switch format {
	case YAML:
		return d, parseYAML(d)
	case JSON, JSONC:
		return d, parseJSON(d)
	case TOML:
		return d, parseTOML(d)
	case Env:
		return d, parseEnv(d)
	}
	return nil, fmt.Errorf("unknown format %q", format)
}

// Line returns the line, from 1, on which a node starts.
func (d *Document) Line(n *Node) int { return d.lineOf(n.start) }

func (d *Document) lineOf(offset int) int {
	line, _ := slices.BinarySearch(d.lineStarts, offset+1)
	return line
}

func (d *Document) errorAt(offset int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", d.lineOf(offset), fmt.Sprintf(format, args...))
}

// addMember adds a value to a map whose keys must differ.
func (d *Document) addMember(parent, key, value *Node) error {
	if parent.Get(key.Value) != nil {
		return d.errorAt(key.start, "the key %q is given twice", key.Value)
	}
	value.Key, value.lead = key, key.start
	d.keys = append(d.keys, key)
	parent.add(value)
	return nil
}

// canonicalNumber gives one spelling to equal numbers, without rounding long ones to a float64.
func canonicalNumber(text string) string {
	text = strings.ReplaceAll(text, "_", "")
	number := new(big.Float).SetPrec(1024)
	if whole, ok := new(big.Int).SetString(text, 0); ok {
		number.SetInt(whole)
	} else if _, ok := number.SetString(text); !ok {
		return strings.ToLower(strings.TrimPrefix(text, "+"))
	}
	return number.Text('p', 0)
}
