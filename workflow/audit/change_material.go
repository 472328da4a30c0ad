package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
)

// changeTools are the few tools that a review needs, since each is paid for in every request.
func (f *Flow) changeTools() []tool.Tool {
	type file struct {
		Path string `json:"path"`
	}
	readOld := code.ReadTool(f.change.before)
	spec := readOld.Spec()
	spec.Name, spec.Description = "read_old_file", "Like read_file, for a file as it was before the change."
	readDiff := tool.New(tool.Spec{Name: "read_diff", Description: "Show what the change does to one file.", ReadOnly: true},
		func(ctx context.Context, in file) (string, error) {
			changed, ok := f.change.file(path.Clean(in.Path))
			if !ok || len(changed.Hunks) == 0 {
				return "No line of that file changes.", nil
			}
			l, err := f.listingOf(changed)
			if err != nil {
				return "", err
			}
			text, _ := l.text(shownOf(l.units()), tool.ResultLimit(ctx)/2)
			return clip.Middle(text, tool.ResultLimit(ctx)-200, 0, "read_file and read_old_file show the rest"), nil
		})
	return []tool.Tool{code.ReadTool(f.ws), renamed{readOld, spec}, readDiff, code.GrepTool(f.ws), code.SymbolTool(f.ws), code.GlobTool(f.ws)}
}

type renamed struct {
	inner tool.Tool
	spec  tool.Spec
}

func (r renamed) Spec() tool.Spec { return r.spec }

func (r renamed) Call(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	return r.inner.Call(ctx, args)
}

// introduction says what the change is for, and names the changed files that are not among those shown.
func (f *Flow) introduction(p *progress, shown []string) string {
	var text strings.Builder
	said := slices.DeleteFunc(append([]string{p.Request.Description}, f.change.Messages...), blank)
	if said = slices.Compact(said); len(said) > 0 {
		fmt.Fprintf(&text, "<description>\n%s\n</description>\n", clip.Noted(strings.Join(said, "\n---\n"), p.Survey.Room/12))
	}
	var others []string
	for _, name := range p.Report.Files {
		if file, _ := f.change.file(name); !slices.Contains(shown, name) {
			others = append(others, name+": "+statusOf(file))
		}
	}
	for _, omitted := range p.Report.Change.NotSent {
		others = append(others, omitted.File+": "+omitted.Reason)
	}
	if others != nil {
		fmt.Fprintf(&text, "<also-changed>\n%s\n</also-changed>\n", clip.Noted(strings.Join(others, "\n"), p.Survey.Room/24))
	}
	return text.String() + legend
}

// showChange returns one part of the change, with the code that uses it.
func (f *Flow) showChange(ctx context.Context, p *progress, source part) (out shown, err error) {
	var files []string
	var names []changedName
	var called string
	for len(source) > 0 {
		name := source[0].Path
		end := cmp.Or(max(0, slices.IndexFunc(source, func(s code.Span) bool { return s.Path != name })), len(source))
		spans := source[:end]
		source = source[end:]
		file, _ := f.change.file(name)
		l, err := f.listingOf(file)
		if err != nil || l.hash != p.Survey.Hashes[name] {
			out.Changed = append(out.Changed, spans...)
			continue
		}
		text, _ := l.text(spans, p.Survey.diffRoom()/2)
		out.Spans, out.Text, files = append(out.Spans, spans...), out.Text+text, append(files, name)
		names = append(names, f.changedNames(l, spans)...)
		called += l.calledBy(spans, p.Survey.Room/16-len(called))
	}
	if called != "" {
		out.Text += "<called>\n" + called + "</called>\n"
	}
	uses, err := f.usesOf(ctx, names, out.Spans, p.Survey.Room/8)
	out.Text = f.introduction(p, files) + out.Text + uses + leadsIn(p.Survey.Leads, out.Spans, p.Survey.Room/16)
	return out, err
}

// aroundInChange returns a place with as much of the change as fits, and the code that uses it.
// It is "" if the file has changed.
func (f *Flow) aroundInChange(ctx context.Context, p *progress, at Location) (string, error) {
	file, _ := f.change.file(at.File)
	l, err := f.listingOf(file)
	if hash, known := p.Survey.Hashes[at.File]; err != nil || len(l.rows) == 0 || known && hash != l.hash {
		return "", nil
	}
	place := l.span(at.Start, at.End)
	if at.RemovedAt > 0 && !l.empty {
		place = l.span(at.RemovedAt, at.RemovedAt)
	}
	room := min(p.Survey.diffRoom(), maxPartBytes/3)
	spans := []code.Span{l.span(place.Start-nearLines, place.End+nearLines)}
	if def, ok := l.definitions.Enclosing(place.Start); ok && def.Kind.Callable() && def.End-def.Start < maxWholeFunction {
		spans[0] = l.span(min(def.Doc, place.Start), max(def.End, place.End))
	}
	inside := slices.ContainsFunc(l.in(spans[0]), row.changed)
	text, cut := l.text(spans, room/2)
	if at.RemovedAt > 0 && slices.ContainsFunc(cut, func(r row) bool { return r.number == -at.End }) {
		text, _ = l.text([]code.Span{{Start: -at.End - nearLines, End: min(-1, nearLines-at.Start)}}, room/2)
	} else if whole, _ := l.text(joinSpans(append(shownOf(l.units()), spans...)), room/2); len(whole) < room/2 {
		text, spans = whole, joinSpans(append(shownOf(l.units()), spans...))
	}
	if len(file.Hunks) == 0 {
		text = strings.Replace(text, `status="edited"`, `status="unchanged"`, 1)
	}
	shown := []string{at.File}
	uses, err := f.usesOf(ctx, f.changedNames(l, spans), spans, room/8)
	if called := l.calledBy(spans, room/8); called != "" {
		uses = "<called>\n" + called + "</called>\n" + uses
	}
	others := room
	if inside { // The rest of the change is then only background.
		others = len(text) + room/3
	}
	for _, name := range p.Report.Files {
		if name == at.File || testfile.Marked(name) {
			continue
		}
		other, _ := f.change.file(name)
		if l, err := f.listingOf(other); err == nil {
			if more, _ := l.text(shownOf(l.units()), room/2); len(text)+len(more) < min(others, room) {
				text, shown = text+more, append(shown, name)
			}
		}
	}
	return f.introduction(p, shown) + clip.Noted(text, room) + uses, err
}
