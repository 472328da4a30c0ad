package template

import (
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/tokens"
)

// The tags of statements that are not written as {% tag %}.
const (
	tagText   = "{text}"
	tagOutput = "{output}"
)

// bodyName holds the text of a set or filter block while its filters run. No template can spell it.
const bodyName = "{body}"

// statement is a piece of text or a tag with its body.
type statement struct {
	position
	tag   string
	words []*tokens.Token // what follows the tag's name

	text       string    // of text; the source of an output that may be a GitHub Actions expression
	name       string    // of a macro, block or module; the namespace of a set; the context of such an output
	value      *expr     // printed, tested, looped over, assigned or called
	condition  *expr     // of a for
	targets    []string  // assigned by for and set
	bindings   []binding // parameters, the assignments of a with, or imported names
	body       []*statement
	otherwise  []*statement
	file       *file // nil for an include that is missing
	recursive  bool
	seesLocals bool // of an include or import
}

func isWord(t *tokens.Token, word string) bool { return t.Type != tokens.String && t.Val == word }

// cutWords splits around the first word that is outside brackets.
func cutWords(words []*tokens.Token, word string) (before, after []*tokens.Token, found bool) {
	i := slices.IndexFunc(words, func(t *tokens.Token) bool { return isWord(t, word) && t.Col == words[0].Col })
	if i < 0 {
		return words, nil, false
	}
	return words[:i], words[i+1:], true
}

// dropSuffix removes a phrase from the end of the tag and reports whether it was there.
func (st *statement) dropSuffix(phrase ...string) bool {
	start := len(st.words) - len(phrase)
	if start < 1 || !slices.EqualFunc(st.words[start:], phrase, isWord) || st.words[start-1].Type == tokens.Dot {
		return false
	}
	st.words = st.words[:start]
	return true
}

func (st *statement) parse(words []*tokens.Token) *expr {
	if _, _, isTuple := cutWords(words, ","); isTuple {
		words = slices.Concat([]*tokens.Token{{Type: tokens.LeftParenthesis}}, words, []*tokens.Token{{Type: tokens.RightParenthesis}})
	}
	e := st.expression(words)
	st.checkVocabulary(e)
	return e
}

func (st *statement) oneName(words []*tokens.Token) string {
	if len(words) != 1 || words[0].Type != tokens.Name {
		st.failf("{%% %s %%} has something else where one name belongs", st.tag)
	}
	return words[0].Val
}

func commaSeparated(words []*tokens.Token) (parts [][]*tokens.Token) {
	for len(words) > 0 {
		var part []*tokens.Token
		part, words, _ = cutWords(words, ",")
		parts = append(parts, part)
	}
	return parts
}

func (st *statement) parseTargets(words []*tokens.Token) {
	if inner, rest := parenthesized(words); len(rest) == 0 {
		words = inner
	}
	for _, part := range commaSeparated(words) {
		st.targets = append(st.targets, st.oneName(part))
	}
	if len(st.targets) == 0 {
		st.failf("{%% %s %%} needs a name to assign to", st.tag)
	}
}

// parseBindings reads "a, b=1".
func (st *statement) parseBindings(words []*tokens.Token) {
	for _, part := range commaSeparated(words) {
		name, value, assigned := cutWords(part, "=")
		b := binding{name: st.oneName(name)}
		if assigned || st.tag == "with" {
			b.value = st.parse(value)
		}
		st.bindings = append(st.bindings, b)
	}
}

// parenthesized splits "(inner) rest". Without the bracket, all is rest.
func parenthesized(words []*tokens.Token) (inner, rest []*tokens.Token) {
	if len(words) == 0 || words[0].Type != tokens.LeftParenthesis {
		return nil, words
	}
	inner, rest, _ = cutWords(words, ")")
	return inner[1:], rest
}

// treeBuilder nests the flat statements of one file.
type treeBuilder struct {
	loader  *loader
	file    *file
	pending []*statement
	depth   int
}

// body reads up to one of the closers of opener, which it returns too. With no opener it reads to the end.
func (b *treeBuilder) body(opener *statement, closers ...string) (body []*statement, closer *statement) {
	if b.depth++; b.depth > maxDepth {
		opener.failf("%w: tags nested more than %d deep", ErrLimit, maxDepth)
	}
	defer func() { b.depth-- }()
	for len(b.pending) > 0 {
		st := b.pending[0]
		b.pending = b.pending[1:]
		if slices.Contains(closers, st.tag) {
			if len(st.words) > 0 && st.tag != "elif" && st.tag != "endblock" {
				st.failf("unexpected %q after %s", st.words[0].Val, st.tag)
			}
			return body, st
		}
		b.complete(st, body)
		body = append(body, st)
	}
	if opener != nil {
		opener.failf("{%% %s %%} has no {%% %s %%}", opener.tag, closers[0])
	}
	return body, nil
}

