package outline

import "bytes"

const scriptModifiers = " export default declare async static public private protected readonly abstract override get set const let var accessor "

// classifyScript reads JavaScript and TypeScript, where a function may be a value with a name.
func classifyScript(s *statement) (found, bool) {
	at := 0
	for s.kind(at) == '*' || among(s.text(at), scriptModifiers) && oneOf(s.kind(at+1), `a*"[`) {
		at++
	}
	d, ok := scriptDefinition(s, at)
	if s.in.kind.IsType() || s.in.kind == Constant || s.in.kind == Variable {
		d.Exported = ok && !s.has(at, "private") && !oneOf(d.Name[0], "#_")
	} else {
		d.Exported = !s.in.hidden && s.has(min(at+3, s.value), "export", "exports", "declare")
	}
	return d, ok
}

func scriptDefinition(s *statement, at int) (found, bool) {
	member := s.in.kind.IsType()
	if kind, ok := s.lang.keywords[string(s.text(at))]; ok && !member {
		name := at + 1
		if kind == Function && s.kind(name) == '*' {
			name++
		}
		if s.is(at-1, "default") && (s.kind(name) != word || s.is(name, "extends")) {
			return s.named(at-1, kind)
		}
		if kind == Type && s.value == len(s.tokens) { // import { type T }
			return found{}, false
		}
		if oneOf(s.kind(name), `a"`) {
			return s.dotted(name, kind)
		}
		if kind == Function {
			return found{}, false
		}
	}
	params := at + 1
	for oneOf(s.kind(params), "?g") {
		params++
	}
	if s.kind(params) == '(' && (member || s.body > 0 && (params == len(s.tokens)-1 || s.kind(params+1) == ':')) {
		if !member && among(s.text(at), " if for while switch catch with return await ") || s.is(at, "new") && s.body == 0 {
			return found{}, false
		}
		return s.method(at)
	}
	return scriptValue(s, at)
}

// method makes a function whose name may be computed, as [Symbol.iterator] is.
func (s *statement) method(at int) (found, bool) {
	if s.kind(at) != '[' || len(s.text(at)) > 80 || bytes.ContainsAny(s.text(at), " \n") {
		return s.named(at, Function)
	}
	s.tokens[at].kind = word
	return s.named(at, Function)
}

// scriptValue reads "a.b.name = value" and "name: value".
func scriptValue(s *statement, at int) (found, bool) {
	name, value := at, s.value+1
	for s.kind(name+1) == '.' {
		name += 2
	}
	switch declared := among(s.text(at-1), " const let var "); {
	case s.value == len(s.tokens) && s.kind(name+1) == ':' && !declared && !s.in.kind.IsType():
		value = name + 2
	case !oneOf(s.kind(name+1), "=:?!") || s.value == len(s.tokens):
		return found{}, false
	}
	if s.is(value, "async") {
		value++
	}
	kind, end := Function, value
	for oneOf(s.kind(end), "g(") || end == value && s.kind(end) == word && s.kind(end+1) == arrowOp {
		end++
	}
	for typed := end > value && s.kind(end) == ':'; typed && end < len(s.tokens) && s.kind(end) != arrowOp; {
		end++
	}
	switch {
	case s.is(value, "function"):
		for end < len(s.tokens)-1 && s.kind(end+1) != '{' {
			end++
		}
	case end > value && s.kind(end) == arrowOp:
	case s.in.level > 0 && s.in.kind != Module || name > at || s.is(value, "require"):
		return found{}, false
	case s.is(at-1, "const"):
		kind = Constant
	case s.is(at-1, "let") || s.is(at-1, "var"):
		kind = Variable
	default:
		return found{}, false
	}
	d, ok := s.named(name, kind)
	if ok && kind == Function {
		d.Bodyless, d.header.end = false, s.tokens[end].end
		if name >= at+4 && s.is(name-2, "prototype") {
			d.Kind, d.Parent = Method, string(s.text(name-4))
		}
	}
	return d, ok
}
