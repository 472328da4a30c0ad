package explain

import (
	"regexp"
	"slices"
	"strings"
)

// A setting is what an answer says around a code block or a block quotation.
type setting struct {
	// lead is the sentence that introduces it, and afterSource the part of that after its last file.
	lead, afterSource string
	// sources are the files that are cited or named around it.
	sources []string
	// tight says that one of them is the last thing before it, or stands alone after it.
	tight bool
}

func (c *checker) settingOf(i int) (s setting) {
	endsSentence := func(m mention, sentence extent) bool {
		return m.end <= sentence.end && strings.Trim(c.text[m.end:sentence.end], "`*_):. \r\n") == ""
	}
	if i > 0 && c.passages[i-1].kind != codeBlock {
		previous := c.passages[i-1]
		last := c.sentence(previous.end - 1)
		s.lead, s.sources = c.masked[last.start:last.end], pathsOf(c.mentionsIn(previous.extent))
		s.afterSource = s.lead
		if near := c.mentionsIn(last); len(near) > 0 {
			s.afterSource = c.masked[min(near[len(near)-1].end, last.end):last.end]
			if s.tight = endsSentence(near[len(near)-1], last); s.tight {
				s.sources = pathsOf(near)
			}
		}
	}
	if i+1 < len(c.passages) && c.passages[i+1].kind != codeBlock {
		next := c.sentence(c.passages[i+1].start)
		near := c.mentionsIn(next)
		introducesAnother := i+2 < len(c.passages) && c.passages[i+2].kind != prose
		if len(near) > 0 && near[0].start >= next.start && afterQuote.MatchString(c.text[next.start:near[0].start]) &&
			(!introducesAnother || len(s.sources) == 0 && !strings.HasSuffix(strings.TrimRight(c.at(next), "* \r\n"), ":")) {
			s.sources, s.tight = distinct(append(s.sources, near[0].path)), s.tight || endsSentence(near[0], next)
		}
	}
	return s
}

var (
	// notSource are the languages of blocks that hold commands, output, data or drawings.
	notSource = []string{"", "sh", "bash", "shell", "zsh", "console", "powershell", "text", "txt", "plain", "plaintext", "output", "log",
		"mermaid", "diff", "http", "json", "xml", "pycon", "pseudo", "pseudocode"}
	commentEnd     = regexp.MustCompile(`(?:^|\s)(?://|#|--|/\*|<!--)\s*(?:(?i:file|from|in|see|source):? )?\(?$`)
	exampleComment = regexp.MustCompile(`(?i)^\s*(?://|#|/\*)\s*(?:example|usage|pseudo-?code|your )`)
	looksLikeCode  = regexp.MustCompile(`(?m)[{};:)]\s*$|\s:?=\s`)
	drawing        = regexp.MustCompile(`[→←│└├]|(?m)^\s*(?:->|\$ |>>> )`)
)

// block returns the code of a block. A comment that cites a file is a label and no part of the code, and
// on a line of its own it starts another quotation.
func (c *checker) block(i int) []candidate {
	p, around := c.passages[i], c.settingOf(i)
	labels := pathsOf(c.mentionsIn(extent{p.start, p.lines[0].start}))
	var parts []candidate
	var body strings.Builder
	endPart := func() {
		part := candidate{extent: p.extent, text: strings.Trim(body.String(), "\r\n"), sources: distinct(slices.Clone(around.sources)), isBlock: true}
		setting := around
		if len(labels) > 0 {
			part.sources, setting.sources, setting.tight = labels, labels, true
		}
		part.claimed = setting.claims(part.text, p.language)
		parts = append(parts, part)
		body.Reset()
	}
	for _, line := range p.lines {
		rest, paths := c.withoutLabel(line)
		if len(paths) > 0 && strings.TrimSpace(rest) == "" {
			endPart()
			labels = paths
			continue
		}
		around.sources = append(around.sources, paths...)
		body.WriteString(rest)
	}
	endPart()
	return parts
}

// withoutLabel returns a line of code without the comment or prefix that names a file, and that file.
func (c *checker) withoutLabel(line extent) (rest string, paths []string) {
	text := c.at(line)
	if cited := c.mentionsIn(line); len(cited) > 0 && cited[0].start >= line.start && cited[0].end <= line.end {
		head := c.text[line.start:cited[0].start]
		if comment := commentEnd.FindStringIndex(head); comment != nil {
			return head[:comment[0]] + "\n", pathsOf(cited)
		}
		if strings.TrimSpace(head) == "" {
			return strings.TrimPrefix(c.text[cited[0].end:line.end], ":"), pathsOf(cited[:1])
		}
	}
	name := fileName.FindStringIndex(text)
	if name == nil || strings.Trim(text[name[1]:], " */->\r\n") != "" {
		return text, nil
	}
	if comment := commentEnd.FindStringIndex(text[:name[0]]); comment != nil && strings.TrimSpace(text[:comment[0]]) == "" {
		if paths := c.filesCalled(text[name[0]:name[1]]); len(paths) > 0 {
			return "", paths
		}
	}
	return text, nil
}

// claims reports whether the answer presents a block as the repository's.
func (s setting) claims(code, language string) bool {
	namesSource := s.afterSource != s.lead
	switch {
	case proposes.MatchString(s.lead) || rewords.MatchString(s.lead) || exampleComment.MatchString(code):
		return false
	case slices.Contains(notSource, language):
		inThatLanguage := slices.ContainsFunc(s.sources, func(path string) bool { return strings.HasSuffix(path, "."+language) })
		isCode := language == "" && len(s.sources) > 0 && looksLikeCode.MatchString(code) && !drawing.MatchString(code)
		return (inThatLanguage || isCode || s.tight && quotes.MatchString(s.lead)) && (s.tight || !illustrates.MatchString(s.lead))
	case s.tight:
		return true
	case namesSource:
		return !offers.MatchString(s.afterSource)
	}
	return !offers.MatchString(s.lead) && !addressesReader.MatchString(s.lead) && !drawing.MatchString(code)
}

func (c *checker) blockQuote(i int) []candidate {
	p := c.passages[i]
	around := c.settingOf(i)
	lead, sources, tight := around.lead, around.sources, around.tight
	end := p.end
	if own := c.mentionsIn(p.extent); len(own) > 0 && own[len(own)-1].end <= end && strings.Trim(c.text[own[len(own)-1].end:end], "`*_). \r\n") == "" {
		sources, end, tight = []string{own[len(own)-1].path}, own[len(own)-1].start, true
	}
	if aside.MatchString(c.at(p.extent)) {
		return c.inQuotationMarks(p)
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
