package project

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A comparison walks two versions of a test file side by side. Whatever it does not recognise is doubtful.
type comparison struct {
	*refactoring
	before, after      *sourceFile
	oldNames, newNames map[string]bool
	// own has the names that the earlier version declares.
	own             map[string]bool
	followed, added bool
	verdict         verdict
}

// A position says what may differ in a part of a statement.
type position struct {
	// holdsTests is set for a file, a class, a module or a describe block, and inClass for a Python class.
	holdsTests, inClass bool
	// table is set for a list of cases, and prose where a string is a title, a message or a name in the code.
	table, prose bool
}

var (
	// runnerName matches what a runner calls or reads without being told to.
	runnerName = regexp.MustCompile(`^(?i:(async)?(set_?up|tear_?down)(_?(class|module|function|method))?|pytest_\w+|pytestmark|collect_ignore\w*|load_tests|__\w+__|init|TestMain)$`)
	assertion  = regexp.MustCompile(`^(assert\w*|require|expect|t|pytest|Assert\w*|to(Be|Equal|StrictEqual|Match|Throw|Have|Contain)\w*|not|true|false|True|False|None|nil|null)$`)
	tableName  = regexp.MustCompile(`(?i)^(\w*(tests|cases)|tcs?|tt|scenarios|examples)$`)
	testPrefix = regexp.MustCompile(`^(Test|Benchmark|Example|Fuzz)([^a-z]|$)|^test`)
	testSuffix = regexp.MustCompile(`(Tests?|IT|Spec)$`)
	proseCall  = regexp.MustCompile(`^(Errorf|Fatalf?|Logf?|Run|it|test|describe|suite|context|patch|setattr|spyOn|mock|DisplayName|fail|panic)$`)
	suiteCall  = regexp.MustCompile(`^(describe|suite|context)$`)
	// affectsNeighbours matches additions that change how the other tests of a file run.
	affectsNeighbours = regexp.MustCompile(`\b(vi|jest)\.(mock|doMock|unmock)\b|\bexpect\.extend\b|@(Before|After|Rule|ClassRule|RegisterExtension)|\bmacro_use\b`)
	testAttribute     = regexp.MustCompile(`@(\w+\.)*(\w*Test|TestFactory|Nested)\b`)
	errorGuard        = regexp.MustCompile(`^(if err != nil \{\s*t\.Fatalf?\([^\n]*\)\s*\}|require\.NoError\(t, err\))$`)
)

// compare judges an edit to tests. whole is the earlier file, of which before may be only the tests.
func (r *refactoring) compare(name string, before, after, whole []byte) *comparison {
	c := &comparison{refactoring: r, before: parseSource(name, before), after: parseSource(name, after), own: map[string]bool{}, verdict: doubtful}
	if c.before.language == "" || strings.Contains("/"+name, "/testdata/") || c.after.hooks() > c.before.hooks() {
		return c
	}
	c.oldNames, c.newNames = c.before.names(), c.after.names()
	if !bytes.Equal(before, whole) {
		for _, d := range declarationsOf(name, whole) {
			c.oldNames[d.name] = true
		}
	}
	// Nothing new in the file may take the name that the tests now call.
	for _, used := range slices.Collect(maps.Keys(c.oldNames)) {
		for _, renamed := range r.renamed[used] {
			c.oldNames[renamed] = true
		}
	}
	declared := declarationsOf(name, before)
	if c.before.language == langPython && redefinitions(declarationsOf(name, after)) > redefinitions(declared) {
		return c
	}
	for _, d := range declared {
		c.own[d.name] = true
	}
	for i, t := range c.before.tokens {
		next := textAt(c.before.tokens, i+1)
		if t.isName() && textAt(c.before.tokens, i-1) != "." && (next == "=" && textAt(c.before.tokens, i+2) != "=" || next == ":" && textAt(c.before.tokens, i+2) == "=") {
			c.own[t.text] = true
		}
	}
	if c.block(c.before.tree, c.after.tree, position{holdsTests: true}) {
		if c.verdict = extended; c.followed {
			c.verdict = followed
		}
	}
	return c
}

// redefinitions counts the functions and classes that replace an earlier one.
func redefinitions(declarations []declaration) (count int) {
	seen := map[[2]string]bool{}
	for _, d := range declarations {
		key := [2]string{d.parent, d.name}
		if seen[key] && (d.kind.Callable() || d.kind.IsType()) {
			count++
		}
		seen[key] = true
	}
	return count
}

// attempt keeps what match notes only if it succeeds.
func (c *comparison) attempt(match func() bool) bool {
	wasFollowed, wasAdded := c.followed, c.added
	if match() {
		return true
	}
	c.followed, c.added = wasFollowed, wasAdded
	return false
}

