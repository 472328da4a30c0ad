package validate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/phrase"
)

// Headings wants each of these headings in a Markdown text, in any order. "## Risks" asks for that level, and
// "Risks" for any. Case, spacing, emphasis and a final colon do not count. What only looks like a heading,
// inside a code block, a quotation or a comment, is not one.
func Headings(wanted ...string) agent.Validator[string] {
	required := make([]heading, len(wanted))
	for i, line := range wanted {
		line = strings.TrimSpace(line)
		parsed := headingsOf(line)
		if len(parsed) == 0 {
			parsed = headingsOf("# " + line)
			parsed[0].level = 0
		}
		required[i] = parsed[0]
	}
	return func(_ context.Context, page string) error {
		page = clean(page)
		if body, language, _ := markdown.Unfence(page); language == "" || markdown.IsLanguage(language) {
			page = body
		}
		found := headingsOf(page)
		var missing []heading
		for _, want := range required {
			if !slices.ContainsFunc(found, want.accepts) {
				missing = append(missing, want)
			}
		}
		if len(missing) == 0 {
			return nil
		}
		return fmt.Errorf("missing Markdown headings: %s (found: %s); put each on a line of its own, starting with #, outside code fences",
			listHeadings(missing), listHeadings(found))
	}
}

type heading struct {
	level int // 0 for any
	title string
}

func (h heading) accepts(other heading) bool {
	return (h.level == 0 || h.level == other.level) &&
		strings.EqualFold(strings.TrimSuffix(h.title, ":"), strings.TrimSuffix(other.title, ":"))
}

func listHeadings(headings []heading) string {
	const shown = 20
	if len(headings) == 0 {
		return "none"
	}
	var quoted []string
	for _, h := range headings[:min(len(headings), shown)] {
		quoted = append(quoted, fmt.Sprintf("%q", clip.Short(strings.TrimSpace(strings.Repeat("#", h.level)+" "+h.title), maxExcerptBytes)))
	}
	if len(headings) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(headings)-shown))
	}
	return strings.Join(quoted, ", ")
}

func headingsOf(page string) (headings []heading) {
	source := []byte(page)
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		if h, ok := node.(*ast.Heading); ok {
			title := util.ResolveEntityNames(util.UnescapePunctuations(appendText(nil, h, source)))
			headings = append(headings, heading{h.Level, phrase.OneLine(string(title))})
		}
	}
	return headings
}

func appendText(out []byte, node ast.Node, source []byte) []byte {
	if leaf, ok := node.(*ast.Text); ok {
		if out = append(out, leaf.Value(source)...); leaf.SoftLineBreak() {
			out = append(out, ' ')
		}
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		out = appendText(out, child, source)
	}
	return out
}
