package template

import (
	"context"
	"reflect"
	"slices"
	"strings"
)

// checker walks every branch of a template as the renderer would, with shapes in place of values.
// A shape is nil if nothing is known, a reflect.Type, or one of these.
type (
	macroShape struct {
		definition *statement
		home       *scope
		called     bool
	}
	moduleShape struct{ names map[string]any }
	loopShape   struct{}
)

type checker struct {
	meter
	globals *scope
	fields  fieldCache
	page    *file
	macros  []*macroShape
	active  []*statement // the macros being called
	tested  []string     // paths that an enclosing condition tests for presence
	quiet   bool         // in a macro that nothing calls

	read     map[string]bool
	reported map[problemKey]bool
	problems []error
}

// anyAttribute stands for all attributes of a value whose kind a condition tests.
const anyAttribute = "*"

type problemKey struct {
	position
	name string
}

// analyse finds what the template reads and, of that, what known lacks. Its error is a cycle or a limit.
func (t *Template) analyse(known map[string]reflect.Type) (*checker, error) {
	c := &checker{
		meter:   meter{position: t.start(), ctx: context.Background()},
		globals: &scope{names: map[string]any{}},
		read:    map[string]bool{}, reported: map[problemKey]bool{},
	}
	for name, typ := range known {
		c.globals.names[name] = transparent(typ)
	}
	return c, c.guard(func() {
		c.file(t.root, c.globals.child())
		c.quiet = true
		seen := map[*statement]bool{}
		for i := 0; i < len(c.macros); i++ { // the list grows on the way
			if m := c.macros[i]; !m.called && !seen[m.definition] {
				seen[m.definition] = true
				c.enter(m, nil, nil)
			}
		}
	})
}

func (c *checker) report(owner, name string, choices func() []string) {
	const maxProblems = 100
	key := problemKey{c.position, member(owner, name)}
	if c.quiet || c.reported[key] || len(c.problems) == maxProblems ||
		slices.Contains(c.tested, key.name) || slices.Contains(c.tested, member(owner, anyAttribute)) {
		return
	}
	c.reported[key] = true
	c.problems = append(c.problems, c.undefinedError(owner, name, choices()))
}

// assuming runs fn, in which whatever the condition tests for presence may be absent.
func (c *checker) assuming(condition *expr, fn func()) {
	outer := c.tested
	condition.visit(func(e *expr) {
		c.spend(1)
		switch {
		case e.kind == exprTest && testsPresence(e.name), e.kind == exprFilter && isDefault(e.name):
			c.mayBeAbsent(e.args[0])
		case e.kind == exprTest && e.name != "none" && kindTests[e.name] != nil:
			c.tested = append(c.tested, member(e.args[0].path(), anyAttribute))
		case e.kind == exprBinary && (e.name == "in" || e.name == "not in") && e.args[0].kind == exprConstant:
			c.tested = append(c.tested, member(e.args[1].path(), e.args[0].value))
		case e.kind == exprCall && len(e.args) > 1 && e.args[1].kind == exprConstant:
			if name, _ := e.args[0].attribute(); name == "get" {
				c.tested = append(c.tested, member(e.args[0].args[0].path(), e.args[1].value))
			}
		}
	})
	fn()
	c.tested = outer
}

func (c *checker) mayBeAbsent(e *expr) {
	switch {
	case e.kind == exprFilter && isDefault(e.name) && len(e.args) > 1:
		c.mayBeAbsent(e.args[1])
	case e.kind == exprItem:
		c.mayBeAbsent(e.args[0])
	}
	c.tested = append(c.tested, e.path())
}

func (c *checker) file(f *file, s *scope) {
	outer := c.page
	for c.page = f; f.parent != nil; f = f.parent {
		c.run(f.definitions(), s)
	}
	c.run(f.body, s)
	c.page = outer
}

func (c *checker) run(body []*statement, s *scope) {
	for _, st := range body {
		c.position = st.position
		c.spend(1)
		c.statement(st, s)
	}
}

