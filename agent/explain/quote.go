package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Quote is a code block or a quotation that an answer presents as the repository's.
type Quote struct {
	Text string `json:"text"`
	// Span is where it was found. Of one that was not, it has at most the path of the cited file.
	code.Span
	// Verified says that the cited file holds it, apart from white space and marked omissions.
	Verified bool `json:"verified"`
	// Problem says why it does not.
	Problem string `json:"problem,omitempty"`
}

// A candidate may be a quotation.
type candidate struct {
	extent
	text string
	// sources are the files that are cited beside it.
	sources []string
	// lines, if it has some of a file, are where the answer says that it is in that file.
	lines []code.Span
	// claimed says that the answer presents it as the repository's. Any other counts only if it is found.
	claimed bool
	// isProse has only its words compared, since a comment or a message is broken over lines in a file.
	isProse, isBlock bool
}

var (
	quotationMarks = regexp.MustCompile(`"[^"]+"|“[^”]+”|„[^“”]+[“”]|«[^»]+»|「[^」]+」`)
	statement      = regexp.MustCompile(`^(?:if|for|while|return|const|let|var|func|def|fn|pub|raise|throw|switch|match) .*[=<>({]|\s:=\s`)
	// afterQuote is what may stand between a quotation and its citation.
	afterQuote = regexp.MustCompile("^[\\s*_`(\\[,.:\\p{Pd}]*(?:(?i:see|from|in|at|source:?) [`\\[]*)?$")
)

func (c *checker) checkQuotes() {
	var candidates []candidate
	for i, p := range c.passages {
		switch p.kind {
		case codeBlock:
			candidates = append(candidates, c.block(i)...)
		case blockQuote:
			candidates = append(candidates, c.blockQuote(i)...)
		case prose:
			candidates = append(candidates, c.inQuotationMarks(p)...)
		}
	}
	candidates = append(candidates, c.inlineCode()...)
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.start - b.start })
	for _, candidate := range candidates {
		c.checkQuote(candidate)
	}
}

func (c *checker) inQuotationMarks(p passage) (found []candidate) {
	const fewestWords, wordsOfASentence = 2, 4
	for _, match := range quotationMarks.FindAllStringIndex(c.masked[p.start:p.end], -1) {
		e := extent{p.start + match[0], p.start + match[1]}
		runes := []rune(c.at(e))
		text := string(runes[1 : len(runes)-1])
		length := len(strings.Fields(text)) + count(runes, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) })/3
		if length < fewestWords {
			continue
		}
		before, _ := c.around(e)
		sources, tight := c.beside(e)
		attributed := attributes.MatchString(before[max(0, len(before)-maxAttributionBytes):])
		claimed := attributed && (length > fewestWords || tight) || length >= wordsOfASentence && tight || length > wordsOfASentence && len(sources) > 0
		if claimed && !instance.MatchString(before) && !denies.MatchString(before) {
			found = append(found, candidate{extent: e, text: text, sources: sources, isProse: true, claimed: true})
		}
	}
	return found
}

// maxAttributionBytes is room for a citation between "the comment" and what it says.
const maxAttributionBytes = 90

// beside returns the files that the sentence of e cites, and whether a citation directly follows e.
func (c *checker) beside(e extent) (sources []string, tight bool) {
	if later := c.mentionsIn(extent{e.end, min(e.end+maxCueBytes, len(c.text))}); len(later) > 0 && later[0].start >= e.end {
		if between := c.text[e.end:later[0].start]; afterQuote.MatchString(between) && !strings.Contains(between, "\n") {
			sources, tight = []string{later[0].path}, later[0].ranges != nil
		}
	}
	return distinct(append(sources, pathsOf(c.mentionsIn(extent{c.sentence(e.start).start, c.sentence(e.end - 1).end}))...)), tight
}

// inlineCode returns the statements and messages in backticks. A mere expression is too often reworded to be
// held to the letter, so only its names are checked.
func (c *checker) inlineCode() (found []candidate) {
	for _, span := range c.spans {
		text := c.code(span)
		if !strings.Contains(text, " ") || len(c.mentionsIn(span)) > 0 {
			continue
		}
		before, _ := c.around(span)
		sources, tight := c.beside(span)
		if len(sources) == 0 || proposes.MatchString(before) || rewords.MatchString(before) || instance.MatchString(before) || denies.MatchString(before) {
			continue
		}
		isMessage := message.MatchString(text) && attributes.MatchString(before[max(0, len(before)-maxAttributionBytes):])
		if isMessage || statement.MatchString(text) || tight && assignment.MatchString(text) {
			found = append(found, candidate{extent: span, text: text, sources: sources, isProse: isMessage, claimed: isMessage || statement.MatchString(text)})
		}
	}
	return found
}

var (
	message    = regexp.MustCompile(`^(?://|#)? ?"?(?:\pL+[:,]? ){3}`)
	assignment = regexp.MustCompile(`\s[-+|&=!<>]?=\s`)
)

