package outline

import "bytes"

func (f *file) scanBraces() {
	for i := 0; i < len(f.code); {
		i = f.block(f.code, i, scope{}) // A stray closing brace ends nothing.
	}
}

// block reads statements from i, and returns the place after the brace that closes them.
func (f *file) block(code []byte, i int, in scope) int {
	base := len(f.tokens)
	s := &statement{file: f, in: &in}
	for {
		for i < len(code) && (code[i] <= ' ' || code[i] == ';' || code[i] == ',') {
			i++
		}
		if i >= len(code) || code[i] == '}' {
			f.tokens = f.tokens[:base]
			return min(i+1, len(code))
		}
		f.tokens = f.tokens[:base]
		i = s.define(code, s.read(code, i))
	}
}

// define records what the statement defines, reads its body, and returns the place after that.
func (s *statement) define(code []byte, end int) int {
	d, ok := s.lang.classify(s)
	inner := *s.in
	inner.level++
	index := -1
	if ok {
		index = s.add(d)
		inner = scope{name: d.Name, kind: d.Kind, depth: inner.depth + 1, level: inner.level}
		inner.hidden = d.Kind == Class && s.lang.has(cppRaw)
	}
	enter := inner.level < maxDepth
	if s.lang.has(templates) && enter && (!ok || d.Kind == Constant || d.Kind == Variable) && !s.in.kind.IsType() {
		inner.hidden = inner.hidden || !ok && !s.has(len(s.tokens), "export", "exports", "declare")
		s.enterGroups(code, inner)
	} else if ok {
		enter = enter && (d.Kind.IsType() || d.Kind == Module || d.Kind == Impl) && !s.lang.has(rawBackticks)
	} else if s.lang.has(atAttributes) && enter && (s.in.kind == Enum || s.has(len(s.tokens), "new", "object")) && !s.transparent() {
		inner.anonymous = true
		s.enterGroups(code, inner)
	} else {
		enter = enter && s.transparent()
	}
	if s.body == 0 {
		return end
	}
	if enter {
		end = s.block(code, s.body+1, inner)
	} else {
		end = groupEnd(code, s.body)
	}
	if ok {
		s.defs[index].End = max(s.defs[index].Line, s.line(end-1))
	}
	return end
}

// transparent reports whether the body of a statement that defines nothing may hold definitions:
// extern "C", a namespace or companion without a name, or the items of a Rust macro.
func (s *statement) transparent() bool {
	last := len(s.tokens) - 1
	return s.has(last+1, "extern", "namespace", "companion") || s.lang.has(rustRaw) && s.kind(last) == '!'
}

// enterGroups looks inside an expression, which may hold a class or a whole JavaScript module.
func (s *statement) enterGroups(code []byte, in scope) {
	for _, t := range s.tokens {
		for i := t.start; oneOf(t.kind, "({["); {
			n := bytes.IndexByte(code[i:t.end], '{')
			if n < 0 {
				break
			}
			i = s.block(code[:t.end], i+n+1, in)
		}
	}
}

// read collects the statement at i and returns the place after it, which is past i unless a body
// opens there.
func (s *statement) read(code []byte, i int) int {
	f, base := s.file, len(s.file.tokens)
	s.tokens, s.whole, s.body, s.value = nil, span{i, i}, 0, -1
	var stack [16]int
	open := stack[:0] // The tokens that may open type parameters.
loop:
	for i < len(code) && len(s.tokens) < maxTokens {
		c, last := code[i], len(s.tokens)-1
		switch {
		case c <= ' ':
			next, lines := i, 0
			for ; next < len(code) && code[next] <= ' '; next++ {
				if code[next] == '\n' {
					lines++
				}
			}
			if i = next; lines > 0 && last >= 0 && s.endsAtNewline(code, i) {
				break loop
			}
			continue
		case c == '}' || c == ',' && s.lang.has(templates) && len(open) == 0 && !s.has(min(last, 8), "class", "interface"):
			break loop
		case c == ';':
			i++
			s.whole.end = i
			break loop
		case c == '{' && s.value < 0 && i > 0 && s.opensBody(len(open) > 0):
			s.body = i
			break loop
		}
		if end := s.attribute(code, i); end > i {
			i = end
			continue
		}
		t := nextToken(code, i)
		i, s.whole.end = t.end, t.end
		operator := s.is(last, "operator") || !oneOf(s.kind(last), "a(") && (s.is(last-1, "operator") || s.is(last-2, "operator") && s.kind(last-1) == '>')
		switch {
		case operator:
		case t.kind == '<' && s.lang.has(generics) && len(open) < len(stack) && s.mayOpenGenerics():
			open = append(open, last+1)
		case t.kind == '>' && len(open) > 0:
			from := open[len(open)-1]
			t = token{span{s.tokens[from].start, t.end}, angles}
			f.tokens, open = f.tokens[:base+from], open[:len(open)-1]
		case (t.kind == '=' || t.kind == arrowOp && s.lang.has(verbatim)) && s.value < 0 && len(open) == 0:
			s.value = last + 1
		case t.kind == ':' && s.lang.has(cppRaw) && among(s.text(last), " public private protected slots signals Q_SLOTS Q_SIGNALS "):
			s.in.hidden = s.has(last+1, "private")
			s.tokens = nil
			break loop
		}
		f.tokens = append(f.tokens, t)
		s.tokens = f.tokens[base:]
	}
	if s.value < 0 {
		s.value = len(s.tokens)
	}
	return i
}

