package template

import (
	"errors"
	"maps"
	"slices"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

type exprKind int

const (
	exprConstant    exprKind = iota // value
	exprName                        // name
	exprItem                        // owner, key: both a.b and a['b']
	exprSlice                       // owner, start, end, step
	exprList                        // items
	exprTuple                       // items
	exprDict                        // key, value, key, value
	exprCall                        // callee, arguments
	exprFilter                      // name; input, arguments
	exprTest                        // name; input, arguments
	exprBinary                      // name; left, right
	exprNot                         // operand
	exprConditional                 // condition, then, and else if there is one
)

// expr is gonja's expression tree in one shape, which the checker and the renderer both walk.
type expr struct {
	kind     exprKind
	name     string
	value    any
	args     []*expr
	keywords []binding
}

// binding is a keyword argument, a parameter or an assignment. A parameter's value may be nil.
type binding struct {
	name  string
	value *expr
}

func constant(value any) *expr { return &expr{kind: exprConstant, value: value} }

func binary(operator string, left, right *expr) *expr {
	return &expr{kind: exprBinary, name: operator, args: []*expr{left, right}}
}

// path spells an expression for a message, and identifies what a condition tests.
func (e *expr) path() string {
	switch {
	case e.kind == exprName:
		return e.name
	case e.kind == exprItem && e.args[1].kind == exprConstant:
		return member(e.args[0].path(), e.args[1].value)
	case e.kind == exprItem:
		return e.args[0].path() + "[" + e.args[1].path() + "]"
	case e.kind == exprFilter:
		return "(" + e.args[0].path() + "|" + e.name + ")"
	}
	return "(...)"
}

// attribute returns b for a.b.
func (e *expr) attribute() (string, bool) {
	if e.kind != exprItem {
		return "", false
	}
	name, ok := e.args[1].value.(string)
	return name, ok
}

// visit calls fn for e and all that is under it.
func (e *expr) visit(fn func(*expr)) {
	fn(e)
	for _, arg := range e.args {
		arg.visit(fn)
	}
	for _, keyword := range e.keywords {
		keyword.value.visit(fn)
	}
}

// lex returns the tokens of a tag. Col holds how many brackets enclose each one.
func (p position) lex(code string) []*tokens.Token {
	keywords := map[string]tokens.Type{"and": tokens.And, "or": tokens.Or, "not": tokens.Not, "in": tokens.In, "is": tokens.Is}
	stream := tokens.LexAll("{{ "+code+" }}", config.New())
	var words []*tokens.Token
	depth := 0
	for previous := stream.Next(); stream.Current().Type != tokens.VariableEnd; {
		if stream.End() {
			p.failf("bad expression: %s", stream.Current().Val)
		}
		word := stream.Next()
		if keyword, ok := keywords[word.Val]; ok && word.Type != tokens.String {
			word.Type = keyword // gonja knows them only in front of a space
			if previous.Type == tokens.Dot {
				word.Type = tokens.Name
			}
		}
		word.Col = depth
		switch word.Type {
		case tokens.LeftParenthesis, tokens.LeftBracket, tokens.LeftBrace:
			depth++
		case tokens.RightParenthesis, tokens.RightBracket, tokens.RightBrace:
			depth--
			word.Col = depth
		}
		words, previous = append(words, word), word
	}
	return words
}

// regrade gives operators the precedence that they have in Jinja. gonja reads "in" as a test, which
// takes the filters from its right side, and "if" only at the top of a tag. So "in" is passed as a
// comparison and "if" and "else" as "or"; convert tells them apart again by their text.
func regrade(words []*tokens.Token) []*tokens.Token {
	is := func(i int, kind tokens.Type) bool { return i >= 0 && i < len(words) && words[i].Type == kind }
	var out []*tokens.Token
	var inCall []bool
	for i, original := range words {
		word := *original
		switch {
		case is(i, tokens.In) && (is(i-1, tokens.Is) || is(i-1, tokens.Not) && is(i-2, tokens.Is)):
		case is(i, tokens.In) && is(i-1, tokens.Not):
			out = out[:len(out)-1]
			word.Type, word.Val = tokens.Equals, "not in"
		case is(i, tokens.In):
			word.Type = tokens.Equals
		case (isWord(original, "if") || isWord(original, "else")) && !is(i-1, tokens.Dot):
			word.Type = tokens.Or
		case is(i, tokens.LeftParenthesis):
			inCall = append(inCall, i > 0 && out[len(out)-1].Type == tokens.Name)
		case is(i, tokens.RightParenthesis):
			inCall = inCall[:len(inCall)-1]
		case is(i, tokens.Comma) && (is(i+1, tokens.RightBrace) || is(i+1, tokens.RightParenthesis) && inCall[len(inCall)-1]):
			continue
		}
		out = append(out, &word)
	}
	return out
}

func (p position) expression(words []*tokens.Token) *expr {
	if len(words) == 0 {
		p.failf("an expression is missing")
	}
	grammar := parser.NewParser(p.template, tokens.NewStream(regrade(words)), config.New(), nil, nil)
	node, err := grammar.ParseExpression()
	if syntax, ok := errors.AsType[*parser.SyntaxError](err); ok {
		if syntax.Raw == "" {
			p.failf("the expression ends too early")
		}
		p.failf("bad expression at %q: %s", syntax.Raw, syntax.Message)
	}
	if err != nil {
		p.failf("bad expression: %w", err)
	}
	if !grammar.End() {
		p.failf("unexpected %q in an expression", grammar.Current().Val)
	}
	return p.convert(node)
}

func (p position) convert(node nodes.Node) *expr {
	switch n := node.(type) {
	case *nodes.None:
		return constant(nil)
	case *nodes.Bool:
		return constant(n.Val)
	case *nodes.Integer:
		return constant(n.Val)
	case *nodes.Float:
		return constant(n.Val)
	case *nodes.String:
		return constant(n.Val)
	case *nodes.Name:
		if n.Name.Val == "none" {
			return constant(nil)
		}
		return &expr{kind: exprName, name: n.Name.Val}
	case *nodes.List:
		return p.applied(exprList, "", nil, n.Val, nil)
	case *nodes.Tuple:
		return p.applied(exprTuple, "", nil, n.Val, nil)
	case *nodes.Dict:
		e := &expr{kind: exprDict}
		for _, pair := range n.Pairs {
			e.args = append(e.args, p.convert(pair.Key), p.convert(pair.Value))
		}
		return e
	case *nodes.GetAttribute:
		key := constant(n.Attribute)
		if n.Attribute == "" {
			key = constant(n.Index)
		}
		return &expr{kind: exprItem, args: []*expr{p.convert(n.Node), key}}
	case *nodes.GetItem:
		return &expr{kind: exprItem, args: []*expr{p.convert(n.Node), p.convert(n.Arg)}}
	case *nodes.GetSlice:
		e := &expr{kind: exprSlice}
		for _, part := range []nodes.Node{n.Node, n.Start, n.End, n.Step} {
			if part == nil {
				part = &nodes.None{}
			}
			e.args = append(e.args, p.convert(part))
		}
		return e
	case *nodes.Call:
		return p.applied(exprCall, "", p.convert(n.Func), n.Args, n.Kwargs)
	case *nodes.FilteredExpression:
		e := p.convert(n.Expression)
		for _, filter := range n.Filters {
			e = p.applied(exprFilter, filter.Name, e, filter.Args, filter.Kwargs)
		}
		return e
	case *nodes.TestExpression:
		return p.applied(exprTest, n.Test.Name, p.convert(n.Expression), n.Test.Args, nil)
	case *nodes.Negation:
		return &expr{kind: exprNot, args: []*expr{p.convert(n.Term)}}
	case *nodes.UnaryExpression:
		return binary(n.Operator.Val, constant(0), p.convert(n.Term))
	case *nodes.BinaryExpression:
		return p.convertBinary(n)
	}
	p.failf("an expression is missing")
	return nil
}

func (p position) applied(kind exprKind, name string, first *expr, args []nodes.Expression, keywords map[string]nodes.Expression) *expr {
	e := &expr{kind: kind, name: name}
	if first != nil {
		e.args = append(e.args, first)
	}
	for _, arg := range args {
		e.args = append(e.args, p.convert(arg))
	}
	for _, key := range slices.Sorted(maps.Keys(keywords)) {
		e.keywords = append(e.keywords, binding{key, p.convert(keywords[key])})
	}
	return e
}

func (p position) convertBinary(n *nodes.BinaryExpression) *expr {
	switch operator := n.Operator.Token; {
	case operator.Type == tokens.Or:
		return p.conditional(p.chain(n, func(t *tokens.Token) bool { return t.Type == tokens.Or }))
	case isComparison(operator):
		operands, operators := p.chain(n, isComparison)
		e := binary(operators[0], operands[0], operands[1])
		for i := 1; i < len(operators); i++ { // a < b < c
			operands[i].visit(func(inner *expr) {
				if inner.kind == exprBinary && inner.name == "and" { // b is used twice, so nested chains would double
					p.failf("write this chain of comparisons with \"and\"")
				}
			})
			e = binary("and", e, binary(operators[i], operands[i], operands[i+1]))
		}
		return e
	default:
		return binary(operator.Val, p.convert(n.Left), p.convert(n.Right))
	}
}

func isComparison(t *tokens.Token) bool {
	return slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "in", "not in"}, t.Val)
}

