package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"
)

// An extent is the bytes of an answer from start up to end.
type extent struct{ start, end int }

func (e extent) has(offset int) bool { return e.start <= offset && offset < e.end }

// find returns the index of the extent that has offset, or -1. The extents are in order.
func find(extents []extent, offset int) int {
	i, _ := slices.BinarySearchFunc(extents, offset+1, func(e extent, after int) int { return e.end - after })
	if i == len(extents) || !extents[i].has(offset) {
		return -1
	}
	return i
}

type passageKind int

const (
	prose passageKind = iota
	blockQuote
	codeBlock
)

// A passage is a paragraph, a heading or a code block with its fences.
type passage struct {
	extent
	kind     passageKind
	language string
	// tagged says that the opening fence has the word "example", with which an answer marks its own code.
	tagged bool
	// lines are without the indentation of a list, the ">" of a quotation and the fences.
	lines []extent
}

// A page is an answer, taken apart.
type page struct {
	text     string
	passages []passage
	// blocks are the code blocks, and spans the inline code with its backticks.
	blocks, spans []extent
	// masked is text with a filler for what is inside spans and blocks, which leaves the answer's own words.
	masked    string
	sentences []extent
}

var (
	codeSpan    = regexp.MustCompile("(?s)```.+?```|``.+?``|`[^`]+`")
	sentenceEnd = regexp.MustCompile(`[.!?][*_)"”]*\s+|[。！？]|\|\n`)
	abbreviated = regexp.MustCompile(`(?i)(?:\b(?:e\.g|i\.e|cf|vs|ll?)|\.\.)$`)
)

func parse(text string) *page {
	p := &page{text: text}
	quoted := 0
	_ = ast.Walk(goldmark.DefaultParser().Parse(gtext.NewReader([]byte(text))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch {
		case node.Kind() == ast.KindBlockquote && entering:
			quoted++
		case node.Kind() == ast.KindBlockquote:
			quoted--
		case entering && node.Type() == ast.TypeBlock && node.Lines().Len() > 0:
			p.add(node, quoted > 0)
		}
		return ast.WalkContinue, nil
	})
	masked := []byte(text)
	for _, hidden := range slices.Concat(p.blocks, p.spans) {
		for i := hidden.start + 1; i < hidden.end-1; i++ {
			masked[i] = '~'
		}
	}
	p.masked = string(masked)
	for _, passage := range p.passages {
		start := passage.start
		for _, stop := range sentenceEnd.FindAllStringIndex(p.masked[passage.start:passage.end], -1) {
			if at := passage.start + stop[0]; !abbreviated.MatchString(p.masked[max(start, at-4):at]) {
				p.sentences, start = append(p.sentences, extent{start, passage.start + stop[1]}), passage.start+stop[1]
			}
		}
		if start < passage.end {
			p.sentences = append(p.sentences, extent{start, passage.end})
		}
	}
	return p
}

func (p *page) add(node ast.Node, quoted bool) {
	var found passage
	for _, line := range node.Lines().Sliced(0, node.Lines().Len()) {
		found.lines = append(found.lines, extent{line.Start, line.Stop})
	}
	found.extent = extent{found.lines[0].start, found.lines[len(found.lines)-1].end}
	switch fenced, isFenced := node.(*ast.FencedCodeBlock); {
	case isFenced:
		found.kind = codeBlock
		if fenced.Info != nil {
			info := strings.Fields(strings.ToLower(p.text[fenced.Info.Segment.Start:fenced.Info.Segment.Stop]) + " -")
			found.language, found.tagged = info[0], slices.Contains(info, "example")
		}
		opening := max(strings.LastIndexByte(p.text[:found.start], '\n'), 0)
		found.start = strings.LastIndexByte(p.text[:opening], '\n') + 1
		closing, _, _ := strings.Cut(p.text[found.end:], "\n")
		if rest := strings.Trim(closing, " \t\r>"); rest != "" && strings.Trim(rest, "`~") == "" {
			found.end += len(strings.TrimRight(closing, "\r"))
		}
	case node.Kind() == ast.KindCodeBlock:
		found.kind = codeBlock
	case quoted:
		found.kind = blockQuote
	}
	if p.passages = append(p.passages, found); found.kind == codeBlock {
		p.blocks = append(p.blocks, found.extent)
		return
	}
	for _, span := range codeSpan.FindAllStringIndex(p.at(found.extent), -1) {
		p.spans = append(p.spans, extent{found.start + span[0], found.start + span[1]})
	}
}

func (p *page) at(e extent) string { return p.text[e.start:e.end] }

// code returns what is between the backticks of a span.
func (p *page) code(span extent) string { return strings.TrimSpace(strings.Trim(p.at(span), "`")) }

// sentence returns the sentence around offset, or an empty one.
func (p *page) sentence(offset int) extent {
	if i := find(p.sentences, offset); i >= 0 {
		return p.sentences[i]
	}
	return extent{offset, offset}
}

// maxCueBytes is how far from a name or a quotation the words that present it are looked for.
const maxCueBytes = 200

// around returns the answer's own words before and after e, within its sentence.
func (p *page) around(e extent) (before, after string) {
	start, end := p.sentence(e.start).start, max(p.sentence(e.end-1).end, e.end)
	return p.masked[max(start, e.start-maxCueBytes):e.start], p.masked[e.end:min(end, e.end+maxCueBytes)]
}

// An edit replaces an extent, which is empty for a mark.
type edit struct {
	extent
	with string
}

// mark returns the edit that puts a mark at offset, or after the inline code or link that is there.
func (p *page) mark(offset int, mark string) edit {
	if i := find(p.spans, offset-1); i >= 0 {
		offset = p.spans[i].end
	}
	if link := linkEnd.FindString(p.text[offset:]); link != "" {
		offset += len(link)
	} else if strings.HasPrefix(p.text[offset:], ")") && strings.Contains(p.text[strings.LastIndexAny(p.text[:offset], " \n")+1:offset], "](") {
		offset++
	}
	if strings.HasPrefix(p.text[offset:], mark) {
		mark = ""
	}
	return edit{extent{offset, offset}, mark}
}

var linkEnd = regexp.MustCompile(`^\]\([^\s)]*\)`)

func (p *page) edited(edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	var text strings.Builder
	copied := 0
	for _, e := range slices.Compact(edits) {
		if e.start >= copied {
			text.WriteString(p.text[copied:e.start] + e.with)
			copied = e.end
		}
	}
	return text.String() + p.text[copied:]
}
