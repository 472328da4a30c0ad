package outline

import (
	"bytes"
	"go/ast"
)

// classifyKeyword reads Rust, Kotlin and Solidity, where a keyword announces each definition.
func classifyKeyword(s *statement) (found, bool) {
	at, kind := s.keyword()
	if at < 0 || s.has(at, "val", "var", "import", "package", "use") {
		return found{}, false
	}
	for i := at + 1; (kind == Constant || s.is(at, "fun")) && i <= at+4 && s.kind(i) != ':' && s.kind(i) != '('; i++ {
		if s.is(i, "fn") || s.is(i, "interface") { // const fn, fun interface
			at, kind = i, s.lang.keywords[string(s.text(i))]
		}
	}
	name := at + 1
	switch {
	case kind == Impl:
		name = implName(s, at)
	case kind == Function && s.lang.has(dollarHoles): // fun <T> List<T>.name(
		for name < s.value && (s.kind(name+1) != '(' || !oneOf(s.kind(name), `a"`) || s.kind(name+2) == '.') {
			name++
		}
	case kind == Function && s.kind(name) == '(': // constructor(
		name = at
	case s.is(name, "mut"), s.kind(name) == '!':
		name++
	case kind == Module && s.body == 0:
		return found{}, false
	case s.is(at-1, "enum"):
		kind = Enum
	}
	d, ok := s.named(name, kind)
	if s.lang.has(rustRaw) && s.is(0, "pub") && s.kind(1) == '(' { // pub(crate)
		d.Exported = false
	}
	return d, ok
}

// implName finds the type in "impl<T> a::Trait for &b::Type<T> where".
func implName(s *statement, at int) int {
	name := -1
	for i := at + 1; i < len(s.tokens) && !s.is(i, "where") && s.kind(i) != '+'; i++ {
		if s.is(i, "for") {
			name = i - 1
			if s.kind(name) == angles {
				name--
			}
		} else if s.kind(i) == word && s.kind(i-1) != '\'' && !s.is(i, "mut") {
			name = i
		}
	}
	return name
}

// classifyTyped reads Java and C#, where a method is a type, a name and parameters.
func classifyTyped(s *statement) (found, bool) {
	if at, kind := s.keyword(); at >= 0 && s.kind(at+1) == word && !s.has(at, "where", "import", "using") {
		if s.is(at, "record") && among(s.text(at+1), " struct class ") {
			at++
		}
		return s.dotted(at+1, kind)
	}
	if !s.in.kind.IsType() || s.in.anonymous && (s.body == 0 || s.has(s.value, "new", "else", "return")) {
		return found{}, false
	}
	for i := 0; i < s.value; i++ {
		if s.is(i, "operator") && s.lang.has(verbatim) {
			return s.operator(i)
		}
		params := i + 1
		if s.kind(params) == angles {
			params++
		}
		if s.kind(i) != word || s.kind(params) != '(' || among(s.text(i), " public private protected internal static async readonly override virtual abstract new unsafe ") {
			continue
		}
		if s.has(i, "delegate") {
			return s.named(i, Type)
		}
		if oneOf(s.kind(i-1), "ag[?(.*") || s.is(i, s.in.name) {
			return s.named(i, Function)
		}
		return found{}, false
	}
	if s.lang.has(verbatim) && s.value > 1 && (s.body > 0 || s.kind(s.value) == arrowOp) {
		return s.named(s.value-1, Property)
	}
	if s.body > 0 && s.is(s.value-1, s.in.name) && s.in.kind == Class { // A record's compact constructor.
		return s.named(s.value-1, Function)
	}
	return found{}, false
}

// dotted makes a definition whose name may be a path, as that of a namespace is.
func (s *statement) dotted(i int, kind Kind) (found, bool) {
	d, ok := s.named(i, kind)
	for ok && kind == Module && oneOf(s.kind(i+1), ".s") && s.kind(i+2) == word {
		i += 2
	}
	if ok && s.kind(i) == word {
		d.Name = string(s.src[d.nameAt:s.tokens[i].end])
	}
	return d, ok
}

// operator makes the function whose name begins with the word "operator" at i.
func (s *statement) operator(i int) (found, bool) {
	for params := i + 2; params < len(s.tokens); params++ {
		if s.kind(params) == '(' {
			d, ok := s.named(i, Function)
			d.Name = signature(s.src[d.nameAt:s.tokens[params-1].end], s.code[d.nameAt:s.tokens[params-1].end])
			return d, ok
		}
	}
	return found{}, false
}

// classifyGo reads Go as parseGo does.
func classifyGo(s *statement) (found, bool) {
	keyword, name := s.in.group, 0
	if keyword == "" {
		keyword, name = string(s.text(0)), 1
	}
	kind, parent := Variable, ""
	switch keyword {
	case "func":
		if kind = Function; s.kind(1) == '(' {
			receiver, _, _ := bytes.Cut(s.code[s.tokens[1].start:s.tokens[1].end], []byte("["))
			receiver = bytes.TrimRight(receiver, " \t\n,)")
			kind, name, parent = Method, 2, string(receiver[wordStart(receiver, len(receiver)):])
		}
	case "type":
		kind = Type
		if last := len(s.tokens) - 2; last == name+1 || last == name+2 && (s.kind(name+1) == '=' || hasTypeParameters(s.text(name+1))) {
			if s.is(last, "struct") {
				kind = Struct
			} else if s.is(last, "interface") {
				kind = Interface
			}
		}
	case "const":
		kind = Constant
	case "var":
	default:
		return found{}, false
	}
	if name == 1 && s.kind(1) == '(' {
		s.block(s.code[:s.tokens[1].end-1], s.tokens[1].start+1, scope{group: keyword})
		return found{}, false
	}
	d, ok := s.named(name, kind)
	if !ok {
		return d, false
	}
	d.Parent, d.Bodyless = parent, kind.Callable() && s.body == 0
	if kind == Struct || kind == Interface {
		d.header.end = s.tokens[len(s.tokens)-2].end
	}
	if s.in.group != "" && !s.unsigned {
		d.Signature = keyword + " " + signature(s.src[d.header.start:d.header.end], s.code[d.header.start:d.header.end])
	}
	for ; !kind.Callable() && s.kind(name+1) == ',' && s.kind(name+2) == word; name += 2 {
		if d.Exported = ast.IsExported(d.Name); d.Name != "_" {
			s.add(d)
		}
		d.Name, d.nameAt = string(s.text(name+2)), s.tokens[name+2].start
	}
	d.Exported = ast.IsExported(d.Name)
	return d, d.Name != "_"
}

// hasTypeParameters tells [T any] from the length of an array.
func hasTypeParameters(group []byte) bool {
	return byteAt(group, 0) == '[' && oneOf(byteAt(group, wordEnd(group, 1)), " ,")
}