func (c *checker) statement(st *statement, s *scope) {
	switch st.tag {
	case tagOutput:
		if _, owner := s.find(st.name); st.name != "" && owner == nil {
			wasQuiet := c.quiet
			c.quiet = true // it stays text, unless a value of that name is given
			defer func() { c.quiet = wasQuiet }()
			c.read[st.name] = true
		}
		c.shape(st.value, s)
	case "if":
		c.branches(st, s)
	case "for":
		c.loop(st, s)
	case "set", "filter":
		c.set(st, s)
	case "with":
		inner := s.child()
		for _, b := range st.bindings {
			inner.names[b.name] = c.shape(b.value, s)
		}
		c.run(st.body, inner)
	case "macro":
		m := &macroShape{definition: st, home: s}
		s.names[st.name], c.macros = m, append(c.macros, m)
	case "call":
		c.call(st.value, s, true)
		c.enter(&macroShape{definition: st, home: s}, nil, nil)
	case "block":
		c.block(st, s)
	case "include":
		if st.file != nil {
			c.descend(func() { c.file(st.file, st.base(s, c.globals)) })
		}
	case "import", "from":
		module := st.base(s, c.globals)
		c.descend(func() { c.file(st.file, module) })
		exports := &moduleShape{module.names}
		if st.tag == "import" {
			s.names[st.name] = exports
		}
		for _, b := range st.bindings {
			s.names[b.name] = c.attribute(exports, "", b.value.value.(string))
		}
	}
}

// branches checks both sides of an if. Afterwards a name that either side sets counts as set.
func (c *checker) branches(st *statement, s *scope) {
	before := &scope{names: s.names, parent: s.parent}
	var sides []*scope
	c.assuming(st.value, func() {
		c.shape(st.value, s)
		for _, body := range [][]*statement{st.body, st.otherwise} {
			*s = *before.child() // In place, since a macro keeps s as its home.
			c.run(body, s)
			sides = append(sides, &scope{names: s.names, parent: before})
		}
	})
	*s = *before
	for i, side := range sides {
		c.spend(len(side.names))
		for name, shape := range side.names {
			other, owner := sides[1-i].find(name)
			if owner == nil || owner == c.globals {
				c.read[name] = true // the other side leaves the top-level value in sight
			}
			if owner != nil && other != shape {
				shape = nil
			}
			s.names[name] = shape
		}
	}
}

func (c *checker) loop(st *statement, s *scope) {
	inner := s.child()
	items := typeOf(c.shape(st.value, s))
	for _, name := range st.targets {
		inner.names[name] = nil
	}
	switch {
	case st.recursive: // deeper levels may hold other types
	case len(st.targets) == 1 && !isKind(items, reflect.Map):
		inner.names[st.targets[0]] = elementType(items)
	case len(st.targets) == 2 && isPairs(items):
		inner.names[st.targets[1]] = transparent(items.Elem().Elem().Elem())
	}
	condition := st.condition
	if condition == nil {
		condition = constant(true)
	}
	c.assuming(condition, func() {
		c.shape(condition, inner)
		inner.names["loop"] = loopShape{}
		c.run(st.body, inner)
	})
	c.run(st.otherwise, s.child())
}

func (c *checker) set(st *statement, s *scope) {
	c.descend(func() { c.run(st.body, s.child()) })
	inner := s.child()
	inner.names[bodyName] = nil
	shape := c.shape(st.value, inner)
	if st.name != "" {
		c.lookup(st.name, s)
		return
	}
	if len(st.targets) > 1 {
		shape = nil
	}
	for _, name := range st.targets {
		s.names[name] = shape
	}
}

// block checks the version that is rendered, and those that it reaches with super.
func (c *checker) block(st *statement, s *scope) {
	versions := c.page.versions(st.name)
	if !slices.Contains(versions, st) {
		versions = []*statement{st}
	}
	var next *macroShape
	for _, version := range slices.Backward(versions) {
		home := s.child()
		if next != nil {
			home.names["super"] = next
		}
		next = &macroShape{definition: version, home: home}
	}
	c.enter(next, nil, nil)
}

// enter checks a macro's body with the shapes of its arguments.
func (c *checker) enter(m *macroShape, positional []any, named map[string]any) {
	st := m.definition
	if start := slices.Index(c.active, st); start >= 0 {
		var names []string
		for _, active := range c.active[start:] {
			names = append(names, active.name)
		}
		c.failf("macros form a cycle: %s -> %s; to walk a tree, use {%% for ... recursive %%}", strings.Join(names, " -> "), st.name)
	}
	m.called = true
	inner := m.home.child()
	if _, ok := named["caller"]; ok {
		inner.names["caller"] = nil
	}
	c.active = append(c.active, st)
	c.descend(func() {
		c.position = st.position
		for i, b := range st.bindings {
			shape, given := named[b.name]
			if i < len(positional) {
				shape = positional[i]
			} else if !given && b.value != nil {
				c.shape(b.value, inner)
			}
			inner.names[b.name] = shape
		}
		c.run(st.body, inner)
	})
	c.active = c.active[:len(c.active)-1]
}
