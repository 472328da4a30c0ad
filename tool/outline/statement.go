package outline

import (
	"bytes"
	"slices"
)

// A token is a word, a sign, a string, or a whole group in brackets.
type token struct {
	span
	// kind is one of the constants below, or else the first byte.
	kind byte
}

const (
	word     = 'a'
	angles   = 'g' // <...>
	scopeOp  = 's' // ::
	thinOp   = 't' // ->
	arrowOp  = 'f' // =>
	compared = 'c' // ==, <= and the like
)

// maxTokens bounds a statement. One that is longer, a table of data, is read in pieces.
const maxTokens = 1024

// A scope is the definition whose body is being read.
type scope struct {
	name string
	kind Kind
	// depth counts definitions, and level all the blocks that were entered.
	depth, level int
	// hidden is set in a private section or a function without a name.
	hidden bool
	// anonymous is set in a Java or Kotlin initializer, which may hold a class without a name.
	anonymous bool
	// group is the keyword before a Go declaration's parentheses.
	group string
}

// A statement is the tokens up to a terminator or a body, without attributes.
type statement struct {
	*file
	in     *scope
	tokens []token
	// whole includes the attributes.
	whole span
	// body is the place of the brace that opens the body, or zero.
	body int
	// value is the index of the first = or => that is outside all brackets, or len(tokens).
	value int
}

func (s *statement) kind(i int) byte {
	if uint(i) < uint(len(s.tokens)) {
		return s.tokens[i].kind
	}
	return 0
}

func (s *statement) text(i int) []byte {
	if uint(i) < uint(len(s.tokens)) {
		return s.src[s.tokens[i].start:s.tokens[i].end]
	}
	return nil
}

func (s *statement) is(i int, text string) bool { return string(s.text(i)) == text }

// has reports whether one of the words stands before the token at end.
func (s *statement) has(end int, words ...string) bool {
	for i := range end {
		if s.kind(i) == word && slices.ContainsFunc(words, func(w string) bool { return s.is(i, w) }) {
			return true
		}
	}
	return false
}

// keyword returns the first of the language's keywords before the value, or -1.
func (s *statement) keyword() (int, Kind) {
	for i := range s.value {
		if s.kind(i) == word && s.kind(i-1) != '.' && s.kind(i-1) != scopeOp {
			if kind, ok := s.lang.keywords[string(s.text(i))]; ok {
				return i, kind
			}
		}
	}
	return -1, ""
}

// named makes the definition whose name is the token at i.
func (s *statement) named(i int, kind Kind) (found, bool) {
	name := s.text(i)
	if s.kind(i) == '"' && len(name) > 2 {
		name = name[1 : len(name)-1]
	} else if s.kind(i) != word {
		return found{}, false
	}
	d := found{Definition: Definition{Name: string(name), Kind: kind, Parent: s.in.name, Depth: s.in.depth}, whole: s.whole, nameAt: s.tokens[i].start}
	if kind == Function && (s.in.kind.IsType() || s.in.kind == Impl) {
		d.Kind = Method
	}
	d.Bodyless = kind == Function && s.body == 0 && s.value == len(s.tokens)
	last := max(i, s.value-1)
	if kind == Type {
		last = len(s.tokens) - 1
	}
	d.header = span{s.tokens[0].start, s.tokens[last].end}
	if s.lang.public != nil {
		d.Exported = s.has(i, s.lang.public...) || s.in.kind == Interface
	} else {
		d.Exported = !s.has(s.value, s.lang.private...)
	}
	d.Exported = d.Exported && !s.in.anonymous
	return d, true
}

// groupEnd returns the place after the bracket that closes the one at i. Only brackets of its own
// kind count, so that a stray one of another does no harm.
func groupEnd(code []byte, i int) int {
	open, shut := code[i], code[i]+2
	if open == '(' {
		shut = ')'
	}
	for depth := 0; ; {
		n := bytes.IndexByte(code[i:], shut)
		if n < 0 {
			return len(code)
		}
		depth += bytes.Count(code[i:i+n], []byte{open}) - 1
		if i += n + 1; depth == 0 {
			return i
		}
	}
}

// nextToken reads the token at i, which is no space.
func nextToken(code []byte, i int) token {
	c, next := code[i], byteAt(code, i+1)
	switch {
	case c == 'r' && next == '#' && isWord(byteAt(code, i+2)): // r#type
		return token{span{i, wordEnd(code, i+2)}, word}
	case isWord(c) || c == '#' && isWord(next):
		return token{span{i, wordEnd(code, i+1)}, word}
	case c == '(' || c == '[' || c == '{':
		return token{span{i, groupEnd(code, i)}, c}
	case c == '"':
		end := i + 1
		for end < len(code) && code[end] <= ' ' {
			end++
		}
		if byteAt(code, end) == '\'' {
			return token{span{i, end + 1}, c}
		}
	case c == ':' && next == ':':
		return token{span{i, i + 2}, scopeOp}
	case c == '-' && next == '>':
		return token{span{i, i + 2}, thinOp}
	case c == '=' && next == '>':
		return token{span{i, i + 2}, arrowOp}
	case next == '=' && oneOf(c, "=!<+-*/|&^%"), c == '<' && next == '<':
		return token{span{i, i + 2}, compared}
	}
	return token{span{i, i + 1}, c}
}
