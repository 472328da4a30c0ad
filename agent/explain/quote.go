package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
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
	commentEnd = regexp.MustCompile(`(?:^|\s)(?://|#|--|/\*|<!--)\s*(?:(?i:file|from|in|see|source):? )?\(?$`)
	// notSource are the languages of blocks that hold commands, output or drawings.
	notSource = []string{"", "sh", "bash", "shell", "zsh", "console", "powershell", "text", "txt", "plain", "plaintext", "output", "log", "mermaid", "diff", "http", "json", "xml"}
)

func (c *checker) checkQuotes() {
	var candidates []candidate
	for i, p := range c.passages {
		switch p.kind {
		case codeBlock:
			candidates = append(candidates, c.block(i))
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

// neighbours returns the sentence that introduces a passage, and the files that are cited around it.
// tight says that a citation is the last thing before the passage or the first after it.
func (c *checker) neighbours(i int) (lead string, sources []string, tight bool) {
	if i > 0 && c.passages[i-1].kind != codeBlock {
		previous := c.passages[i-1]
		last := c.sentence(previous.end - 1)
		near := c.mentionsIn(last)
		tight = len(near) > 0 && near[len(near)-1].end <= last.end && strings.Trim(c.text[near[len(near)-1].end:last.end], "`*_):. \r\n") == ""
		if !tight {
			near = c.mentionsIn(previous.extent)
		}
		lead, sources = c.masked[last.start:last.end], pathsOf(near)
	}
	if i+1 < len(c.passages) && c.passages[i+1].kind != codeBlock {
		next := c.sentence(c.passages[i+1].start)
		near := c.mentionsIn(next)
		introducesAnother := strings.HasSuffix(strings.TrimRight(c.at(next), "* \r\n"), ":")
		if len(near) > 0 && near[0].start >= next.start && afterQuote.MatchString(c.text[next.start:near[0].start]) && !introducesAnother {
			sources = distinct(append(sources, near[0].path))
			tight = tight || near[0].end <= next.end && strings.Trim(c.text[near[0].end:next.end], "`*_). \r\n") == ""
		}
	}
	return lead, sources, tight
}

func (c *checker) block(i int) candidate {
	p := c.passages[i]
	lead, sources, tight := c.neighbours(i)
	labels := pathsOf(c.mentionsIn(extent{p.start, p.lines[0].start}))
	var body strings.Builder
	for n, line := range p.lines {
		text := c.at(line)
		// A comment that cites the file is a label, and no part of the code.
		if cited := c.mentionsIn(line); len(cited) > 0 && cited[0].start >= line.start {
			head := c.text[line.start:cited[0].start]
			if comment := commentEnd.FindStringIndex(head); comment != nil || strings.TrimSpace(head) == "" {
				if labels, text = append(labels, cited[0].path), "…\n"; comment != nil && strings.TrimSpace(head[:comment[0]]) != "" {
					text = head[:comment[0]] + "\n"
				}
			}
		} else if name := fileName.FindStringIndex(text); n == 0 && name != nil && commentEnd.MatchString(text[:name[0]]) && strings.Trim(text[name[1]:], " */->\r\n") == "" {
			if paths := c.filesCalled(text[name[0]:name[1]]); len(paths) > 0 {
				labels, text = paths, ""
			}
		}
		body.WriteString(text)
	}
	found := candidate{extent: p.extent, text: strings.Trim(strings.TrimPrefix(body.String(), "…\n"), "\r\n"), sources: sources, isBlock: true}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(found.text), "\n")
	switch {
	case len(labels) > 0:
		found.sources, found.claimed = distinct(labels), true
	case proposes.MatchString(lead) || rewords.MatchString(lead) || exampleComment.MatchString(firstLine):
	case slices.Contains(notSource, p.language):
		inThatLanguage := slices.ContainsFunc(sources, func(path string) bool { return strings.HasSuffix(path, "."+p.language) })
		found.claimed = (inThatLanguage || p.language == "" && len(sources) > 0 && looksLikeCode.MatchString(found.text) && !drawing.MatchString(found.text) ||
			tight && attributes.MatchString(lead)) && (tight || !illustrates.MatchString(lead))
	default:
		found.claimed = tight || !offers.MatchString(lead)
	}
	return found
}

var (
	exampleComment = regexp.MustCompile(`(?i)^(?://|#|/\*)\s*(?:example|usage|pseudo-?code|your )`)
	offers         = regexp.MustCompile(`(?i)\b(?:examples?|for instance|such as|usage|try|given|instead|use|write|to \w+ it)\b|\be\.g\.`)
	looksLikeCode  = regexp.MustCompile(`(?m)[{};:)]\s*$|\s:?=\s`)
	drawing        = regexp.MustCompile(`[→←│└├]|(?m)^\s*(?:->|\$ )`)
)

func (c *checker) blockQuote(i int) []candidate {
	p := c.passages[i]
	lead, sources, tight := c.neighbours(i)
	end := p.end
	if own := c.mentionsIn(p.extent); len(own) > 0 && own[len(own)-1].end <= end && strings.Trim(c.text[own[len(own)-1].end:end], "`*_). \r\n") == "" {
		sources, end, tight = []string{own[len(own)-1].path}, own[len(own)-1].start, true
	}
	if inner := c.inQuotationMarks(p); aside.MatchString(c.at(p.extent)) {
		return inner
	}
	var text strings.Builder
	for _, line := range p.lines {
		text.WriteString(c.text[min(line.start, end):min(line.end, end)])
	}
	claimed := tight || attributes.MatchString(lead) || len(sources) > 0 && !illustrates.MatchString(lead)
	return []candidate{{extent: p.extent, text: strings.TrimRight(text.String(), "`([—–- \r\n"), sources: sources, isProse: true, claimed: claimed && !proposes.MatchString(lead)}}
}

// aside starts a remark of the answer's own that is set like a quotation.
var aside = regexp.MustCompile(`(?i)^\W*(?:note|tip|warning|caveat|caution|important|summary|in short)\b`)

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
		claimed := attributed && (length > fewestWords || tight) || length >= wordsOfASentence && tight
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
			sources, tight = []string{later[0].path}, later[0].cited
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
			quote.Path, quote.Problem = q.sources[0], "that is not in "+markdown.Text(strings.Join(q.sources, " or "))
		}
		quote.Problem += c.hint(q, sources)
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
	const lineBytes = 80
	if place, ok := c.locate(q, c.known()); ok {
		return fmt.Sprintf(", but at %v", place)
	}
	if !q.isBlock || !strings.Contains(q.text, "\n") {
		return ""
	}
	for line := range strings.Lines(q.text) {
		if _, ok := c.locate(candidate{text: line}, sources); !ok && strings.ContainsFunc(line, isWordRune) {
			return `; the first line that differs is "` + markdown.Text(clip.Short(strings.TrimSpace(line), lineBytes)) + `"`
		}
	}
	return "; its lines are in another order, or some are left out without a mark"
}

// locate returns the place of a quotation in one of the files, preferring one in the cited lines.
func (c *checker) locate(q candidate, paths []string) (code.Span, bool) {
	for _, path := range paths {
		f := c.read(path)
		if f.err != nil {
			continue
		}
		opts := code.QuoteOptions{Omissions: true, WholeWords: true}
		places := code.FindQuote(f.Text, q.text, opts)
		if places == nil && q.isProse {
			plain := workspace.Text{Path: f.Path, Content: words(escape.ReplaceAllString(f.Content, " "))}
			if places = code.FindQuote(plain, words(q.text), opts); places == nil {
				places = code.FindQuote(plain, words(filledIn.ReplaceAllString(q.text, " … ")), opts)
			}
		}
		if places != nil {
			cited := slices.IndexFunc(places, func(p code.Span) bool {
				return slices.ContainsFunc(c.checked.Citations, func(c Citation) bool { return c.Path == p.Path && c.Start <= p.Start && p.Start <= c.End })
			})
			return places[max(cited, 0)], true
		}
	}
	return code.Span{}, false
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
