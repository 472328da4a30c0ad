package template

import (
	"maps"
	"slices"
	"strings"
)

func (r *renderer) eval(e *expr, s *scope) any { return defined(r.evalOptional(e, s)) }

func (r *renderer) evalAll(exprs []*expr, s *scope) []any {
	return each(exprs, func(e *expr) any { return r.eval(e, s) })
}

// evalOptional is eval, but its result may be undefined.
func (r *renderer) evalOptional(e *expr, s *scope) any {
	r.spend(1)
	switch e.kind {
	case exprName:
		return r.lookup(e.name, s)
	case exprItem:
		return r.item(r.evalOptional(e.args[0], s), r.eval(e.args[1], s), e.args[0])
	case exprSlice:
		parts := r.evalAll(e.args, s)
		return r.slice(parts[0], parts[1], parts[2], parts[3])
	case exprList:
		return r.evalAll(e.args, s)
	case exprTuple:
		return tuple(r.evalAll(e.args, s))
	case exprDict:
		d := &dict{}
		for pair := range slices.Chunk(r.evalAll(e.args, s), 2) {
			r.put(d, pair[0], pair[1])
		}
		return d
	case exprCall:
		return r.call(e, s, nil)
	case exprFilter:
		return r.applyFilter(r.evalOptional(e.args[0], s), r.arguments(e.name, e, s))
	case exprTest:
		return r.applyTest(r.evalOptional(e.args[0], s), r.arguments(e.name, e, s))
	case exprNot:
		return !truthy(r.eval(e.args[0], s))
	case exprBinary:
		left := r.eval(e.args[0], s)
		if e.name != "and" && e.name != "or" {
			return r.operate(e.name, left, r.eval(e.args[1], s))
		}
		if truthy(left) == (e.name == "or") {
			return left
		}
		return r.evalOptional(e.args[1], s)
	case exprConditional:
		if truthy(r.eval(e.args[0], s)) {
			return r.evalOptional(e.args[1], s)
		}
		if len(e.args) == 2 {
			return &undefined{zero: ""}
		}
		return r.evalOptional(e.args[2], s)
	}
	return e.value
}

var globalFunctions = []string{"range", "dict", "namespace"}

func (r *renderer) lookup(name string, s *scope) any {
	if value, owner := s.find(name); owner != nil {
		if fresh, ok := value.(unread); ok {
			value = r.importValue(name, fresh.value)
			owner.names[name] = value
		}
		return value
	}
	at := r.position
	return &undefined{explain: func() *UndefinedError { return at.undefinedError("", name, s.others(name)) }}
}

// isGlobalFunction reports whether a callee is one of globalFunctions, and not a value of the same name.
func isGlobalFunction(callee *expr, s *scope) bool {
	_, owner := s.find(callee.name)
	return callee.kind == exprName && slices.Contains(globalFunctions, callee.name) && (owner == nil || owner.parent == nil)
}

func (r *renderer) call(e *expr, s *scope, caller function) any {
	callee := e.args[0]
	a := r.arguments(callee.path(), e, s)
	a.caller = caller
	var target any
	if name, ok := callee.attribute(); ok {
		owner := r.eval(callee.args[0], s)
		if _, isNamespace := owner.(*namespace); !isNamespace {
			a.callee = name
			return r.method(owner, a)
		}
		target = defined(r.item(owner, name, callee.args[0]))
	} else if isGlobalFunction(callee, s) {
		return r.callGlobal(a)
	} else {
		target = r.eval(callee, s)
	}
	if loop, ok := target.(*namespace); ok && loop.call != nil {
		target = loop.call
	}
	fn, ok := target.(function)
	if !ok {
		r.failf("%s is %s, which cannot be called", a.callee, describe(target))
	}
	return fn(a)
}

func (r *renderer) callGlobal(a arguments) any {
	if a.callee == "range" {
		return r.numbers(r.parameters(a, "start", "stop", "step"))
	}
	if len(a.positional) > 0 {
		r.failf("%s takes only name=value arguments", a.callee)
	}
	if a.callee == "namespace" {
		return &namespace{attributes: a.named, writable: true}
	}
	d := &dict{}
	for _, name := range slices.Sorted(maps.Keys(a.named)) {
		r.put(d, name, defined(a.named[name]))
	}
	return d
}

