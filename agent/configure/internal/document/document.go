// Package document compares and repairs YAML, JSON, TOML, .env, .properties, INI and XML text.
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

	"github.com/tenon-go/tenon/internal/textfile"
)

// The formats that can be parsed.
const (
	YAML = "yaml"
	JSON = "json"
	// JSONC is JSON with comments and trailing commas.
	JSONC = "jsonc"
	TOML  = "toml"
	Env   = "env"
	// Properties is Java's .properties.
	Properties = "properties"
	INI        = "ini"
	XML        = "xml"
)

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
	element   // the XML elements of one name
	continued // the lines of an INI value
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
	// documents is set for the list of a file's documents.
	documents bool
	// ambiguous is set for a bare string that YAML 1.1 reads as a boolean or a number.
	ambiguous bool
	// repeats holds the later values of an INI key that is given several times.
	repeats []*Node
	// original is what a clone was made from.
	original *Node
	meaning
}

// clone copies a tree, so that no alias shares its members.
func (n *Node) clone() *Node {
	result := *n
	result.Members, result.byKey, result.original = nil, nil, n
	for _, member := range n.Members {
		result.add(member.clone())
	}
	return &result
}

func (n *Node) visit(do func(*Node)) {
	do(n)
	for _, member := range n.Members {
		member.visit(do)
	}
}

func equal(a, b *Node) bool {
	if a == nil || b == nil || a.Kind != b.Kind || a.tag != b.tag || a.Value != b.Value || len(a.Members) != len(b.Members) {
		return false
	}
	for i, member := range a.Members {
		if !equal(member, counterpart(b, member, i)) {
			return false
		}
	}
	return true
}

// counterpart returns what stands in parent where member, at that index, stands in its own.
func counterpart(parent, member *Node, index int) *Node {
	if parent.Kind == Map {
		return parent.Get(member.Key.Value)
	}
	if index < len(parent.Members) {
		return parent.Members[index]
	}
	return nil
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
	// Root is a List of the file's documents. Only YAML and .properties have other than one.
	Root *Node

	format, bom, src string
	// keys holds every key as it is written; a TOML key may be written many times.
	keys   []*Node
	editor editor
	// lineStarts holds the offset at which each line starts.
	lineStarts []int
	mixed      bool
}

// HasProse reports whether an XML element has text between its children, which no comparison covers.
func (d *Document) HasProse() bool { return d.mixed }

var loneCR = regexp.MustCompile(`\r([^\n]|$)`)

// Parse reads text, which may start with a byte order mark. No error quotes a .env file.
func Parse(format, text string) (*Document, error) {
	if strings.HasPrefix(text, "\xFF\xFE") || strings.HasPrefix(text, "\xFE\xFF") {
		return nil, errors.New("it is UTF-16; save it as UTF-8")
	}
	src := strings.TrimPrefix(text, textfile.BOM)
	d := &Document{Root: &Node{Kind: List, documents: true}, format: format, bom: text[:len(text)-len(src)], src: src, lineStarts: []int{0}}
	for i := range len(src) {
		if src[i] == '\n' {
			d.lineStarts = append(d.lineStarts, i+1)
		}
	}
	if format != Env && format != Properties && !utf8.ValidString(src) {
		valid := 0
		for line := range strings.Lines(src) {
			if !utf8.ValidString(line) {
				break
			}
			valid += len(line)
		}
		return nil, d.errorAt(valid, "it is not UTF-8; save it as UTF-8")
	}
	if at := loneCR.FindStringIndex(src); at != nil && format != JSON && format != JSONC && format != XML {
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
	case Properties:
		return d, parseProperties(d)
	case INI:
		return d, parseINI(d)
	case XML:
		return d, parseXML(d)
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
