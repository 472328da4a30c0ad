package code

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/internal/notebook"
	"github.com/tenon-go/tenon/tool/workspace"
)

// showNotebook numbers each row with its line in the file, so that a citation and a search agree with it.
// Where rows share a line, as in a file that is all on one, it counts the rows and records no span.
func showNotebook(text workspace.Text, rows []notebook.Row, offset, count, maxBytes int) (tool.Result, error) {
	citable := len(slices.CompactFunc(slices.Clone(rows), func(a, b notebook.Row) bool { return a.Line == b.Line })) == len(rows)
	numbering := "Numbers are lines of the file."
	if !citable {
		numbering = "Numbers are not lines of the file, so do not cite them."
		for i := range rows {
			rows[i].Line = i + 1
		}
	}
	first := slices.IndexFunc(rows, func(row notebook.Row) bool { return row.Line >= offset })
	if first < 0 {
		return tool.Result{}, fmt.Errorf("offset %d is past the end: the cells of %s end at line %d", offset, text.Path, rows[len(rows)-1].Line)
	}
	rest, width := rows[first:], lineWidth(count, maxBytes)
	p := page{limit: maxBytes}
	for _, row := range rest {
		if len(p.lines) == cmp.Or(count, len(rest)) || !p.add(numbered(row.Line, window(row.Text, 0, width))) {
			break
		}
	}
	isCut := func(row notebook.Row) bool { return len(row.Text) > width }
	out, shown, err := p.render(func(shown int) string {
		var help, more, long string
		if first == 0 {
			help = "An edit takes this text as shown. " + notebook.Help
		}
		if shown < len(rest) {
			more = fmt.Sprintf("Continue with offset=%d.", rest[shown].Line)
		}
		if slices.ContainsFunc(rest[:shown], isCut) {
			long = cutLineNote
		}
		return notes("A notebook's cells, without outputs.", numbering, help, long, more)
	})
	if err != nil {
		return tool.Result{}, err
	}
	r := record{View: &View{Path: text.Path, Hash: text.Hash(), Lossless: !text.Lossy}}
	if !slices.ContainsFunc(rest[:shown], isCut) {
		r.View.Whole, r.Part = shown == len(rows), &part{first + 1, first + shown, len(rows)}
	}
	for _, row := range rest[:shown] {
		switch last := len(r.Spans) - 1; {
		case !citable || row.Marker:
		case last >= 0 && r.Spans[last].End == row.Line-1:
			r.Spans[last].End = row.Line
		default:
			r.Spans = append(r.Spans, Span{text.Path, row.Line, row.Line})
		}
	}
	return r.result(out)
}
