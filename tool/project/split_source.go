package project

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/tool/outline"
)

// A node is a token, or a pair of brackets with what they hold. Python's indented blocks are braces.
type node struct {
	// text is the token, or the opening bracket.
	text       string
	inner      []node
	literal    bool
	start, end int
	// first is set for the first token of a line, which then has that column.
	first  bool
	column int
}

func (n node) isGroup() bool { return !n.literal && (n.text == "(" || n.text == "[" || n.text == "{") }
func (n node) isName() bool {
	return !n.literal && n.text != "" && isNameByte(n.text[0]) && (n.text[0] < '0' || n.text[0] > '9')
}

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// A sourceFile is a file as brackets and tokens, with no comments but those that tools obey.
type sourceFile struct {
	// language is empty unless its tests can be compared.
	language   string
	text, code []byte
	tokens     []node
	tree       []node
}

const (
	langGo     = "Go"
	langPython = "Python"
	langScript = "JavaScript"
	langRust   = "Rust"
	langJava   = "Java"
	langKotlin = "Kotlin"
)

// maxNesting bounds recursion. Deeper brackets are compared as plain tokens.
const maxNesting = 200

var (
	sourceName       = regexp.MustCompile(`[\pL_$][\pL\pN_$]*`)
	directiveComment = regexp.MustCompile(`//go:\w+.*|// *\+build.*|@(jest|vitest)-environment.*|@ts-(nocheck|ignore|expect-error)|(?is:// *(unordered )?output:.*)|coding[:=].*`)
	// testHook matches code that reaches beyond the test that holds it.
	testHook = regexp.MustCompile(`(?m)^func\s+(init|TestMain)\s*\(|^var\s+_\s*=.*\(|\bautouse\b|\bpytest_\w+\s*[(=]|\bsys\.modules\b|^setattr\(|^\w+(\.\w+)+\s*=[^=]|^\S.*\.start\(\)|` +
		`\b(os\.Exit|syscall\.Exit|os\._exit|pytest\.exit|process\.exit|System\.exit|exitProcess|process::exit)\b|^sys\.exit\b|` +
		`\b(it|test|describe|suite|context)(\.\w+)*\.only\b|^\s*(fit|fdescribe)\(|\bonly\s*:\s*true`)
)

func parseSource(name string, content []byte) *sourceFile {
	s := &sourceFile{language: strings.Replace(outline.Language(name), "TypeScript", langScript, 1), text: textfile.CleanBytes(content)}
	if !slices.Contains([]string{langGo, langPython, langScript, langRust, langJava, langKotlin}, s.language) {
		s.language = ""
		return s
	}
	s.code = outline.Blank(name, content)
	s.scan()
	rest := s.tokens
	for len(rest) > 0 {
		s.tree = append(s.tree, nest(&rest, 0)...)
	}
	if s.language == langPython {
		rest = s.tree
		s.tree = indent(&rest, 0, 0)
	}
	return s
}

func (s *sourceFile) scan() {
	last, line, first := 0, 0, true
	directives := func(to int) {
		if gap := bytes.TrimSpace(s.text[last:to]); len(gap) > 0 {
			for _, comment := range directiveComment.FindAll(gap, -1) {
				s.tokens = append(s.tokens, node{text: phrase.OneLine(string(comment)), literal: true, start: last, end: to, first: true})
			}
		}
	}
	for i := 0; i < len(s.code); {
		c, end := s.code[i], i+1
		switch {
		case c == '\n':
			line, first = end, first || i == 0 || s.code[i-1] != '\\'
			fallthrough
		case c <= ' ', c == '\\':
			i++
			continue
		case c == '"':
			end += bytes.IndexByte(s.code[end:], '\'') + 1
		case isNameByte(c):
			for end < len(s.code) && isNameByte(s.code[end]) {
				end++
			}
		}
		directives(i)
		s.tokens = append(s.tokens, node{text: string(s.text[i:end]), literal: c == '"', start: i, end: end, first: first, column: i - line})
		i, last, first = end, end, false
	}
	directives(len(s.code))
}

