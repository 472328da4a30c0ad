package code

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/workspace"
)

// The most bytes shown of one line when a file is read, and in a search result.
const (
	readWidth   = 2000
	searchWidth = 300
)

// A page collects the lines of a result for as long as they fit.
type page struct {
	limit, offset int
	lines         []string
	size          int
	// total counts the lines offered, kept or not.
	total int
	// note is a sentence for the end of a list.
	note string
}

func newPage(ctx context.Context, offset int) (*page, error) {
	if offset < 0 {
		return nil, errors.New("offset must not be negative")
	}
	return &page{limit: tool.ResultLimit(ctx), offset: offset}, nil
}

func (p *page) full() bool { return p.size > p.limit }

// add reports whether it kept the line. The last ones kept may yet have to make room for the footer.
func (p *page) add(line string) bool {
	if p.total++; p.total <= p.offset || p.full() {
		return false
	}
	p.lines, p.size = append(p.lines, line), p.size+len(line)+1
	return true
}

// render returns the lines that fit together with their footer, and how many those are.
func (p *page) render(footer func(shown int) string) (string, int, error) {
	size := p.size
	for shown := len(p.lines); ; shown-- {
		if end := footer(shown); size+len(end) <= p.limit {
			return strings.Trim(strings.Join(p.lines[:shown], "\n")+"\n"+end, "\n"), shown, nil
		}
		if shown <= 1 {
			return "", 0, errNoRoom(p.limit)
		}
		size -= len(p.lines[shown-1]) + 1
	}
}

// list renders a page of things, such as "files", of which the tool's offset skips some.
func (p *page) list(things string, skipped workspace.Skipped) (string, int, error) {
	if p.offset > 0 && p.offset >= p.total {
		return "", 0, fmt.Errorf("offset %d is past the end: there are %d %s", p.offset, p.total, things)
	}
	return p.render(func(shown int) string {
		next := p.offset + shown
		switch {
		case p.total == 0:
			return notes("No "+things+".", p.note, skippedNote(skipped))
		case next < p.total:
			return notes(fmt.Sprintf("%d of %d %s. Continue with offset=%d.", shown, p.total, things, next), p.note, skippedNote(skipped))
		}
		return notes(p.note, skippedNote(skipped))
	})
}

func errNoRoom(limit int) error {
	return fmt.Errorf("a result of %d bytes has no room for a single line", limit)
}

// notes makes one bracketed line of those sentences that are not empty.
func notes(sentences ...string) string {
	text := ""
	for _, sentence := range sentences {
		if sentence != "" {
			text += " " + sentence
		}
	}
	if text == "" {
		return ""
	}
	return "[" + text[1:] + "]"
}

func skippedNote(skipped workspace.Skipped) string {
	if counts := skipped.String(); counts != "" {
		return "Skipped: " + counts + "."
	}
	return ""
}

func numbered(number int, line string) string { return strconv.Itoa(number) + "\t" + line }

// window returns about width bytes of a line, around the byte at, and marks what it cut.
func window(line string, at, width int) string {
	if len(line) <= width {
		return line
	}
	start := min(max(0, at-width/3), len(line)-width)
	end := start + width
	for start > 0 && !utf8.RuneStart(line[start]) {
		start--
	}
	for end < len(line) && !utf8.RuneStart(line[end]) {
		end--
	}
	cut := func(bytes int) string {
		if bytes == 0 {
			return ""
		}
		return fmt.Sprintf("[%d bytes cut]", bytes)
	}
	return cut(start) + line[start:end] + cut(len(line)-end)
}

// printable quotes a name that would not survive as plain text on one line; literal undoes that.
func printable(name string) string {
	if strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return source.Printable(name)
}

func literal(name string) string {
	if quoted := strings.TrimSuffix(name, "/"); strings.HasPrefix(quoted, `"`) {
		if unquoted, err := strconv.Unquote(quoted); err == nil {
			return unquoted
		}
	}
	return name
}

// label returns an entry's name with what a model needs to know of its kind.
func label(name string, entry workspace.Entry) string {
	name = printable(name)
	switch entry.Kind {
	case workspace.Dir:
		return name + "/"
	case workspace.Submodule:
		return name + "/ (submodule)"
	case workspace.MissingSubmodule:
		return name + "/ (submodule, not checked out)"
	case workspace.Link:
		return name + " -> " + printable(entry.Target)
	default:
		return name
	}
}
