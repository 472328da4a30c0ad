package behaviour

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/tool/outline"
)

// wholeFile names what stands outside every definition.
const wholeFile = "<module>"

// outlineChanges finds the changes in any language, without its toolchain.
func (t *trees) outlineChanges(files []string) *changeSet {
	var declarations [2][]declaration
	for on, tree := range t.sides {
		for _, file := range files {
			found, _ := outlineOf(file, tree.source(file))
			declarations[on] = append(declarations[on], found...)
		}
	}
	set := findChanges(declarations[original], declarations[patched])
	// New imports come with the code that uses them. Alone, they may put one library in place of another.
	set.changes = slices.DeleteFunc(slices.Clone(set.changes), func(c *change) bool {
		return c.Name == "<imports>" && slices.ContainsFunc(set.changes, func(other *change) bool { return other.File == c.File && other != c })
	})
	return set
}

// A tripwire is a place in source, counted without a byte order mark and CRs, where a statement can note that a line's block has been entered.
type tripwire struct {
	offset, line int
	// indent is set in Python, where the statement needs a line of its own.
	indent string
}

// outlineOf takes the blocks of a function for its statements.
func outlineOf(file string, source []byte) (declarations []declaration, wires []tripwire) {
	if source == nil {
		return nil, nil
	}
	blank := outline.Blank(file, source)
	if blank == nil {
		return []declaration{{File: file, Name: wholeFile, Kind: kindSetup, Hash: string(source)}}, nil
	}
	lines, code := strings.SplitAfter(string(textfile.CleanBytes(source)), "\n"), strings.SplitAfter(string(blank), "\n")
	declarations = []declaration{{File: file, Name: wholeFile, Kind: kindSetup}, {File: file, Name: "<imports>", Kind: kindSetup}}
	owners := make([]int, len(lines))
	for _, d := range outline.Of(file, source).Definitions {
		kind := kindValue
		if d.Kind.Callable() && !d.Bodyless {
			kind = kindFunction
		}
		for i := d.Start - 1; i < min(d.End, len(owners)); i++ {
			owners[i] = len(declarations)
		}
		declarations = append(declarations, declaration{File: file, Name: d.Qualified(), Kind: kind})
		if kind == kindFunction && !strings.Contains(d.Signature, "const fn") {
			statements, found := blocksOf(outline.Language(file) == "Python", lines, code, d)
			declarations[len(declarations)-1].Statements, wires = statements, append(wires, found...)
		}
	}
	word, imports := regexp.MustCompile(`[\pL_$][\pL\pN_$]*`), regexp.MustCompile(`^(import|from|use|using|#include)\b|= require\(`)
	for i, line := range lines[:min(len(lines), len(code))] {
		text, d := strings.TrimSpace(line), &declarations[owners[i]]
		if owners[i] == 0 && imports.MatchString(text) {
			d = &declarations[1]
		}
		comment := strings.TrimSpace(code[i]) == "" && slices.ContainsFunc([]string{"//", "/*", "*", "# "}, func(s string) bool { return strings.HasPrefix(text, s) })
		if text != "" && !comment {
			d.Hash, d.Mentions = d.Hash+text+"\n", append(d.Mentions, word.FindAllString(code[i], -1)...)
		}
	}
	return declarations, wires
}

// blocksOf finds the body of a function and those of its loops and branches. The text of each is its own lines.
func blocksOf(python bool, lines, code []string, d outline.Definition) (statements []statement, wires []tripwire) {
	control := regexp.MustCompile(`^(\}\s*)?(if|else|elif|for|while|loop)\b`)
	indentOf := func(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
	offset, depth := len(strings.Join(lines[:d.Line-1], "")), 0
	var open []int // The blocks around a line, by index in statements.
	for i := d.Line - 1; i < min(d.End, len(code), len(lines)); offset, i = offset+len(lines[i]), i+1 {
		text := strings.TrimSpace(code[i])
		for len(open) > 1 && text != "" && len(indentOf(code[i])) <= len(indentOf(code[statements[open[len(open)-1]].Start-1])) {
			open = open[:len(open)-1]
		}
		if len(open) > 0 && text != "" {
			statements[open[len(open)-1]].Text += strings.TrimSpace(lines[i])
		}
		at := -1
		for j := 0; len(open) == 0 && at < 0 && j < len(code[i]); j++ {
			switch c := code[i][j]; {
			case c == '(' || c == '[':
				depth++
			case c == ')' || c == ']':
				depth--
			case depth == 0 && (c == '{' && !python || c == ':' && python && strings.HasSuffix(text, ":")):
				at = j + 1
			}
		}
		if len(open) > 0 && control.MatchString(text) && (strings.HasSuffix(text, "{") && !python || strings.HasSuffix(text, ":") && python) {
			at = len(strings.TrimRight(code[i], " \t\n"))
		}
		if at < 0 {
			continue
		}
		wire := tripwire{offset: offset + at, line: i + 1}
		if next := slices.IndexFunc(code[i+1:], func(line string) bool { return strings.TrimSpace(line) != "" }); python && next >= 0 {
			wire.offset, wire.indent = offset+len(lines[i]), indentOf(code[i+1+next])
		}
		open, wires = append(open, len(statements)), append(wires, wire)
		statements = append(statements, statement{Start: i + 1, End: i + 1, Text: strings.TrimSpace(lines[i])})
	}
	return statements, wires
}
