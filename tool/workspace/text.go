package workspace

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
)

// A document is a text file that is being edited.
type document struct {
	// utf16 is nil for any other encoding.
	utf16 encoding.Encoding
	bom   string
	// body has the file's own line ends, and its own bytes where they are not UTF-8.
	body string
	// breaks has the offset of each LF, if the body has a CRLF.
	breaks []int
}

func decodeDocument(raw []byte) (document, error) {
	var d document
	switch {
	case bytes.HasPrefix(raw, []byte("\xFF\xFE")):
		d.utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(raw, []byte("\xFE\xFF")):
		d.utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	text := string(raw)
	if d.utf16 != nil {
		var err error
		if text, err = d.utf16.NewDecoder().String(text); err != nil {
			return d, err
		}
	}
	if strings.Contains(text, "\x00") {
		return d, ErrBinary
	}
	d.body = strings.TrimPrefix(text, textfile.BOM)
	d.bom = text[:len(text)-len(d.body)]
	if d.utf16 != nil {
		if again, err := d.encode(d.body); err != nil || !bytes.Equal(again, raw) {
			return d, fmt.Errorf("%w: the file is not valid UTF-16", ErrLossy)
		}
	}
	if strings.Contains(d.body, "\r\n") {
		for i := range len(d.body) {
			if d.body[i] == '\n' {
				d.breaks = append(d.breaks, i)
			}
		}
	}
	return d, nil
}

func (d document) encode(body string) ([]byte, error) {
	text := []byte(d.bom + body)
	if d.utf16 == nil {
		return text, nil
	}
	return d.utf16.NewEncoder().Bytes(text)
}

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// withEnding gives an LF line the end that its neighbour has.
func withEnding(line, neighbour string) string {
	if strings.HasSuffix(neighbour, "\r\n") {
		return strings.Replace(line, "\n", "\r\n", 1)
	}
	return line
}

// rewrite returns the file with a whole new text.
func (d document) rewrite(content string) ([]byte, error) {
	if !utf8.ValidString(d.body) {
		return nil, fmt.Errorf("%w: the file is not UTF-8, so edit parts of it instead", ErrLossy)
	}
	content = textfile.Clean(content)
	if err := checkMarker(d.body, content); err != nil {
		return nil, err
	}
	return d.encode(d.replacement(0, len(d.body), content))
}

// edit returns the file with find replaced.
func (d document) edit(find, replace string, all bool, limit int64) ([]byte, error) {
	find, replace = toLF(find), toLF(replace)
	if find == replace {
		return nil, fmt.Errorf("%w: find and replace are the same, so it would change nothing", ErrBadOperation)
	}
	if err := checkMarker(find, replace); err != nil {
		return nil, err
	}
	if !utf8.ValidString(d.body) && strings.ContainsFunc(replace, func(r rune) bool { return r >= utf8.RuneSelf && !strings.Contains(d.body, string(r)) }) {
		return nil, fmt.Errorf("%w: the file is not UTF-8, so new text must be ASCII", ErrLossy)
	}
	view := toLF(d.body)
	matches, err := findMatches(view, find, all)
	if err != nil {
		return nil, err
	}
	size := int64(len(view)) + int64(len(matches))*int64(len(replace)-len(find))
	if size > limit {
		return nil, fileTooLarge(size, limit)
	}
	if d.breaks == nil {
		return d.encode(strings.Replace(d.body, find, replace, len(matches)))
	}
	var out strings.Builder
	out.Grow(int(size) + len(d.breaks))
	inView, inBody := 0, 0
	advance := func(to int) int {
		for ; inView < to; inView, inBody = inView+1, inBody+1 {
			if strings.HasPrefix(d.body[inBody:], "\r\n") {
				inBody++
			}
		}
		return inBody
	}
	for _, match := range matches {
		from := inBody
		start := advance(match)
		out.WriteString(d.body[from:start])
		out.WriteString(d.replacement(start, advance(match+len(find)), replace))
	}
	out.WriteString(d.body[inBody:])
	return d.encode(out.String())
}

// replacement returns text, which has LF, with the line ends that it takes in place of body[start:end].
// A line that stays keeps its own, and another takes that of the line that it displaces.
func (d document) replacement(start, end int, text string) string {
	if d.breaks == nil || !strings.Contains(text, "\n") {
		return text
	}
	old, lines := splitLines([]byte(d.body[start:end])), splitLines([]byte(text))
	// local ends as the line of the last byte does or, if that has no end, as the line before it.
	last, _ := slices.BinarySearch(d.breaks, end-1)
	local := d.body[:d.breaks[min(last, len(d.breaks)-1)]+1]
	var out strings.Builder
	at := 0
	for _, diff := range diffLines(splitLines([]byte(toLF(d.body[start:end]))), lines) {
		out.WriteString(strings.Join(old[at:diff.Start], ""))
		for i, line := range lines[diff.ReplStart:diff.ReplEnd] {
			neighbour := local
			if n := max(0, min(diff.Start+i, diff.End-1)); n < len(old) && strings.HasSuffix(old[n], "\n") {
				neighbour = old[n]
			}
			out.WriteString(withEnding(line, neighbour))
		}
		at = diff.End
	}
	return out.String() + strings.Join(old[at:], "")
}

func findMatches(view, find string, all bool) ([]int, error) {
	var matches []int
	for from := 0; ; {
		i := strings.Index(view[from:], find)
		if i < 0 {
			break
		}
		if n := len(matches); n > 0 && from+i < matches[n-1]+len(find) {
			return nil, fmt.Errorf("%w, and overlaps itself at lines %s; include more of the text around it",
				ErrAmbiguous, lineNumbers(view, []int{matches[n-1], from + i}))
		}
		matches, from = append(matches, from+i), from+i+1
	}
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf("%w%s", ErrNoMatch, nearest(view, find))
	case len(matches) > 1 && !all:
		return nil, fmt.Errorf(`%w: %d times, at lines %s; include more of the text around it, or set "all" to replace each`,
			ErrAmbiguous, len(matches), lineNumbers(view, matches))
	}
	return matches, nil
}

func lineNumbers(view string, offsets []int) string {
	const most = 10
	var numbers []string
	for _, offset := range offsets[:min(most, len(offsets))] {
		numbers = append(numbers, strconv.Itoa(1+strings.Count(view[:offset], "\n")))
	}
	if len(offsets) > most {
		numbers = append(numbers, "...")
	}
	return strings.Join(numbers, ", ")
}

var errMarker = fmt.Errorf("%w: %s stands for a secret that was hidden; change only the text around it", ErrRedacted, runs.Redacted)

// checkMarker refuses text that a model copied from a view in which a secret was redacted.
func checkMarker(before, after string) error {
	if strings.Count(after, runs.Redacted) > strings.Count(before, runs.Redacted) {
		return errMarker
	}
	return nil
}
