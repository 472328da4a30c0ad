package viewer

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const maxDiffLines = 1500

// diff is text with unified diffs in it. Every line is kept, whether or not it is a valid part of one,
// since a person may approve what they see here.
type diff struct {
	Lines          []diffLine
	Added, Removed int
	cut            bool
}

type diffLine struct {
	Class, Text string
	// Old and New are its numbers in the files, or 0.
	Old, New int
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

func isDiff(text string) bool {
	return strings.HasPrefix(text, "diff --git ") || strings.Contains(text, "\n@@ -") && hunkHeader.MatchString(text)
}

func parseDiff(text string) *diff {
	// A patch saved with CRLF throughout says nothing about the line ends of its files.
	if strings.Count(text, "\n") == strings.Count(text, "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	d := &diff{}
	var before, after, beforeEnd, afterEnd int
	for raw := range strings.Lines(text) {
		if d.cut = len(d.Lines) == maxDiffLines; d.cut {
			break
		}
		line := diffLine{Text: strings.TrimSuffix(raw, "\n")}
		inHunk := before < beforeEnd || after < afterEnd
		switch {
		case inHunk && raw[0] == '+':
			line.Class, line.New = "add", after
			after, d.Added = after+1, d.Added+1
		case inHunk && raw[0] == '-':
			line.Class, line.Old = "del", before
			before, d.Removed = before+1, d.Removed+1
		case inHunk && (raw[0] == ' ' || raw[0] == '\n'):
			line.Class, line.Old, line.New = "same", before, after
			before, after = before+1, after+1
		case strings.HasPrefix(raw, "diff "):
			line.Class, beforeEnd, afterEnd = "file", 0, 0
		case strings.HasPrefix(raw, "index "), strings.HasPrefix(raw, "--- "), strings.HasPrefix(raw, "+++ "):
			line.Class = "meta"
		default:
			if numbers := hunkHeader.FindStringSubmatch(raw); numbers != nil {
				line.Class = "hunk"
				before, beforeEnd = lineRange(numbers[1], numbers[2])
				after, afterEnd = lineRange(numbers[3], numbers[4])
			}
		}
		d.Lines = append(d.Lines, line)
	}
	return d
}

func lineRange(first, count string) (start, end int) {
	start, _ = strconv.Atoi(first)
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	return start, start + length
}
