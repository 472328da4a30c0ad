package pretty

import (
	"bytes"
	"regexp"
	"strings"

	"charm.land/glamour/v2/ansi"
	"charm.land/glamour/v2/styles"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// padding is the spaces with which glamour fills each line to the full width.
var padding = regexp.MustCompile(`(?m)[ ]+$`)

// Markdown renders page for a terminal of that width. HTML, entities, links and images are shown as they
// were typed, so that a model's text can neither hide words nor make the terminal load anything.
func (Style) Markdown(page string, columns int) (string, error) {
	source := []byte(strings.ReplaceAll(page, "\r\n", "\n"))
	document := newParser().Parse(text.NewReader(source))
	source = keepEntities(document, source)

	terminal := ansi.NewRenderer(ansi.Options{WordWrap: columns, PreserveNewLines: true, Styles: theme(), ChromaFormatter: "terminal16"})
	var out bytes.Buffer
	if err := renderer.NewRenderer(renderer.WithNodeRenderers(util.Prioritized(terminal, 1))).Render(&out, source, document); err != nil {
		return "", err
	}
	// A part of a page keeps the empty line that sets it apart from the part before.
	gap := page[:len(page)-len(strings.TrimLeft(page, "\n"))]
	return gap + strings.Trim(padding.ReplaceAllString(out.String(), ""), "\n") + "\n", nil
}

// newParser leaves out HTML, links and link definitions, each of which can make text disappear.
func newParser() parser.Parser {
	var blocks []util.PrioritizedValue
	for i, block := range []parser.BlockParser{
		parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
		parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser(),
	} {
		blocks = append(blocks, util.Prioritized(block, i))
	}
	inlines := parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 0), util.Prioritized(starsOnly{parser.NewEmphasisParser()}, 1))
	return goldmark.New(goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(blocks...), inlines)), goldmark.WithExtensions(extension.Table)).Parser()
}

// starsOnly takes no underscore for emphasis, so that a path such as __init__.py stays whole.
type starsOnly struct{ parser.InlineParser }

func (starsOnly) Trigger() []byte { return []byte{'*'} }

// keepEntities points each text of the document at a copy with & escaped, and returns the source with
// those copies. Otherwise glamour would turn &#27; into a control character, and &params into ¶ms.
func keepEntities(document ast.Node, source []byte) []byte {
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // It returns no error.
		if words, ok := node.(*ast.Text); ok && entering {
			value := words.Segment.Value(source)
			if node.Parent().Kind() != ast.KindCodeSpan {
				value = util.UnescapePunctuations(value)
				value = bytes.ReplaceAll(value, []byte(`\`), []byte(`\\`)) // glamour removes one again.
			}
			start := len(source)
			source = append(source, bytes.ReplaceAll(value, []byte("&"), []byte("&amp;"))...)
			words.Segment = text.NewSegment(start, len(source))
		}
		return ast.WalkContinue, nil
	})
	return source
}

func theme() ansi.StyleConfig {
	colour := func(value string) ansi.StylePrimitive { return ansi.StylePrimitive{Color: &value} }
	theme := styles.ASCIIStyleConfig
	theme.Document = ansi.StyleBlock{}
	theme.Heading.Bold, theme.Heading.Color = new(true), new("5")
	theme.Strong, theme.Emph = ansi.StylePrimitive{Bold: new(true)}, ansi.StylePrimitive{Italic: new(true)}
	theme.Code = ansi.StyleBlock{StylePrimitive: colour("6")}
	theme.Table, theme.CodeBlock.Margin = ansi.StyleTable{}, nil
	// Chroma takes only RGB values, and picks the nearest of the 16 colours.
	red, green, yellow, magenta, cyan := colour("#7f0000"), colour("#007f00"), colour("#7f7fe0"), colour("#7f007f"), colour("#007f7f")
	theme.CodeBlock.Chroma = &ansi.Chroma{
		Keyword: magenta, LiteralString: green, LiteralNumber: yellow, Comment: cyan,
		GenericDeleted: red, GenericInserted: green, GenericSubheading: cyan,
	}
	return theme
}
