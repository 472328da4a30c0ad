package code

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/tool/workspace"
)

// QuoteOptions configures [FindQuote]. The zero value works.
type QuoteOptions struct {
	// Omissions lets "...", "…" or a comment such as "// ... the rest" stand for any text. The dots
	// of f(args...) and ...rest are code, and stand for nothing.
	Omissions bool
	// WholeWords refuses a place that begins or ends inside a word, as "n = 5" does in "n = 50".
	WholeWords bool
}

var (
	copiedLineNumber = regexp.MustCompile(`(?m)^ *\d+(\t| *[:|] ?| +|$)`)
	omission         = regexp.MustCompile(`(?m)(?://|#)[ \t]*[(\[]?(?:\.{3}|…).*$|^[ \t]*(?://|#).*(?:\.{3}|…|\bomitted|\belided|\bsnip)[)\] \t\r]*$|` +
		`/\*[^*\n]*(?:\.{3}|…)[^*\n]*\*/|<!--[ \t]*(?:\.{3}|…).*?-->|\[(?:\.{3}|…)\]|…|\B\.{3}\B|\A\.{3}|\.{3}\z`)
)

// FindQuote returns each place in file that holds the quotation, in order and at most one that starts on
// a line. White space does not count, and neither do line numbers that were copied with the text.
// A quotation of nothing but white space or omissions is nowhere.
func FindQuote(file workspace.Text, quotation string, opts QuoteOptions) []Span {
	text := squeezeFile(file)
	for _, reading := range slices.Compact([]string{quotation, copiedLineNumber.ReplaceAllString(quotation, "")}) {
		places := text.find([]string{reading}, opts.WholeWords)
		if places == nil && opts.Omissions {
			places = text.find(omission.Split(strings.TrimSpace(reading), -1), opts.WholeWords)
		}
		if places != nil {
			return places
		}
	}
	return nil
}

// squeezed is a file without its white space.
type squeezed struct {
	path, text string
	// lineEnds has the offset at which each line ends, and gaps each offset at which white space stood.
	lineEnds, gaps []int
}

func squeezeFile(file workspace.Text) squeezed {
	s := squeezed{path: file.Path}
	var text strings.Builder
	for _, line := range file.Lines() {
		for field := range strings.FieldsSeq(line) {
			text.WriteString(field)
			s.gaps = append(s.gaps, text.Len())
		}
		s.lineEnds = append(s.lineEnds, text.Len())
	}
	s.text = text.String()
	return s
}

// find returns the places that hold all the pieces, in their order.
func (s squeezed) find(pieces []string, wholeWords bool) (places []Span) {
	for i, piece := range pieces {
		pieces[i] = strings.Join(strings.Fields(piece), "")
	}
	pieces = slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" })
	// A piece is looked for again only once the search has passed it, which keeps the time linear.
	starts := slices.Repeat([]int{-1}, len(pieces))
	for from := 0; len(pieces) > 0; {
		for i, piece := range pieces {
			if starts[i] < from {
				if starts[i] = s.index(piece, from, wholeWords); starts[i] < 0 {
					return places
				}
			}
			from = starts[i] + len(piece)
		}
		place := Span{Path: s.path, Start: s.lineAt(starts[0]), End: s.lineAt(from - 1)}
		places, from = append(places, place), s.lineEnds[place.Start-1]
	}
	return nil
}

func (s squeezed) index(piece string, from int, wholeWords bool) int {
	for {
		at := strings.Index(s.text[from:], piece)
		if at < 0 {
			return -1
		}
		if at += from; !wholeWords || !s.insideWord(at) && !s.insideWord(at+len(piece)) {
			return at
		}
		from = at + 1
	}
}

func (s squeezed) insideWord(offset int) bool {
	_, gap := slices.BinarySearch(s.gaps, offset)
	return !gap && continuesWord(utf8.DecodeLastRuneInString(s.text[:offset])) && continuesWord(utf8.DecodeRuneInString(s.text[offset:]))
}

func (s squeezed) lineAt(offset int) int {
	i, _ := slices.BinarySearch(s.lineEnds, offset+1)
	return i + 1
}
