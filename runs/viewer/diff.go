package viewer

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
)

const (
	maxDiffLines = 1500
	maxDiffFiles = 2000
	maxIndexed   = 100
	// minLineCost makes one allowance of bytes bound the lines too.
	minLineCost = maxBlockBytes / maxDiffLines
)

// diff is text with unified diffs in it. Every line is kept, whether or not it is a valid part of one,
// since a person may approve what they see here. If it is too long, the longest files are cut, each with a
// line that says so. The totals are always those of the whole text.
type diff struct {
	Lines                 []diffLine
	Files, Added, Removed int
	// Index has the first files of a diff that was cut, where a short one is easy to miss between long ones.
	Index []diffFile
	cut   bool
}

type diffLine struct {
	Class, Text string
	// Old and New are its numbers in the files, or 0.
	Old, New int
}

func (l diffLine) cost() int { return max(len(l.Text), minLineCost) }

// diffFile is the size of one file's part of a diff, or of the text before the first.
type diffFile struct {
	Name           string
	Added, Removed int
	lines, cost    int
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
	d, files := &diff{}, measure(text)
	for _, f := range files {
		d.Added, d.Removed = d.Added+f.Added, d.Removed+f.Removed
	}
	d.Files = len(files) - 1
	shown := files[:min(len(files), 1+maxDiffFiles)]
	allowance, current, used, kept := fairShare(shown), 0, 0, 0
	for i, line := range diffLines(text) {
		if i >= len(shown) {
			d.leaveOut(phrase.Count(len(files)-len(shown), "more file") + " not shown")
			break
		}
		if i != current {
			current, used, kept = i, 0, 0
		}
		left, f := allowance-used, files[i]
		if left < 0 {
			continue
		}
		if used += line.cost(); used <= allowance {
			d.Lines, kept = append(d.Lines, line), kept+1
			continue
		}
		if left >= maxLineBytes {
			line.Text = clip.Short(line.Text, left)
			d.Lines = append(d.Lines, line)
		}
		d.leaveOut(fmt.Sprintf("%s (+%d −%d): %s not shown in full", oneLine(f.Name), f.Added, f.Removed, phrase.Count(f.lines-kept, "line")))
	}
	if d.cut && d.Files > 1 {
		d.Index = files[1:][:min(d.Files, maxIndexed)]
	}
	return d
}

// Unindexed counts the files that Index leaves out.
func (d *diff) Unindexed() int { return d.Files - len(d.Index) }

func (d *diff) leaveOut(notice string) {
	d.Lines, d.cut = append(d.Lines, diffLine{Class: "omitted", Text: notice}), true
}

// measure returns the text before the first file, which may be empty, and then each file.
func measure(text string) []diffFile {
	files := []diffFile{{Name: "The text before the first file"}}
	for i, line := range diffLines(text) {
		if i == len(files) {
			files = append(files, diffFile{Name: strings.TrimPrefix(line.Text, "diff --git ")})
		}
		f := &files[i]
		f.lines, f.cost = f.lines+1, f.cost+line.cost()
		switch line.Class {
		case "add":
			f.Added++
		case "del":
			f.Removed++
		case "meta":
			if name := fileName(line.Text[len("+++ "):]); line.Text[0] != 'i' && name != "/dev/null" {
				f.Name = name
			}
		}
	}
	return files
}

// fileName reads the rest of a "---" or "+++" line. Git quotes a name that is not ASCII, in octal.
func fileName(text string) string {
	name, _, _ := strings.Cut(text, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	}
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		return name[2:]
	}
	return name
}

// fairShare returns the most that one file may cost, if those that need less leave the rest to the others.
func fairShare(files []diffFile) int {
	left := maxBlockBytes
	for i, f := range slices.SortedFunc(slices.Values(files), func(a, b diffFile) int { return a.cost - b.cost }) {
		if share := left / (len(files) - i); f.cost > share {
			return share
		}
		left -= f.cost
	}
	return maxBlockBytes
}

// diffLines yields each line with the number of its file, which is 0 before the first.
func diffLines(text string) iter.Seq2[int, diffLine] {
	return func(yield func(int, diffLine) bool) {
		var file, before, after, beforeEnd, afterEnd int
		inHeader := false
		for raw := range strings.Lines(text) {
			line := diffLine{Text: strings.TrimSuffix(raw, "\n")}
			inHunk := before < beforeEnd || after < afterEnd
			switch {
			case inHunk && raw[0] == '+':
				line.Class, line.New, after = "add", after, after+1
			case inHunk && raw[0] == '-':
				line.Class, line.Old, before = "del", before, before+1
			case inHunk && (raw[0] == ' ' || raw[0] == '\n'):
				line.Class, line.Old, line.New = "same", before, after
				before, after = before+1, after+1
			case strings.HasPrefix(raw, "diff "):
				line.Class, beforeEnd, afterEnd, file, inHeader = "file", 0, 0, file+1, true
			case strings.HasPrefix(raw, "--- ") && !inHeader:
				line.Class, file, inHeader = "meta", file+1, true
			case strings.HasPrefix(raw, "index "), strings.HasPrefix(raw, "--- "), strings.HasPrefix(raw, "+++ "):
				line.Class = "meta"
			default:
				if numbers := hunkHeader.FindStringSubmatch(raw); numbers != nil {
					line.Class, inHeader = "hunk", false
					before, beforeEnd = lineRange(numbers[1], numbers[2])
					after, afterEnd = lineRange(numbers[3], numbers[4])
				}
			}
			if !yield(file, line) {
				return
			}
		}
	}
}

func lineRange(first, count string) (start, end int) {
	start, _ = strconv.Atoi(first)
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	return start, start + length
}