func (c *comparison) block(before, after []node, at position) bool {
	was, oldImports := c.before.withoutImports(before)
	is, newImports := c.after.withoutImports(after)
	for _, statement := range is {
		switch code := c.after.codeOf(statement); {
		case len(was) > 0 && c.attempt(func() bool { return c.statement(was[0], statement, at) }):
			was = was[1:]
		case at.holdsTests && c.mayAdd(statement, at), len(was) == 0 && c.after.language == langGo && bytes.HasPrefix(code, []byte("t.Run(")):
			c.added = true
		case c.followed && errorGuard.Match(code):
		default:
			return false
		}
	}
	return len(was) == 0 && c.sameImports(oldImports, newImports)
}

// mayAdd reports whether a new statement is a test, or a declaration that the earlier tests cannot notice.
func (c *comparison) mayAdd(statement []node, at position) bool {
	code, bare := c.after.codeOf(statement), undecorated(statement)
	if len(bare) < 2 || affectsNeighbours.Match(code) {
		return false
	}
	head, name := bare[0].text, bare[1].text
	call := slices.IndexFunc(bare, func(n node) bool { return n.text == "(" })
	switch {
	case c.after.language == langScript && (head == "it" || head == "test" || suiteCall.MatchString(head)):
		return bare[1].text == "(" || bare[1].text == "." && !strings.Contains(textAt(bare, 2), "Each") && !strings.Contains(textAt(bare, 2), "All")
	case testAttribute.Match(c.after.codeOf(statement[:len(statement)-len(bare)])):
		return true
	case head == "func" && name == "(":
		return !c.oldNames[textAt(bare, 2)] && !slices.ContainsFunc(bare[1].inner, func(n node) bool { return c.own[n.text] && len(n.text) > 2 })
	case head == "mod":
		return textAt(bare, 2) == "{" && !c.oldNames[name]
	case slices.Contains([]string{"func", "def", "fn", "fun", "function", "class", "type", "struct", "enum", "interface"}, head):
		if at.inClass && !strings.HasPrefix(name, "test") && !strings.HasPrefix(name, "Test") && !bytes.Contains(code, []byte("fixture")) {
			return false // It may override a method of the runner's base class.
		}
	case call >= 0:
		return false
	case head == "const" || head == "var" || head == "let" || head == "val" || head == "static":
	case name == "=" && !at.inClass:
		name = head
	default:
		return false
	}
	return !c.oldNames[name] && !runnerName.MatchString(name)
}

func (c *comparison) statement(before, after []node, at position) bool {
	before, after = withoutSemicolon(before), withoutSemicolon(after)
	bare := undecorated(before)
	head := textAt(bare, 0)
	inner := position{
		holdsTests: at.holdsTests && (head == "class" || head == "mod" || c.before.language == langScript && suiteCall.MatchString(head)),
		inClass:    head == "class" && c.before.language == langPython,
	}
	if head == "var" || head == "const" || head == "let" {
		bare = bare[1:]
	}
	inner.table = tableName.MatchString(textAt(bare, 0)) && (textAt(bare, 1) == "=" || textAt(bare, 1) == ":")
	return c.sequence(before, c.withoutNewResult(before, after), inner)
}

// withoutNewResult takes the err out of "x, err := f()" if f has new results.
func (c *comparison) withoutNewResult(before, after []node) []node {
	if c.after.language != langGo || len(after) != len(before)+2 {
		return after
	}
	at := slices.IndexFunc(after, func(n node) bool { return n.text == ":" || n.text == "=" })
	if name := textAt(after, at-1); textAt(after, at-2) != "," || name != "err" && name != "_" ||
		!slices.ContainsFunc(c.signatures[textAt(before, len(before)-2)], func(s signatureChange) bool { return s.results }) {
		return after
	}
	c.followed = true
	return slices.Concat(after[:at-2], after[at:])
}

func (c *comparison) sequence(before, after []node, at position) bool {
	if len(before) != len(after) {
		return false
	}
	for i, was := range before {
		is, callee := after[i], textAt(before, i-1)
		if callee == "!" {
			callee = textAt(before, i-2)
		}
		at.prose = at.prose || was.text == "," && before[0].text == "assert"
		same := false
		switch {
		case !was.isGroup():
			same = was.text == is.text || c.follows(before, after, i, at)
		case was.text != is.text:
		case at.table && (i == len(before)-1 || textAt(before, i+1) == "as") && was.text != "(", callee == "{" && textAt(before, i-2) == "struct" && before[0].text == "for":
			same = c.cases(was.inner, is.inner)
		case was.text == "(" && (i == 0 || !before[i-1].isName()) && isTupleOfOne(was) != isTupleOfOne(is) && c.before.language == langPython:
		case was.text == "{":
			same = c.block(was.inner, is.inner, position{holdsTests: at.holdsTests, inClass: at.inClass})
		default:
			isGoMessage := callee == "Error" && textAt(before, i-3) == "t"
			inner := position{
				holdsTests: at.holdsTests && c.before.language == langScript,
				table:      callee == "parametrize" || callee == "each",
				prose:      proseCall.MatchString(callee) || isGoMessage || callee == "expect" && c.before.language == langRust,
			}
			same = c.attempt(func() bool { return c.list(was.inner, is.inner, inner) }) || was.text == "(" && c.arguments(callee, was.inner, is.inner)
		}
		if !same {
			return false
		}
	}
	return true
}

