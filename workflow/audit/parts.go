package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/outline"
)

// part is the source that one conversation is shown.
type part []code.Span

// measure fits the parts to the window.
func (f *Flow) measure(req Request) (survey, error) {
	window := f.model.ContextWindow
	if window == 0 {
		return survey{Room: maxPartBytes}, nil
	}
	// At least half is left for the tools, their results and the replies.
	reply := min(cmp.Or(f.model.MaxTokens, window), window/8)
	tokens := min(window/2, window-f.toolTokens()-2*reply)
	briefing := req.briefingBytes() + len(f.auditor.Detector.Task)
	s := survey{Room: min(maxPartBytes, tokens*provider.BytesPerToken-framingBytes-briefing)}
	if s.Room < minPartBytes {
		return s, fmt.Errorf("%w: a window of %d tokens has no room for source beside the tools and %d bytes of task, context and focus", ErrInvalid, window, briefing)
	}
	return s, nil
}

func (f *Flow) toolTokens() int {
	var specs provider.Request
	for _, offered := range f.tools {
		spec := offered.Spec()
		specs.Tools = append(specs.Tools, provider.Tool{Name: spec.Name, Description: spec.Description, Schema: spec.Schema})
	}
	return provider.EstimateTokens(&specs)
}

// divide puts every line in scope into one part, and lists them all as unread.
func (f *Flow) divide(ctx context.Context, p *progress) error {
	s, free := &p.Survey, 0
	s.Hashes = map[string]string{}
	for _, file := range p.Report.Files {
		if err := ctx.Err(); err != nil {
			return err
		}
		text, err := f.ws.ReadText(file)
		lines := text.Lines()
		switch {
		case err != nil:
		case len(text.Content) > maxFileBytes:
			err = fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
		case slices.ContainsFunc(lines, func(line string) bool { return len(line)+numberBytes > s.Room }):
			err = fmt.Errorf("a line is longer than the %d bytes of a part", s.Room)
		}
		if err != nil {
			p.Report.Unread = append(p.Report.Unread, Gap{File: file, Reason: err.Error()})
			continue
		}
		s.Hashes[file] = text.Hash()
		for _, span := range split(file, lines, s.Room) {
			size := sizeOf(lines[span.Start-1:span.End]) + len(file) + 64
			if size > free {
				s.Parts, free = append(s.Parts, nil), s.Room
			}
			s.Parts[len(s.Parts)-1], free = append(s.Parts[len(s.Parts)-1], span), free-size
			p.Report.Unread = append(p.Report.Unread, gapOf(span, notReached))
		}
	}
	return nil
}

func sizeOf(lines []string) (size int) {
	for _, line := range lines {
		size += len(line) + numberBytes
	}
	return size
}

// split cuts a file into spans of at most room bytes, between functions where it can.
func split(file string, lines []string, room int) (spans []code.Span) {
	var definitions outline.Outline
	if sizeOf(lines) > room {
		definitions = outline.Of(file, []byte(strings.Join(lines, "\n")))
	}
	for start := 1; start <= len(lines); {
		end, size := start, sizeOf(lines[start-1:start])
		for end < len(lines) && size+sizeOf(lines[end:end+1]) <= room {
			size, end = size+sizeOf(lines[end:end+1]), end+1
		}
		if cut, ok := definitions.Enclosing(end + 1); ok && cut.Kind.Callable() && cut.Doc > start {
			end = cut.Doc - 1
		}
		spans, start = append(spans, code.Span{Path: file, Start: start, End: end}), end+1
	}
	return spans
}

// numbered shows lines as a model reads them.
func numbered(span code.Span, lines []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "<source file=%q>\n", span.Path)
	for number := span.Start; number <= span.End; number++ {
		fmt.Fprintf(&text, "%d\t%s\n", number, lines[number-1])
	}
	if span.Start > 1 || span.End < len(lines) {
		fmt.Fprintf(&text, "[These are lines %d-%d of %d.]\n", span.Start, span.End, len(lines))
	}
	return text.String() + "</source>\n"
}
