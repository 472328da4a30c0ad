package search

import (
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/outline"
)

const (
	// Neighbours are joined up to joinedLines, and a definition is split past maxChunkLines.
	joinedLines   = 24
	maxChunkLines = 60
)

// A span is a range of lines, counted from 1 and with both ends included.
type span struct{ start, end int }

// A source is a text with the offset of each line, and then that of its end.
type source struct {
	text   string
	starts []int
}

func newSource(text string) source {
	return sourceIn(make([]int, 0, strings.Count(text, "\n")+2), text)
}

// sourceIn is newSource in the memory of room.
func sourceIn(room []int, text string) source {
	s := source{text, append(room[:0], 0)}
	for line := range strings.Lines(text) {
		s.starts = append(s.starts, s.starts[len(s.starts)-1]+len(line))
	}
	return s
}

func (s source) count() int { return len(s.starts) - 1 }

// lines returns what the source has of a span, without the last line's end.
func (s source) lines(at span) string {
	return strings.TrimSuffix(s.text[s.starts[min(at.start-1, s.count())]:s.starts[min(at.end, s.count())]], "\n")
}

func (s source) blank(line int) bool { return strings.TrimSpace(s.lines(span{line, line})) == "" }

// chunks cuts a source before its definitions, or in prose before its headings. Every line that is
// not blank is in exactly one chunk.
func (s source) chunks(definitions []outline.Definition, prose bool) []span {
	cuts := []int{s.count() + 1}
	for _, def := range definitions {
		cuts = append(cuts, min(def.Doc, s.count()+1))
	}
	for line := 1; prose && line <= s.count(); line++ {
		if s.text[s.starts[line-1]] == '#' {
			cuts = append(cuts, line)
		}
	}
	slices.Sort(cuts)

	var chunks []span
	start := 1
	for i, cut := range cuts {
		if cut <= start || i+1 < len(cuts) && cuts[i+1]-start <= joinedLines {
			continue
		}
		for start < cut {
			end := s.pause(start, cut)
			chunks, start = s.appendTrimmed(chunks, span{start, end - 1}), end
		}
	}
	return chunks
}

// pause returns where a chunk that may run until limit ends: if that is too far, at a blank line.
func (s source) pause(start, limit int) int {
	if limit-start <= maxChunkLines {
		return limit
	}
	const latest = maxChunkLines * 2 / 3 // So that what is left is no sliver.
	for end := start + latest; end > start+latest/2; end-- {
		if s.blank(end) {
			return end
		}
	}
	return start + latest
}

func (s source) appendTrimmed(chunks []span, at span) []span {
	for at.start <= at.end && s.blank(at.start) {
		at.start++
	}
	for at.start <= at.end && s.blank(at.end) {
		at.end--
	}
	if at.start > at.end {
		return chunks
	}
	return append(chunks, at)
}
