package code

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

// matchingLines shows each match as "path:line:text", and the lines around it as "path-line-text".
func matchingLines(ctx context.Context, ws *workspace.Workspace, q GrepQuery, p *page, around int) (tool.Result, error) {
	list := matchList{ws: ws, page: p, around: around, width: min(searchWidth, p.limit/4)}
	var held Match // A match's lines end before the next match.
	skipped, err := Grep(ctx, ws, q, func(m Match) error {
		list.add(held, m)
		held = m
		return nil
	})
	if err != nil {
		return tool.Result{}, err
	}
	list.add(held, Match{})
	text, shown, err := p.list("matches", skipped)
	if err != nil {
		return tool.Result{}, err
	}
	return record{Spans: list.spans[:shown]}.result(text)
}

// A matchList fills a page with one item for each match, so that an offset counts matches.
type matchList struct {
	ws            *workspace.Workspace
	page          *page
	around, width int
	// spans has the lines of each item. last is those of the previous match, or its one line if it was not kept.
	spans []Span
	last  Span
	// lines are those of the file at path.
	path  string
	lines []string
}

func (l *matchList) add(m, next Match) {
	if m.Line == 0 {
		return
	}
	span := Span{m.Path, m.Line, m.Line}
	item := span.String() + ":" + window(m.Text, m.Offset, l.width)
	if l.around > 0 && l.page.total >= l.page.offset && !l.page.full() {
		item, span = l.surround(item, span, next)
		if len(l.spans) > 0 && (l.last.Path != span.Path || l.last.End+1 < span.Start) {
			item = "--\n" + item
		}
	}
	if l.last = span; l.page.add(item) {
		l.spans = append(l.spans, span)
	}
}

// surround adds the nearest lines first, until the item takes half of the page.
func (l *matchList) surround(item string, span Span, next Match) (string, Span) {
	if l.path != span.Path {
		text, _ := l.ws.ReadText(span.Path) // A file that has just gone has no more lines.
		l.path, l.lines = span.Path, text.Lines()
	}
	if span.Start > len(l.lines) {
		return item, span
	}
	around := min(l.around, len(l.lines))
	first, last := max(1, span.Start-around), min(len(l.lines), span.End+around)
	if l.last.Path == span.Path {
		first = max(first, l.last.End+1)
	}
	if next.Path == span.Path {
		last = min(last, next.Line-1)
	}
	row := func(n int) string {
		return fmt.Sprintf("%s-%d-%s", printable(span.Path), n, window(l.lines[n-1], 0, l.width))
	}
	for line := span.Start; span.Start > first || span.End < last; {
		wider, rows := span, []string{item}
		if span.End < last && (span.Start == first || span.End-line <= line-span.Start) {
			wider.End++
			rows = append(rows, row(wider.End))
		} else {
			wider.Start--
			rows = []string{row(wider.Start), item}
		}
		longer := strings.Join(rows, "\n")
		if len(longer) > l.page.limit/2 {
			l.page.note = "Some context had no room."
			break
		}
		item, span = longer, wider
	}
	return item, span
}
