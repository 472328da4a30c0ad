package markdown

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/tenon-go/tenon/internal/phrase"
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
	// linked matches a word in which GitHub may find a person, an issue, an address or a commit. It looks for
	// those in the rendered text, where an escape is gone, but not in code.
	linked = regexp.MustCompile(`(?i)\S*(?:@\S|#\d|gh-\d|://|www\.|(?:\b|_)[0-9a-f]{7,40}(?:\b|_))\S*`)
)

// Prose returns s with its paragraphs, lists, inline code, bold words and code blocks. All else, such as HTML,
// links, images and headings, is shown as it was typed. Mentions, addresses and references to issues and commits
// become inline code. Nothing in s reaches into the text after it.
func Prose(s string) string {
	return render(s, util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
		util.Prioritized(parser.NewCodeBlockParser(), 3), util.Prioritized(parser.NewFencedCodeBlockParser(), 4))
}

// Line is [Prose] on one line, for a heading or an item of a list.
func Line(s string) string { return render(phrase.OneLine(s)) }

// Code returns s as inline code that s cannot end. It is not for a cell of a table.
func Code(s string) string {
	if s = phrase.OneLine(s); s == "" {
		return ""
	}
	s = shortenRuns(s, 60) // GitHub opens no inline code with more than 80 backticks.
	ticks := "`"
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Listing is [Fence] for a page. GitHub lets 255 backticks end any fence, so it breaks up runs that come near that.
func Listing(language, s string) string { return Fence(language, shortenRuns(s, 200)) }

func shortenRuns(s string, longest int) string {
	run := strings.Repeat("`", longest)
	return strings.ReplaceAll(s, run, run+" ")
}

// Visible spells out the control characters in s, and those that reorder text. It keeps tabs and line feeds.
func Visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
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
			block = Listing(name, string(node.Lines().Value(source)))
		case *ast.CodeBlock:
			block = Listing("", string(node.Lines().Value(source)))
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
	var line inlineWriter
	var words strings.Builder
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
		if strings.TrimSpace(string(code)) != "" {
			line.words(words.String())
			words.Reset()
			line.code += string(code)
		}
	}
	line.words(words.String())
	return strings.TrimSpace(line.written.String() + Code(line.code))
}

// An inlineWriter holds code back until text follows it, because the backticks of two spans that touch would run together.
type inlineWriter struct {
	written strings.Builder
	code    string
}

// words writes s as text, and the words in it that GitHub would link as code.
func (w *inlineWriter) words(s string) {
	// The commas keep the spaces beside inline code.
	s = phrase.OneLine("," + s + ",")
	s = s[1 : len(s)-1]
	done := 0
	for _, at := range linked.FindAllStringIndex(s, -1) {
		start := at[1] - len(strings.TrimLeft(s[at[0]:at[1]], `("'`))
		word := strings.TrimRight(s[start:at[1]], `.,;:!?)"'`)
		w.text(s[done:start])
		w.code, done = w.code+word, start+len(word)
	}
	w.text(s[done:])
}

func (w *inlineWriter) text(s string) {
	if s == "" {
		return
	}
	escaped := Text("," + s + ",")
	w.written.WriteString(Code(w.code) + bold.ReplaceAllString(escaped[1:len(escaped)-1], "$1**$2**$3$4"))
	w.code = ""
}
