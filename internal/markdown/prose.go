package markdown

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	// blockStart matches what Text leaves, but would start a list or underline a heading.
	blockStart = regexp.MustCompile(`^(\d+)([.)](?: |$))|^([-+=])`)
	// bold matches escaped bold words that stand free, as a power such as a**b does not.
	bold     = regexp.MustCompile(`(^| )\\\*\\\*(\pL[\pL\d ,'-]*[\pL\d])([:.]?)\\\*\\\*($|[ ,.:;])`)
	language = regexp.MustCompile(`^[a-z][a-z0-9+#-]*$`)
	// drawn matches the languages that GitHub shows as something other than code.
	drawn    = regexp.MustCompile(`^(mermaid|math|geojson|topojson|stl|suggestion)$`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// unlinked escapes what GitHub would link although it has no brackets.
	unlinked = strings.NewReplacer("@", `\@`, "://", `\://`, "www.", `www\.`)
)

// Prose returns s with its paragraphs, lists, inline code, bold words and code blocks. All else, such as HTML,
// links, images, headings and mentions, is shown as it was typed. Nothing in s reaches into the text after it.
func Prose(s string) string {
	return render(s, util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
		util.Prioritized(parser.NewCodeBlockParser(), 3), util.Prioritized(parser.NewFencedCodeBlockParser(), 4))
}

// Line is [Prose] on one line, for a heading or an item of a list.
func Line(s string) string { return render(strings.Join(strings.Fields(s), " ")) }

// Code returns s as inline code that s cannot end. It is not for a cell of a table.
func Code(s string) string {
	if s = strings.Join(strings.Fields(s), " "); s == "" {
		return ""
	}
	ticks := "`"
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// render parses only what may stay, and writes it anew, so that another parser cannot read it differently.
func render(s string, kept ...util.PrioritizedValue) string {
	source := []byte(lineEnds.Replace(s) + "\n")
	return blocks(parser.NewParser(
		parser.WithBlockParsers(append(kept, util.Prioritized(parser.NewParagraphParser(), 5))...),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1)),
	).Parse(text.NewReader(source)), source)
}

func blocks(parent ast.Node, source []byte) string {
	var written []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		var block string
		switch node := node.(type) {
		case *ast.List:
			block = items(node, source)
		case *ast.FencedCodeBlock:
			name := strings.ToLower(string(node.Language(source)))
			if !language.MatchString(name) || drawn.MatchString(name) {
				name = ""
			}
			block = Fence(name, string(node.Lines().Value(source)))
		case *ast.CodeBlock:
			block = Fence("", string(node.Lines().Value(source)))
		default:
			block = blockStart.ReplaceAllString(inline(node, source), `$1\$2$3`)
		}
		if block != "" {
			written = append(written, block)
		}
	}
	return strings.Join(written, "\n\n")
}

func items(list *ast.List, source []byte) string {
	var written []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "- "
		if list.IsOrdered() {
			marker = strconv.Itoa(min(list.Start+len(written), 999_999_999)) + ". " // A longer number is no marker.
		}
		body := cmp.Or(blocks(item, source), "&nbsp;") // Three empty items in one another would be a rule.
		written = append(written, marker+strings.ReplaceAll(body, "\n", "\n"+strings.Repeat(" ", len(marker))))
	}
	return strings.Join(written, "\n")
}

func inline(paragraph ast.Node, source []byte) string {
	var line, words strings.Builder
	flush := func() {
		// The commas keep the spaces beside inline code, which Text would trim.
		escaped := unlinked.Replace(Text("," + words.String() + ","))
		line.WriteString(bold.ReplaceAllString(escaped[1:len(escaped)-1], "$1**$2**$3$4"))
		words.Reset()
	}
	for node := paragraph.FirstChild(); node != nil; node = node.NextSibling() {
		if piece, ok := node.(*ast.Text); ok {
			if words.Write(piece.Value(source)); piece.SoftLineBreak() || piece.HardLineBreak() {
				words.WriteByte(' ')
			}
			continue
		}
		var code []byte
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			if piece, ok := child.(*ast.Text); ok {
				code = append(code, piece.Value(source)...)
			}
		}
		if span := Code(string(code)); span != "" {
			flush()
			line.WriteString(span)
		}
	}
	flush()
	return strings.TrimSpace(line.String())
}