func (b *treeBuilder) complete(st *statement, earlier []*statement) {
	switch st.tag {
	case tagText, tagOutput:
		return
	case "if":
		b.conditional(st)
		return
	case "for":
		b.loop(st)
		return
	case "include", "import", "from", "extends":
		b.reference(st, earlier)
		return
	case "set":
		if hasBody := st.parseSet(); !hasBody {
			return
		}
	case "filter":
		st.parseBodyFilters(st.words, true)
	case "with":
		st.parseBindings(st.words)
	case "macro":
		st.name = st.oneName(st.words[:min(1, len(st.words))])
		parameters, rest := parenthesized(st.words[1:])
		if len(rest) > 0 {
			st.failf("a macro is written {%% macro name(a, b=1) %%}")
		}
		st.parseBindings(parameters)
	case "call":
		parameters, rest := parenthesized(st.words)
		st.parseBindings(parameters)
		if st.name, st.value = "caller", st.parse(rest); st.value.kind != exprCall {
			st.failf("{%% call %%} needs a call of a macro")
		}
	case "block":
		st.dropSuffix("scoped")
		if st.name = st.oneName(st.words); b.file.blocks[st.name] != nil {
			st.failf("block %q is defined twice", st.name)
		}
		b.file.blocks[st.name] = st
	default:
		if strings.HasPrefix(st.tag, "end") || st.tag == "else" || st.tag == "elif" {
			st.failf("{%% %s %%} does not belong to the tag that is open here", st.tag)
		}
		st.failf("unknown tag %q; %s", st.tag, rawHint)
	}
	st.body, _ = b.body(st, "end"+st.tag)
}

func (b *treeBuilder) conditional(st *statement) {
	st.value = st.parse(st.words)
	var closer *statement
	switch st.body, closer = b.body(st, "endif", "elif", "else"); closer.tag {
	case "elif":
		closer.tag = "if"
		b.conditional(closer)
		st.otherwise = []*statement{closer}
	case "else":
		st.otherwise, _ = b.body(st, "endif")
	}
}

func (b *treeBuilder) loop(st *statement) {
	if len(st.words) > 3 {
		st.recursive = st.dropSuffix("recursive")
	}
	targets, rest, found := cutWords(st.words, "in")
	if !found {
		st.failf("a loop is written {%% for item in items %%}")
	}
	st.parseTargets(targets)
	items, condition, filtered := cutWords(rest, "if")
	st.value = st.parse(items)
	if filtered {
		st.condition = st.parse(condition)
	}
	var closer *statement
	if st.body, closer = b.body(st, "endfor", "else"); closer.tag == "else" {
		st.otherwise, _ = b.body(st, "endfor")
	}
}

func (st *statement) parseSet() (hasBody bool) {
	targets, value, assigned := cutWords(st.words, "=")
	if assigned {
		st.value = st.parse(value)
	} else {
		var filtered bool
		targets, value, filtered = cutWords(st.words, "|")
		st.parseBodyFilters(value, filtered)
	}
	if namespace, attribute, dotted := cutWords(targets, "."); dotted {
		st.name, st.targets = st.oneName(namespace), []string{st.oneName(attribute)}
	} else {
		st.parseTargets(targets)
	}
	return !assigned
}

func (st *statement) parseBodyFilters(filters []*tokens.Token, filtered bool) {
	words := []*tokens.Token{{Type: tokens.Name, Val: bodyName}}
	if filtered {
		words = append(append(words, &tokens.Token{Type: tokens.Pipe, Val: "|"}), filters...)
	}
	st.value = st.parse(words)
}

// reference reads a tag that names another file, and loads that file.
func (b *treeBuilder) reference(st *statement, earlier []*statement) {
	st.seesLocals = st.dropSuffix("with", "context") || !st.dropSuffix("without", "context") && st.tag == "include"
	optional := st.tag == "include" && st.dropSuffix("ignore", "missing")
	path := st.words
	var rest []*tokens.Token
	switch st.tag {
	case "import":
		path, rest, _ = cutWords(st.words, "as")
		st.name = st.oneName(rest)
	case "from":
		path, rest, _ = cutWords(st.words, "import")
		for _, part := range commaSeparated(rest) {
			name, alias, renamed := cutWords(part, "as")
			if !renamed {
				alias = name
			}
			st.bindings = append(st.bindings, binding{st.oneName(alias), constant(st.oneName(name))})
		}
	}
	name, ok := st.parse(path).value.(string)
	if !ok {
		st.failf("{%% %s %%} takes one quoted path, so that the file is known before anything runs", st.tag)
	}
	st.file = b.loader.load(st.position, name, optional)
	if st.tag == "extends" {
		if b.depth > 1 || slices.ContainsFunc(earlier, func(e *statement) bool { return e.tag != tagText || strings.TrimSpace(e.text) != "" }) {
			st.failf("{%% extends %%} must come first in its file")
		}
		b.file.parent = st.file
	}
}
