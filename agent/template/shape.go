package template

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

func typeOf(shape any) reflect.Type {
	t, _ := shape.(reflect.Type)
	return t
}

func listOf(item reflect.Type) any {
	if item == nil || len(item.String()) > maxTag { // reflect never frees a type
		return nil
	}
	return reflect.SliceOf(item)
}

// pairsOf stands for a list of (key, value) tuples, as a list of channels, which no JSON value is.
func pairsOf(value reflect.Type) any {
	if value == nil || len(value.String()) > maxTag {
		return nil
	}
	return reflect.SliceOf(reflect.ChanOf(reflect.BothDir, reflect.PointerTo(value)))
}

func isPairs(t reflect.Type) bool { return isKind(t, reflect.Slice) && isKind(t.Elem(), reflect.Chan) }

func (c *checker) shape(e *expr, s *scope) (shape any) {
	c.spend(1)
	switch e.kind {
	case exprName:
		return c.lookup(e.name, s)
	case exprItem:
		owner := c.shape(e.args[0], s)
		if name, ok := e.attribute(); ok {
			return c.attribute(owner, e.args[0].path(), name)
		}
		c.shape(e.args[1], s)
		return elementType(typeOf(owner))
	case exprCall:
		return c.call(e, s, false)
	case exprSlice:
		c.arguments(e, s)
		return c.shape(e.args[0], s)
	case exprFilter:
		c.assuming(onlyDefault(e), func() { shape = c.shape(e.args[0], s) })
		c.arguments(e, s)
		return c.filtered(e, typeOf(shape))
	case exprTest, exprConditional, exprBinary:
		c.assuming(conditionOf(e), func() { c.operands(e, s) })
	default:
		c.operands(e, s)
	}
	return nil
}

// onlyDefault returns e if it is the default filter, which tests its input for presence.
func onlyDefault(e *expr) *expr {
	if isDefault(e.name) {
		return &expr{kind: exprFilter, name: e.name, args: e.args[:1]}
	}
	return constant(nil)
}

// conditionOf returns the part of e that decides whether the rest is evaluated.
func conditionOf(e *expr) *expr {
	switch {
	case e.kind == exprTest:
		return e
	case e.kind == exprConditional, e.name == "and", e.name == "or":
		return e.args[0]
	}
	return constant(nil)
}

func (c *checker) operands(e *expr, s *scope) {
	for _, arg := range e.args {
		c.shape(arg, s)
	}
}

func (c *checker) arguments(e *expr, s *scope) (positional []any, named map[string]any) {
	for _, arg := range e.args[1:] {
		positional = append(positional, c.shape(arg, s))
	}
	named = map[string]any{}
	for _, keyword := range e.keywords {
		named[keyword.name] = c.shape(keyword.value, s)
	}
	return positional, named
}

func (c *checker) lookup(name string, s *scope) any {
	shape, owner := s.find(name)
	if owner == c.globals || owner == nil && name != "caller" {
		c.read[name] = true
	}
	if owner == nil {
		c.report("", name, func() []string { return s.others(name) })
	}
	return shape
}

func (c *checker) attribute(owner any, path, name string) any {
	var choices []string
	switch v := owner.(type) {
	case *moduleShape:
		if shape, ok := v.names[name]; ok {
			return shape
		}
		choices = slices.Collect(maps.Keys(v.names))
	case loopShape:
		if slices.Contains(loopAttributes, name) {
			return nil
		}
		choices = slices.Clone(loopAttributes)
	case reflect.Type:
		if isKind(v, reflect.Map) {
			return elementType(v)
		}
		if isKind(v, reflect.Chan) {
			if name == "list" { // of a group
				return v.Elem().Elem()
			}
			return nil
		}
		fields := c.fields.of(v)
		if f, ok := fields[name]; ok {
			return transparent(f.Type)
		}
		choices = slices.Collect(maps.Keys(fields))
	default:
		return nil
	}
	c.report(path, name, func() []string { return choices })
	return nil
}

func (c *checker) call(e *expr, s *scope, withCaller bool) any {
	positional, named := c.arguments(e, s)
	if withCaller {
		named["caller"] = nil
	}
	var callee any
	if name, ok := e.args[0].attribute(); ok {
		from := e.args[0].args[0]
		owner := c.shape(from, s)
		if t := typeOf(owner); t != nil {
			return c.method(t, from.path(), name)
		}
		callee = c.attribute(owner, from.path(), name)
	} else if !isGlobalFunction(e.args[0], s) {
		callee = c.shape(e.args[0], s)
	}
	if m, ok := callee.(*macroShape); ok {
		c.enter(m, positional, named)
	}
	return nil
}

func (c *checker) method(owner reflect.Type, path, name string) any {
	if known := slices.Concat(mappingMethods, listMethods, gonjaMethods, textMethods); !slices.Contains(known, name) {
		c.report(path, name, func() []string { return known })
	}
	switch {
	case isKind(owner, reflect.Map) && name == "items":
		return pairsOf(elementType(owner))
	case isKind(owner, reflect.Map) && name == "values":
		return listOf(elementType(owner))
	}
	return nil
}

// filtered returns the shape that a filter gives, and checks the attributes that it names.
func (c *checker) filtered(e *expr, in reflect.Type) any {
	item := elementType(in)
	if isKind(in, reflect.Map) && (e.name == "items" || e.name == "dictsort") {
		return pairsOf(item)
	}
	if !isKind(in, reflect.Slice, reflect.Array) {
		return nil
	}
	picked := c.filterAttribute(e, item)
	switch e.name {
	case "first", "last", "min", "max":
		return item
	case "list", "reverse", "sort", "unique", "select", "reject":
		return in
	case "selectattr", "rejectattr":
		if len(e.args) > 2 && testsPresence(stringValue(e.args[2])) { // its items may then be read by that name
			return nil
		}
		return in
	case "batch", "slice":
		return listOf(in)
	case "groupby":
		return pairsOf(in)
	case "map":
		return listOf(picked)
	}
	return nil
}

func stringValue(e *expr) string {
	text, _ := e.value.(string)
	return text
}

// filterAttribute checks a filter's attribute argument against the items, and returns its type.
func (c *checker) filterAttribute(e *expr, item reflect.Type) reflect.Type {
	var attribute string
	if i := map[string]int{"selectattr": 1, "rejectattr": 1, "groupby": 1, "sum": 1, "join": 2}[e.name]; i > 0 && i < len(e.args) {
		attribute = stringValue(e.args[i])
	}
	optional := len(e.args) > 2 && (e.name == "groupby" || testsPresence(stringValue(e.args[2])))
	for _, keyword := range e.keywords {
		if keyword.name == "attribute" {
			attribute = stringValue(keyword.value)
		}
		optional = optional || keyword.name == "default"
	}
	if attribute == "" || optional {
		return nil
	}
	var picked reflect.Type
	for dotted := range strings.SplitSeq(attribute, ",") {
		picked = item
		path := "item"
		for name := range strings.SplitSeq(dotted, ".") {
			if _, err := strconv.Atoi(name); err == nil {
				picked = elementType(picked)
			} else {
				picked = typeOf(c.attribute(picked, path, name))
			}
			path = member(path, name)
		}
	}
	return picked
}
