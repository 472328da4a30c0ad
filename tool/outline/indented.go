package outline

import "bytes"

// An opened definition is one whose end has not been reached.
type opened struct {
	indent int
	// index is into file.defs, or -1 for Ruby's "class << self".
	index int
	// hidden is set after Ruby's "private".
	hidden bool
	// awaitsEnd is set for Ruby that is not on one line. A line out of step does not end it.
	awaitsEnd bool
}

// An indenter reads Python, Ruby and Elixir line by line.
type indenter struct {
	*file
	stack []opened
	// lastCode is where the last line with code begins.
	lastCode int
	// attributes is where the decorators above the current line begin, or -1.
	attributes int
}

func (f *file) scanIndented() {
	s := indenter{file: f, attributes: -1}
	code, isPython := f.code, !f.lang.has(hashHoles)
	brackets, continued := 0, false
	var end int
	for start := 0; start < len(code); start = end + 1 {
		end = lineEnd(code, start)
		at := skipBlanks(code, start)
		if at >= end {
			continue
		}
		first := code[at:wordEnd(code, at)]
		if brackets > 0 && (string(first) == "def" || string(first) == "class") {
			brackets = 0 // Neither can stand inside brackets, so one was never closed.
		}
		if brackets == 0 && !continued && !oneOf(code[at], "')]}") {
			s.statement(start, at, first, isPython)
		}
		s.lastCode, continued = at, code[end-1] == '\\'
		if isPython {
			brackets = max(0, brackets+bracketBalance(code[at:end]))
		}
	}
	s.closeTo(0)
}

func bracketBalance(line []byte) (open int) {
	for _, c := range line {
		switch c {
		case '(', '[', '{':
			open++
		case ')', ']', '}':
			open--
		}
	}
	return open
}

// closeTo ends the definitions that are indented by indent or more.
func (s *indenter) closeTo(indent int) {
	for last := len(s.stack) - 1; last >= 0 && s.stack[last].indent >= indent; last-- {
		if index := s.stack[last].index; index >= 0 {
			s.defs[index].End = max(s.defs[index].Line, s.line(s.lastCode))
		}
		s.stack = s.stack[:last]
	}
}

func (s *indenter) statement(start, at int, first []byte, isPython bool) {
	indent := at - start + 7*bytes.Count(s.code[start:at], []byte("\t"))
	switch {
	case isPython:
	case string(first) == "end":
		s.closeTo(indent + 1)
		s.lastCode, s.attributes = at, -1
	case among(first, " rescue ensure else catch after do when "):
		indent++
	case among(first, " private protected public ") && startsLineEnd(s.code, at+len(first)):
		if s.closeTo(indent + 1); len(s.stack) > 0 {
			if top := s.stack[len(s.stack)-1]; top.index >= 0 && s.defs[top.index].Kind.Callable() {
				s.closeTo(indent)
			}
		}
		if len(s.stack) > 0 {
			s.stack[len(s.stack)-1].hidden = string(first) == "private"
		}
		return
	}
	if !among(first, " end def class module ") {
		for _, outer := range s.stack {
			if outer.awaitsEnd {
				indent = max(indent, outer.indent+1)
			}
		}
	}
	s.closeTo(indent)
	if s.code[at] == '@' && (isPython || s.lang.has(sigils) && among(s.code[at+1:wordEnd(s.code, at+1)], " doc spec impl deprecated ")) {
		if s.attributes < 0 {
			s.attributes = at
		}
		return
	}
	keyword := span{at, at + len(first)}
	if among(first, " async private protected public private_class_method module_function ") {
		keyword.start = skipBlanks(s.code, keyword.end)
		keyword.end = wordEnd(s.code, keyword.start)
	}
	if kind, ok := s.lang.keywords[string(s.code[keyword.start:keyword.end])]; ok && isBlank(byteAt(s.code, keyword.end)) {
		s.open(indent, at, keyword, kind)
	}
	s.attributes = -1
}

func (s *indenter) open(indent, at int, keyword span, kind Kind) {
	d := found{Definition: Definition{Kind: kind, Exported: true}, whole: span{at, at}, nameAt: skipBlanks(s.code, keyword.end)}
	for _, outer := range s.stack {
		d.Exported = !outer.hidden
		if outer.index < 0 {
			continue
		}
		parent := s.defs[outer.index]
		if parent.Kind.Callable() || parent.Kind == Macro {
			return
		}
		if d.Parent, d.Depth = parent.Name, d.Depth+1; kind == Function && !s.lang.has(sigils) {
			d.Kind = Method
		}
	}
	if len(s.stack) >= maxDepth {
		return
	}
	if kind == Class && hasAt(s.code, d.nameAt, "<<") {
		s.stack = append(s.stack, opened{indent: indent, index: -1})
		return
	}
	if d.Name = s.nameAt(d.nameAt, kind); d.Name == "" {
		return
	}
	d.header = span{at, s.headerEnd(d.nameAt)}
	d.Exported = d.Exported && s.code[keyword.end-1] != 'p' && !hasAt(s.code, at, "private") &&
		(d.Name[0] != '_' || len(d.Name) > 4 && d.Name[len(d.Name)-2:] == "__")
	if s.attributes >= 0 && !s.lang.has(sigils) {
		d.whole.start = s.attributes
	}
	index := s.add(d)
	if s.attributes >= 0 {
		s.defs[index].Doc = s.line(s.docStart(s.attributes))
	}
	s.stack = append(s.stack, opened{indent: indent, index: index, awaitsEnd: s.awaitsEnd(d.nameAt)})
}

// awaitsEnd reports whether the header at i is Ruby's, with neither "end" nor "= value" on its line.
func (s *indenter) awaitsEnd(i int) bool {
	line := bytes.TrimSpace(s.code[i:lineEnd(s.code, i)])
	return s.lang.has(rubyLiterals) && !bytes.HasSuffix(line, []byte("end")) && !bytes.Contains(line, []byte(" =")) && !bytes.Contains(line, []byte(";"))
}

// nameAt reads a name such as Outer::Inner, valid?, self.parse or <=>. It drops a method's receiver.
func (s *indenter) nameAt(start int, kind Kind) string {
	end := wordEnd(s.code, start)
	if byteAt(s.code, start) == '@' { // def @object.name, def @@object.name
		end = wordEnd(s.code, min(start+2, lineEnd(s.code, start)))
	}
	for s.lang.has(hashHoles) && (byteAt(s.code, end) == '.' || hasAt(s.code, end, "::")) {
		for oneOf(byteAt(s.code, end), ".:") {
			end++
		}
		if kind == Function {
			start = end
		}
		end = wordEnd(s.code, end)
	}
	switch c := byteAt(s.code, end); {
	case !s.lang.has(hashHoles) || kind != Function && kind != Macro:
	case end == start:
		for oneOf(byteAt(s.src, end), "[]=<>+-*/%!~^&|@`") {
			end++
		}
	case c == '?' || c == '!' || c == '=':
		end++
	}
	return string(s.src[start:end])
}

// headerEnd returns the end of the parameters, and of whatever follows them on that line before the body.
func (s *indenter) headerEnd(i int) int {
	code := s.code[:min(len(s.code), i+maxHeader)]
	for i < len(code) {
		switch c := code[i]; {
		case c == '\n' || c == ';' || c == ':' && !s.lang.has(hashHoles):
			return i
		case s.lang.has(sigils) && (hasAt(code, i, ", do:") || hasAt(code, i, " do") && !isWord(byteAt(code, i+3))):
			return i
		case c == '(' || c == '[':
			i = groupEnd(code, i)
		default:
			i++
		}
	}
	return i
}