func (c *checker) checkQuote(q candidate) {
	if !strings.ContainsFunc(q.text, isWordRune) {
		return
	}
	sources := q.sources
	if len(sources) == 0 {
		sources = c.known()
	}
	quote := Quote{Text: q.text}
	quote.Span, quote.Verified = c.locate(q, sources)
	switch {
	case quote.Verified:
		c.restsOn[quote.Path] = true
	case !q.claimed || strings.Contains(words(c.question), words(q.text)):
		if q.isBlock {
			c.checked.Examples++
			c.examples.WriteString(q.text + "\n")
		}
		return
	default:
		quote.Problem = "that is in none of the files that were read"
		if len(q.sources) > 0 {
			quote.Path, quote.Problem = q.sources[0], "that is not in "+strings.Join(q.sources, " or ")
		}
		anywhere := q
		anywhere.lines = nil
		if place, ok := c.locate(anywhere, sources); ok {
			quote.Path, quote.Problem = place.Path, fmt.Sprintf("that is not in the cited lines, but at %v", place)
		} else {
			quote.Problem += c.hint(anywhere, sources)
		}
		for _, path := range sources {
			c.restsOn[path] = true
		}
		c.edits = append(c.edits, c.markQuote(q))
	}
	c.quoted[q.extent] = true
	if !slices.Contains(c.checked.Quotes, quote) {
		c.checked.Quotes = append(c.checked.Quotes, quote)
	}
}

func (c *checker) markQuote(q candidate) edit {
	if q.isBlock { // Anything after the fence on its line would leave the block open.
		opening := c.text[strings.LastIndexByte(c.text[:q.end-1], '\n')+1 : q.end]
		indent := opening[:len(opening)-len(strings.TrimLeft(opening, " \t>"))]
		end := q.start + len(strings.TrimRight(c.at(q.extent), "\r\n"))
		return edit{extent{end, end}, "\n" + indent + strings.TrimSpace(unverifiedMark)}
	}
	return c.mark(q.end, unverifiedMark)
}

// hint says where a quotation really is, or which of its lines is wrong, so that one correction is enough.
func (c *checker) hint(q candidate, sources []string) string {
	if place, ok := c.locate(q, c.known()); ok {
		return fmt.Sprintf(", but at %v", place)
	}
	if !q.isBlock || !strings.Contains(q.text, "\n") {
		return ""
	}
	for line := range strings.Lines(q.text) {
		if _, ok := c.locate(candidate{text: line}, sources); !ok && strings.ContainsFunc(line, isWordRune) {
			return "; the first line that differs is " + inBackticks(line)
		}
	}
	return "; its lines are in another order, or some are left out without a mark"
}

// locate returns the place of a quotation in one of the files, preferring one in the cited lines.
func (c *checker) locate(q candidate, paths []string) (code.Span, bool) {
	q.text = strings.ReplaceAll(q.text, runs.Redacted, "…") // The model was not shown the secret that the file has there.
	for _, path := range paths {
		f := c.read(path)
		if f.err != nil {
			continue
		}
		opts := code.QuoteOptions{Omissions: true, WholeWords: true}
		places := code.FindQuote(f.Text, q.text, opts)
		if places == nil && (q.isProse || strings.HasSuffix(f.Path, ".ipynb")) { // A notebook holds its code in JSON strings.
			plain := workspace.Text{Path: f.Path, Content: words(escape.ReplaceAllString(f.Content, " "))}
			if places = code.FindQuote(plain, words(q.text), opts); places == nil {
				places = code.FindQuote(plain, words(filledIn.ReplaceAllString(q.text, " … ")), opts)
			}
		}
		if places = slices.DeleteFunc(places, func(p code.Span) bool { return !q.mayBeAt(p, f) }); len(places) > 0 {
			cited := slices.IndexFunc(places, func(p code.Span) bool {
				return slices.ContainsFunc(c.checked.Citations, func(c Citation) bool { return c.Path == p.Path && c.Start <= p.Start && p.Start <= c.End })
			})
			return places[max(cited, 0)], true
		}
	}
	return code.Span{}, false
}

// mayBeAt reports whether a place overlaps the lines that are cited of its file, or is in the body that
// follows one cited line, such as the first of a function.
func (q candidate) mayBeAt(place code.Span, f file) bool {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	cited := slices.DeleteFunc(slices.Clone(q.lines), func(s code.Span) bool { return s.Path != place.Path })
	return len(cited) == 0 || slices.ContainsFunc(cited, func(s code.Span) bool {
		if s.Start != s.End || s.Start < 1 || s.Start >= place.Start || place.Start > len(f.lines) {
			return s.Start <= place.End && place.Start <= s.End
		}
		return !slices.ContainsFunc(f.lines[s.Start:place.Start], func(line string) bool {
			return strings.TrimSpace(line) != "" && indent(line) <= indent(f.lines[s.Start-1]) && !strings.HasPrefix(strings.TrimSpace(line), ")")
		})
	})
}

var (
	escape = regexp.MustCompile(`\\[nt]`)
	// filledIn is a value or a placeholder in a message, where the source has a format.
	filledIn = regexp.MustCompile(`\B'[^']*'\B|<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]|\b[XYN]\b`)
)

// words keeps of a text its words in lower case, its line ends and its marks of omission.
func words(text string) string {
	return strings.Map(func(r rune) rune {
		if isWordRune(r) && r != '_' || r == '\n' || r == '…' {
			return unicode.ToLower(r)
		}
		return ' '
	}, strings.ReplaceAll(text, "...", "…"))
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
