// Package prefilter finds the lines that match a regular expression, many times as fast as package
// regexp alone. It works out literals of which every match must hold one, looks for those with wide
// instructions, and runs the expression only on the lines that have one.
package prefilter

import (
	"bytes"
	"iter"
	"regexp"
	"regexp/syntax"
	"unicode/utf8"
)

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	expression *regexp.Regexp
	// needles is nil if any line may match.
	needles []needle
}

// Compile takes the syntax of package regexp.
func Compile(source string) (*Pattern, error) {
	expression, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &Pattern{expression, needlesOf(analyse(tree))}, nil
}

// A Line is one that matched.
type Line struct {
	// Number counts from 1.
	Number int
	// Text has no line end, and U+FFFD for each run of bytes that are not UTF-8.
	Text string
	// Offset is where the first match starts in Text.
	Offset int
}

// Lines yields the lines of text that match, until done is closed. A line ends with LF or CRLF.
func (p *Pattern) Lines(text []byte, done <-chan struct{}) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		// next has where each needle occurs, from some earlier place on; -1 is not yet known.
		var next [maxNeedles]int
		for i := range p.needles {
			next[i] = -1
		}
		number, counted := 1, 0
		for from := 0; from < len(text) && !closed(done); {
			at, proven := p.candidate(text, from, &next)
			if at == len(text) {
				return
			}
			start, end := from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
			line := text[start:]
			if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
				end = at + n
				line = bytes.TrimSuffix(text[start:end], []byte("\r"))
			}
			from = end + 1
			offset := at - start
			if !utf8.Valid(line) {
				line, proven = bytes.ToValidUTF8(line, []byte("\uFFFD")), false
			}
			if !proven {
				match := p.expression.FindIndex(line)
				if match == nil {
					continue
				}
				offset = match[0]
			}
			number, counted = number+bytes.Count(text[counted:start], []byte("\n")), start
			if !yield(Line{number, string(line), offset}) {
				return
			}
		}
	}
}

// candidate returns the first needle from a place on, or len(text), and whether a line's first match starts there.
func (p *Pattern) candidate(text []byte, from int, next *[maxNeedles]int) (at int, proven bool) {
	if p.needles == nil {
		return from, false
	}
	at, proven = len(text), true
	for i := range p.needles {
		if next[i] < from {
			next[i] = p.needles[i].find(text, from)
		}
		at = min(at, next[i])
		// A needle that proves nothing may be inside a match that starts before another needle.
		proven = proven && (p.needles[i].proves || next[i] == len(text))
	}
	return at, proven
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