func isTupleOfOne(n node) bool {
	return len(elements(n.inner)) == 1 && textAt(n.inner, len(n.inner)-1) == ","
}

func (c *comparison) list(before, after []node, at position) bool {
	was, is := elements(before), elements(after)
	if len(was) != len(is) {
		return false
	}
	for i := range was {
		// A later string is a value, as in t.Errorf("got %s", "x"), unless it names what a spy replaces.
		element := at
		element.prose = at.prose && (i == 0 || i == 1 && len(was[0]) == 1 && was[0][0].isName())
		if !c.sequence(was[i], is[i], element) {
			return false
		}
	}
	return true
}

// cases reports whether a table keeps all its rows.
func (c *comparison) cases(before, after []node) bool {
	was := elements(before)
	for _, row := range elements(after) {
		switch {
		case len(was) > 0 && c.attempt(func() bool { return c.sequence(was[0], row, position{}) }):
			was = was[1:]
		case textAt(row, 1) == ":" && slices.ContainsFunc(before, func(n node) bool { return n.text == row[0].text }):
			return false // A second row with this key replaces the first.
		default:
			c.added = true
		}
	}
	return len(was) == 0
}

// follows reports whether a rename or a move accounts for the tokens at i being different.
func (c *comparison) follows(before, after []node, i int, at position) bool {
	was, is := before[i], after[i]
	ok := false
	switch {
	case was.literal && is.literal:
		ok = at.prose && c.respelled(was.text, is.text) && !c.command.losesSightOf(was.text, is.text)
	case !was.isName() || !is.isName(), assertion.MatchString(was.text):
	case textAt(before, i-1) == "." && i == 2 && assertion.MatchString(before[0].text):
	case slices.Contains(c.renamed[was.text], is.text) && !c.own[was.text]:
		ok = true
	case c.own[was.text]:
		// A test may take any name under which it is still collected.
		isTest := testPrefix.MatchString(was.text) && textAt(before, i+1) == "(" && !c.newNames[was.text] &&
			slices.Contains([]string{"func", "def", "fn", "fun", "void"}, textAt(before, i-1)) && was.text[0] == is.text[0]
		ok = (isTest || c.respelled(was.text, is.text)) && (!c.oldNames[is.text] || slices.Contains(c.renamed[was.text], is.text)) && !runnerName.MatchString(is.text) &&
			testPrefix.MatchString(was.text) == testPrefix.MatchString(is.text) && testSuffix.FindString(was.text) == testSuffix.FindString(is.text) &&
			!c.command.losesSightOf(was.text, is.text)
	case textAt(before, i+1) == ".":
		ok = c.movedTo(textAt(before, i+2), is.text)
	case textAt(before, i+1) == ":":
		ok = c.movedTo(textAt(before, i+3), is.text)
	}
	c.followed = c.followed || ok
	return ok
}

// arguments reports whether a call gives each parameter that is left the value that it had.
func (c *comparison) arguments(callee string, before, after []node) bool {
	return slices.ContainsFunc(c.signatures[callee], func(s signatureChange) bool {
		has := func(list []parameter, name string) int {
			return slices.IndexFunc(list, func(p parameter) bool { return p.name == name })
		}
		// A parameter that gives its place to a new one is the same parameter under another name.
		earlier, alias := slices.Clone(s.before), map[string]string{}
		fresh := slices.DeleteFunc(slices.Clone(s.after), func(p parameter) bool { return has(s.before, p.name) >= 0 })
		for i, p := range earlier {
			if has(s.after, p.name) < 0 && len(fresh) > 0 {
				alias[p.name], earlier[i].name, fresh = fresh[0].name, fresh[0].name, fresh[1:]
			}
		}
		was, is := c.bind(before, earlier, alias), c.bind(after, s.after, nil)
		for name, value := range was {
			dropped := has(earlier, name) >= 0 && has(s.after, name) < 0
			if !dropped && !c.sequence(value, is[name], position{}) {
				return false
			}
		}
		for name := range is {
			// The earlier tests still run without an optional argument, which could be there to bring back what they expect.
			if at := has(fresh, name); was[name] == nil && (at < 0 || fresh[at].optional) {
				return false
			}
		}
		c.followed = true
		return true
	})
}

// bind returns a call's arguments by the name of their parameter.
func (c *comparison) bind(arguments []node, parameters []parameter, alias map[string]string) map[string][]node {
	bound := map[string][]node{}
	keywords := c.before.language == langPython || c.before.language == langKotlin
	for i, argument := range elements(arguments) {
		name := strconv.Itoa(i - len(parameters))
		if keywords && textAt(argument, 1) == "=" && textAt(argument, 2) != "=" {
			if name, argument = argument[0].text, argument[2:]; alias[name] != "" {
				name = alias[name]
			}
		} else if i < len(parameters) {
			name = parameters[i].name
		}
		bound[name] = append(bound[name], argument...)
	}
	return bound
}