func (r *renderer) numbers(p parameters) []any {
	p.required("start")
	start, stop, step := 0, p.integer("start", 0), p.integer("step", 1)
	if p.get("stop") != nil {
		start, stop = stop, p.integer("stop", 0)
	}
	if step == 0 {
		r.failf("the step of a range cannot be 0")
	}
	r.allowItems(int(max(0, min((float64(stop)-float64(start))/float64(step), maxItems+1))), 1)
	var items []any
	for i := start; step > 0 && i < stop && i >= start || step < 0 && i > stop && i <= start; i += step {
		items = append(items, i)
	}
	return items
}

func (r *renderer) slice(owner, from, to, by any) any {
	if _, isDict := owner.(*dict); isDict {
		r.failf("a mapping cannot be sliced")
	}
	p := parameters{r, "a slice", map[string]any{"start": from, "end": to, "step": by}}
	step := p.integer("step", 1)
	if step == 0 {
		r.failf("the step of a slice cannot be 0")
	}
	if text, ok := owner.(string); ok {
		r.spendOn(text)
		return string(stride([]rune(text), p, step))
	}
	items := stride(r.items(owner), p, step)
	r.spendOn(items)
	return items
}

func stride[T any](items []T, p parameters, step int) []T {
	low, high := 0, len(items)
	first, last := low, high
	if step < 0 {
		low, high = -1, len(items)-1
		first, last = high, low
	}
	bound := func(name string, absent int) int {
		if p.get(name) == nil {
			return absent
		}
		i := p.integer(name, 0)
		if i < 0 {
			i += len(items)
		}
		return max(low, min(i, high))
	}
	step = max(-len(items)-1, min(step, len(items)+1))
	out := []T{}
	for i, end := bound("start", first), bound("end", last); step > 0 && i < end || step < 0 && i > end; i += step {
		out = append(out, items[i])
	}
	return out
}

// arguments are what a filter, test, method or macro is called with. Some may be undefined.
type arguments struct {
	callee     string
	positional []any
	named      map[string]any
	caller     function
}

func (r *renderer) arguments(callee string, e *expr, s *scope) arguments {
	a := arguments{callee: callee, named: map[string]any{}}
	for _, arg := range e.args[1:] {
		a.positional = append(a.positional, r.evalOptional(arg, s))
	}
	for _, keyword := range e.keywords {
		a.named[keyword.name] = r.evalOptional(keyword.value, s)
	}
	return a
}

// bind names the arguments.
func (r *renderer) bind(a arguments, names []string) map[string]any {
	if len(a.positional) > len(names) {
		r.failf("%s(%s) got %d arguments", a.callee, strings.Join(names, ", "), len(a.positional))
	}
	given := map[string]any{}
	for i, value := range a.positional {
		given[names[i]] = value
	}
	for _, name := range slices.Sorted(maps.Keys(a.named)) {
		if _, twice := given[name]; twice || !slices.Contains(names, name) {
			r.failf("%s(%s) cannot take this %s=", a.callee, strings.Join(names, ", "), name)
		}
		given[name] = a.named[name]
	}
	return given
}

// parameters gives typed access to bound arguments. None counts as absent.
type parameters struct {
	r      *renderer
	callee string
	given  map[string]any
}

func (r *renderer) parameters(a arguments, names ...string) parameters {
	return parameters{r, a.callee, r.bind(a, names)}
}

func (p parameters) get(name string) any { return defined(p.given[name]) }

func (p parameters) flag(name string) bool { return truthy(p.get(name)) }

func (p parameters) required(name string) any {
	if _, ok := p.given[name]; !ok {
		p.r.failf("%s needs the argument %q", p.callee, name)
	}
	return p.get(name)
}

func (p parameters) integer(name string, absent int) int { return typed(p, name, absent) }

func (p parameters) text(name, absent string) string { return typed(p, name, absent) }

func typed[T any](p parameters, name string, absent T) T {
	value := p.get(name)
	if value == nil {
		return absent
	}
	converted, ok := value.(T)
	if !ok {
		p.r.failf("the %s of %s must be %s, not %s", name, p.callee, describe(absent), describe(value))
	}
	return converted
}
