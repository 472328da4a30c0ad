package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxFillBytes keeps a long README from taking all of a large window.
	maxFillBytes = 6 << 10
	// minFillBytes is the least room that is worth another excerpt.
	minFillBytes = 200
)

// fill spends the room that a search with few hits has left. A broad question ("What is the architecture?")
// shares no word with the code, and a narrow one often matches only the head of the right file. So it adds
// the rest of each file that was hit, then the README and the manifests.
func (e *evidence) fill(ws *workspace.Workspace, manifests []string, budget int) {
	room := min(budget-len(e.Text), maxFillBytes)
	var paths []string
	for _, span := range e.Spans {
		paths = append(paths, span.Path)
	}
	hits := len(e.Spans)
	var added strings.Builder
	for _, path := range slices.Concat(paths, []string{"README.md", "README.rst", "README"}, manifests) {
		if room-added.Len() < minFillBytes {
			break
		}
		text, err := ws.ReadText(path)
		if err != nil { // No such README, or a file that the search has named as skipped.
			continue
		}
		for lines := text.Lines(); ; {
			block, span := e.unshown(text.Path, lines, room-added.Len())
			if block == "" {
				break
			}
			added.WriteString(block)
			e.Spans = append(e.Spans, span)
		}
	}
	switch {
	case added.Len() == 0:
	case hits == 0:
		e.Text = "The search found nothing. These files describe the project.\n\n" + added.String()
	default:
		e.Text += "\n\n" + added.String()
	}
}

// unshown renders as much as fits of the first run of lines that no excerpt has.
func (e *evidence) unshown(path string, lines []string, room int) (string, code.Span) {
	shown := func(line int) bool { return code.Covers(e.Spans, code.Span{Path: path, Start: line, End: line}) }
	start := 1
	for start <= len(lines) && shown(start) {
		start++
	}
	span := code.Span{Path: path, Start: start, End: len(lines)}
	room -= len(span.String()) + len("\n\n")
	var body strings.Builder
	for span.End = start - 1; span.End < len(lines) && !shown(span.End+1); span.End++ {
		line := fmt.Sprintf("%d\t%s\n", span.End+1, lines[span.End])
		if body.Len()+len(line) > room {
			break
		}
		body.WriteString(line)
	}
	if body.Len() == 0 {
		return "", span
	}
	return span.String() + "\n" + body.String() + "\n", span
}