// chain flattens a run of operators of one class that no brackets divide.
func (p position) chain(n *nodes.BinaryExpression, inClass func(*tokens.Token) bool) (operands []*expr, operators []string) {
	left, ok := n.Left.(*nodes.BinaryExpression)
	if ok && inClass(left.Operator.Token) && left.Operator.Token.Col == n.Operator.Token.Col {
		operands, operators = p.chain(left, inClass)
	} else {
		operands = []*expr{p.convert(n.Left)}
	}
	return append(operands, p.convert(n.Right)), append(operators, n.Operator.Token.Val)
}

// conditional rebuilds "a or b if c else d" from a flat chain.
func (p position) conditional(operands []*expr, operators []string) *expr {
	alternatives := func() *expr {
		e := operands[0]
		for operands = operands[1:]; len(operators) > 0 && operators[0] == "or"; operands, operators = operands[1:], operators[1:] {
			e = binary("or", e, operands[0])
		}
		return e
	}
	e := alternatives()
	for len(operators) > 0 {
		if operators[0] != "if" {
			p.failf("\"else\" has no \"if\"")
		}
		operators = operators[1:]
		e = &expr{kind: exprConditional, args: []*expr{alternatives(), e}}
		if len(operators) > 0 && operators[0] == "else" {
			e.args = append(e.args, p.conditional(operands, operators[1:]))
			break
		}
	}
	return e
}

// checkVocabulary refuses filters and tests that do not exist, even on a branch that is never taken.
func (p position) checkVocabulary(e *expr) {
	e.visit(func(e *expr) {
		switch e.kind {
		case exprFilter:
			p.filter(e.name)
		case exprTest:
			p.test(e.name)
		}
	})
}