// mayOpenGenerics tells type parameters from a comparison, which only a value holds.
func (s *statement) mayOpenGenerics() bool {
	if at := s.whole.end - 1; s.lang.has(templates) && byteAt(s.code, at-1) == ' ' && byteAt(s.code, at+1) == ' ' {
		return false // key: a < b
	}
	if s.value < 0 {
		return true
	}
	if !s.lang.has(newlineEnds) {
		return false
	}
	last := s.tokens[len(s.tokens)-1]
	return last.kind != word || byteAt(s.code, last.end) == '<' || s.is(len(s.tokens)-1, "async")
}

// attribute returns the end of the annotation or attribute at i, or i.
func (s *statement) attribute(code []byte, i int) int {
	switch c := code[i]; {
	case c == '@' && s.lang.has(atAttributes) && isWord(byteAt(code, i+1)) && !hasAt(code, i, "@interface"):
		for i = wordEnd(code, i+1); oneOf(byteAt(code, i), ".:") && isWord(byteAt(code, i+1)); {
			i = wordEnd(code, i+1)
		}
		if byteAt(code, i) == '(' {
			return groupEnd(code, i)
		}
	case len(s.tokens) > 0 || !s.lang.has(squareAttributes):
	case c == '[':
		return groupEnd(code, i)
	case hasAt(code, i, "#["):
		return groupEnd(code, i+1)
	}
	return i
}

// endsAtNewline reports whether the statement is over, given where the next line's code begins.
func (s *statement) endsAtNewline(code []byte, next int) bool {
	last, c := len(s.tokens)-1, byteAt(code, next)
	switch {
	case s.lang.has(cppRaw): // A macro on a line of its own needs no semicolon.
		return isWord(c) && (last == 0 || last == 1 && s.kind(1) == '(') && isMacroName(s.text(0))
	case s.lang.has(rustRaw):
		return s.kind(0) == '#' && s.kind(last) == '['
	case !s.lang.has(newlineEnds):
		return false
	case s.lang.has(rawBackticks):
		return oneOf(s.kind(last), `a"([{`)
	case !oneOf(s.kind(last), `a"([{g>?!*`) && (s.kind(last-1) != s.kind(last) || !oneOf(s.kind(last), "+-")):
		return false
	case s.kind(last) == '?' && s.lang.has(templates):
		return false
	case oneOf(c, "{.:=|&?+,>") || c == '(' && s.kind(last) == angles:
		return false
	}
	const joining = " extends implements where constructor export default async public private protected internal abstract "
	ahead := code[next:wordEnd(code, next)]
	if s.has(min(last, 8), "class") && s.kind(last) != '(' && s.kind(last) != '{' && !s.lang.has(templates) {
		if c == '@' || among(ahead, " constructor private internal ") {
			return !bytes.Contains(code[next:min(lineEnd(code[:min(next+80, len(code))], next)+24, len(code))], []byte("constructor"))
		}
	}
	return (s.kind(last-1) == '.' || !among(s.text(last), joining)) && !among(ahead, " extends implements where ")
}

// opensBody tells the brace of a body from one that is part of a type or an initializer.
func (s *statement) opensBody(inGenerics bool) bool {
	last := len(s.tokens) - 1
	switch {
	case s.lang.has(rawBackticks):
		return s.is(0, "func") && !s.is(last, "struct") && !s.is(last, "interface")
	case s.lang.has(templates):
		return !inGenerics && !oneOf(s.kind(last), ":|&?f") && !among(s.text(last), " is extends import export const let var type ")
	case s.lang.has(cppRaw):
		if inGenerics && s.is(0, "template") && s.kind(1) == '<' {
			return false
		}
		if oneOf(s.kind(last), "ag") {
			for i := range last {
				if s.kind(i) == ':' && (s.kind(i-1) == '(' || s.is(i-1, "noexcept")) && !s.has(i, "class", "struct") {
					return false
				}
			}
			return !s.is(0, "typedef") || !s.has(last+1, "struct", "union", "enum")
		}
	}
	return true
}
