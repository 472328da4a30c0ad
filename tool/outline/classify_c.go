package outline

import (
	"bytes"
	"slices"
)

// classifyC reads C and C++, whose declarations macros may decorate anywhere.
func classifyC(s *statement) (found, bool) {
	at, kind := s.keyword()
	if s.has(min(2, s.value), "typedef") {
		return typedef(s, kind)
	}
	if s.has(s.value, "using") {
		if s.value < len(s.tokens) {
			return s.named(s.value-1, Type)
		}
		return found{}, false
	}
	name, head := functionName(s)
	if at >= 0 && s.body > 0 && (name < at || isMacroName(s.text(name)) && name < head-2) {
		if kind == Module {
			return s.dotted(at+1, kind)
		}
		for name = head - 1; name > at && (s.kind(name) != word || s.is(name, "final")); {
			name--
		}
		if name <= at || s.is(name, "class") {
			return found{}, false
		}
		return s.named(name, kind)
	}
	if name < 0 {
		return found{}, false
	}
	typed := oneOf(s.kind(name-1), "a*&g~") || s.is(name, s.in.name)
	if s.body == 0 && (!typed || isMacroName(s.text(name)) || s.has(name, "friend", "return") || s.is(0, "template") && s.kind(1) != angles) {
		return found{}, false
	}
	d, ok := s.named(name, Function)
	if s.is(name, "operator") {
		d, ok = s.operator(name)
	}
	if s.kind(name-1) == '~' {
		d.Name, name = "~"+d.Name, name-1
	}
	if owner := name - 2; s.kind(name-1) == scopeOp {
		if s.kind(owner) == angles {
			owner--
		}
		d.Kind, d.Parent = Method, string(s.text(owner))
	}
	d.Bodyless = s.body == 0
	d.Exported = !s.in.hidden && (d.Kind == Method || !s.has(name, "static"))
	d.header.end = max(d.header.start, s.tokens[head-1].end)
	return d, ok
}

// functionName returns the word before the parameters, or -1, and the end of the header: the token
// that begins a list of bases or initializers, a trailing type or a value.
func functionName(s *statement) (name, head int) {
	const attributes = " __attribute__ __attribute __declspec alignas decltype noexcept throw requires sizeof __asm__ __asm asm " +
		"static_assert _Static_assert if while for switch catch void int __acquires __releases __must_hold __printf "
	name = -1
	for ; head < s.value && s.kind(head) != ':' && (name < 0 || s.kind(head) != thinOp || s.is(head-1, "operator")); head++ {
		switch text := s.text(head); {
		case s.kind(head) != word || s.is(name, "operator"):
		case string(text) == "operator":
			name = head
		case s.kind(head+1) != '(' && (s.kind(head+1) != angles || s.kind(head+2) != '('):
		case among(text, attributes) || bytes.HasPrefix(s.text(head+1), []byte("(*")):
		case name < 0 || !isMacroName(text) || isMacroName(s.text(name)):
			name = head
		}
	}
	return name, head
}

func typedef(s *statement, kind Kind) (found, bool) {
	name := -1
	for i := 1; i < len(s.tokens) && s.kind(i) != ','; i++ {
		text := s.text(i)
		if star := bytes.IndexByte(text, '*'); s.kind(i) == '(' && star > 0 && s.kind(i+1) == '(' { // (*name)(parameters)
			start := skipBlanks(s.code, s.tokens[i].start+star+1)
			d, ok := s.named(0, Type)
			d.Name, d.nameAt = string(s.src[start:wordEnd(s.code, start)]), start
			return d, ok && d.Name != ""
		}
		if s.kind(i) == word && !bytes.HasPrefix(text, []byte("__attr")) {
			name = i
		}
	}
	d, ok := s.named(name, Type)
	if body := slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == '{' }); ok && body >= 0 && kind != "" {
		from, to := d.header.start, s.tokens[body].start
		d.Kind, d.Signature = kind, signature(s.src[from:to], s.code[from:to])+" {...} "+d.Name
	}
	return d, ok
}