// nest takes tokens up to a closing bracket, which it leaves.
func nest(rest *[]node, depth int) (nodes []node) {
	for len(*rest) > 0 {
		n := (*rest)[0]
		if depth > 0 && !n.literal && strings.Contains(")]}", n.text) {
			break
		}
		*rest = (*rest)[1:]
		if n.isGroup() && depth < maxNesting {
			if n.inner = nest(rest, depth+1); len(*rest) > 0 {
				n.end, *rest = (*rest)[0].end, (*rest)[1:]
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func indent(rest *[]node, column, depth int) (nodes []node) {
	for len(*rest) > 0 {
		switch n := (*rest)[0]; {
		case n.first && n.column < column:
			return nodes
		case n.first && n.column > column && depth < maxNesting:
			inner := indent(rest, n.column, depth+1)
			nodes = append(nodes, node{text: "{", inner: inner, start: n.start, end: inner[len(inner)-1].end})
		default:
			nodes, *rest = append(nodes, n), (*rest)[1:]
		}
	}
	return nodes
}

// statements divides a block. Decorators and attributes belong to what follows them.
func (s *sourceFile) statements(nodes []node) (statements [][]node) {
	start := 0
	for i, n := range nodes {
		if i+1 < len(nodes) && n.text != ";" {
			next := nodes[i+1]
			ends := next.first && !strings.Contains(".?:|&{", next.text) && len(undecorated(nodes[start:i+1])) > 0
			switch s.language {
			case langRust, langJava:
				ends = n.text == "{" && (ends || next.text == "#") || n.text == "[" && i == start+2 && nodes[i-1].text == "!"
			case langGo, langScript, langKotlin:
				ends = ends && !strings.Contains(",.=|&", n.text)
			}
			if !ends {
				continue
			}
		}
		statements, start = append(statements, nodes[start:i+1]), i+1
	}
	return statements
}

// undecorated returns a statement without its decorators, attributes and modifiers.
func undecorated(nodes []node) []node {
	for len(nodes) > 0 {
		switch {
		case len(nodes) > 1 && nodes[0].text == "#" && nodes[1].text == "[":
			nodes = nodes[2:]
		case len(nodes) > 1 && nodes[0].text == "@":
			nodes = nodes[2:]
			for len(nodes) > 1 && nodes[0].text == "." {
				nodes = nodes[2:]
			}
			if len(nodes) > 0 && nodes[0].text == "(" {
				nodes = nodes[1:]
			}
		case len(nodes) > 1 && nodes[0].text == "pub" && nodes[1].text == "(":
			nodes = nodes[2:]
		case slices.Contains([]string{"pub", "public", "private", "protected", "internal", "final", "async", "export", "suspend"}, nodes[0].text):
			nodes = nodes[1:]
		default:
			return nodes
		}
	}
	return nil
}

// elements divides a list at its commas.
func elements(nodes []node) (list [][]node) {
	for len(nodes) > 0 {
		end := slices.IndexFunc(nodes, func(n node) bool { return n.text == "," })
		if end < 0 {
			return append(list, nodes)
		}
		list, nodes = append(list, nodes[:end]), nodes[end+1:]
	}
	return list
}

func textAt(nodes []node, i int) string {
	if i < 0 || i >= len(nodes) {
		return ""
	}
	return nodes[i].text
}

// codeOf returns the source of nodes with comments and strings blanked.
func (s *sourceFile) codeOf(nodes []node) []byte {
	if len(nodes) == 0 {
		return nil
	}
	return s.code[nodes[0].start:nodes[len(nodes)-1].end]
}

func (s *sourceFile) hooks() int { return len(testHook.FindAllIndex(s.code, -1)) }

func (s *sourceFile) names() map[string]bool {
	names := map[string]bool{}
	for _, t := range s.tokens {
		if t.isName() {
			names[t.text] = true
		}
	}
	return names
}

var sharedTestCode = regexp.MustCompile(`(?m)^export\b|\babstract\s+class\b`)

// sharesCode reports whether a test file has parts that are meant for other test files.
func (s *sourceFile) sharesCode() bool { return s.hooks() > 0 || sharedTestCode.Match(s.code) }
