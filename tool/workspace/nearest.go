package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

const (
	maxComparedLines = 8
	maxNearestLines  = 12
	maxNearestWidth  = 500
)

// nearest returns the end of the message for a text that was not found: why, if that can be told, and
// the lines that are most like it.
func nearest(view, find string) string {
	lines := strings.Split(strings.TrimSuffix(view, "\n"), "\n")
	wanted := strings.Split(strings.Trim(find, "\n"), "\n")
	reason := ""
	switch squeezed := withoutSpace(find); {
	case view == "":
		return ": the file is empty"
	case strings.Contains(find, runs.Redacted):
		reason = ": " + runs.Redacted + " stands for a hidden secret, so match only the text around it"
	case strings.Contains(find, "\uFFFD"):
		reason = ": \uFFFD stands for bytes that are not UTF-8, so match only the text around it"
	case strings.HasSuffix(find, "\n") && strings.HasSuffix(view, find[:len(find)-1]):
		reason = ": the file has no final newline"
	case squeezed != "" && strings.Contains(withoutSpace(view), squeezed):
		reason = ": only whitespace differs, so copy the tabs, spaces and line breaks exactly"
	}

	scores := likenesses(lines, wanted[:min(len(wanted), maxComparedLines)])
	best := slices.Max(scores)
	if best == 0 {
		return reason + "; no line is like it"
	}
	first := slices.Index(scores, best)
	shown := slices.Clone(lines[first:min(len(lines), first+min(len(wanted), maxNearestLines))])
	for i, line := range shown {
		if len(line) > maxNearestWidth { // Cutting it could split a secret, which would then escape redaction.
			shown[i] = fmt.Sprintf("[a line of %d bytes]", len(line))
		}
	}
	return fmt.Sprintf("%s. The nearest text, from line %d, is:\n%s", reason, first+1, strings.ToValidUTF8(strings.Join(shown, "\n"), "\uFFFD"))
}

func withoutSpace(text string) string { return string(appendWithoutSpace(nil, text)) }

func appendWithoutSpace(to []byte, text string) []byte {
	for field := range strings.FieldsSeq(text) {
		to = append(to, field...)
	}
	return to
}

// likenesses scores each line as the first of those wanted. Two lines are as alike as the Dice coefficient
// of their pairs of bytes.
func likenesses(lines, wanted []string) []float64 {
	pairs, lengths := make([][256][256]bool, len(wanted)), make([]int, len(wanted))
	for offset, want := range wanted {
		want = withoutSpace(want)
		lengths[offset] = len(want)
		for i := range len(want) - 1 {
			pairs[offset][want[i]][want[i+1]] = true
		}
	}
	scores := make([]float64, len(lines))
	var line []byte
	for number := range lines {
		line = appendWithoutSpace(line[:0], lines[number])
		for offset, length := range lengths[:min(len(lengths), number+1)] {
			shared := 0
			for i := range len(line) - 1 {
				if pairs[offset][line[i]][line[i+1]] {
					shared++
				}
			}
			scores[number-offset] += 2 * float64(min(shared, length)) / float64(len(line)+length+1)
		}
	}
	return scores
}
