package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code"
)

// A setting is what an answer says around a code block or a block quotation.
type setting struct {
	// lead is the sentence that introduces it.
	lead string
	// sources are the files that are cited or named around it, and lines what is cited of them.
	sources []string
	lines   []code.Span
	// named says that the paragraph before it has one of them, and cited that lead has a citation, or that one labels it.
	named, cited bool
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
		s.lines, s.named = linesOf(c.mentionsIn(previous.extent)), len(s.sources) > 0
		if near := c.mentionsIn(last); len(near) > 0 {
			s.cited = linesOf(near) != nil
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
			s.lines = append(s.lines, linesOf(near[:1])...)
			s.cited = s.cited || near[0].ranges != nil && endsSentence(near[0], next)
		}
	}
	return s
}

var (
	// notSource are the languages of blocks that hold commands, output, data or drawings.
	notSource = []string{"", "sh", "bash", "shell", "zsh", "console", "powershell", "text", "txt", "plain", "plaintext", "output", "log",
		"mermaid", "diff", "http", "json", "xml", "pycon", "pseudo", "pseudocode"}
	// plainText are those among them that may hold anything.
	plainText      = []string{"text", "txt", "plain", "plaintext"}
	surelyCode     = regexp.MustCompile(`(?m)\w.*(?:[^:] \{|\);)\s*$|\s:=\s|^\s*(?:def|func|fn|function) \w+\(`)
	commentEnd     = regexp.MustCompile(`(?:^|\s)(?://|#|--|/\*|<!--)\s*(?:(?i:file|from|in|see|source):? )?\(?$`)
	exampleComment = regexp.MustCompile(`(?i)^\s*(?://|#|/\*)\s*(?:example|usage|pseudo-?code)(?: usage)?(?::|\s*\n)`)
	looksLikeCode  = regexp.MustCompile(`(?m)[{};:)]\s*$|\s:?=\s`)
	wholeProgram   = regexp.MustCompile(`(?m)^(?:import|from \S+ import|use|#include) |\bmain\(`)
	drawing        = regexp.MustCompile(`[→←│└├]|(?m)^\s*(?:->|\$ |>>> )`)
)

// block returns the code of a block. A comment that cites a file is a label and no part of the code, and
// on a line of its own it starts another quotation.
func (c *checker) block(i int) []candidate {
	p, around := c.passages[i], c.settingOf(i)
	onFence := c.mentionsIn(extent{p.start, p.lines[0].start})
	labels, labelled := pathsOf(onFence), linesOf(onFence)
	var parts []candidate
	var body strings.Builder
	endPart := func() {
		part := candidate{extent: p.extent, text: strings.Trim(body.String(), "\r\n"), sources: distinct(slices.Clone(around.sources)), isBlock: true}
		setting := around
		if len(labels) > 0 {
			part.sources, setting.sources, setting.tight = labels, labels, true
			setting.cited, setting.lines = setting.cited || labelled != nil, slices.Concat(labelled, setting.lines)
		}
		part.claimed = c.claims(setting, p, part.text)
		if setting.cited && setting.tight {
			part.lines = setting.lines
		}
		parts = append(parts, part)
		body.Reset()
	}
	for _, line := range p.lines {
		rest, paths := c.withoutLabel(line)
		if len(paths) > 0 && strings.TrimSpace(rest) == "" {
			endPart()
			labels, labelled = paths, linesOf(c.mentionsIn(line))
			continue
		}
		around.sources, around.lines = append(around.sources, paths...), append(around.lines, linesOf(c.mentionsIn(line))...)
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

// claims reports whether the answer presents a block as the repository's. No wording outweighs a citation.
func (c *checker) claims(s setting, p passage, text string) bool {
	switch {
	case !s.mayBeSource(text, p.language):
		return false
	case s.cited && (s.tight || !p.tagged):
		return true
	case p.tagged || invents.MatchString(s.lead) || exampleComment.MatchString(text):
		return false
	}
	if s.tight || c.declaresOwn(text) {
		return true
	}
	// In doubt it is checked: the model can then tag an example, whereas an invention would stand.
	ownCode := offers.MatchString(s.lead) || proposes.MatchString(s.lead) || rewords.MatchString(s.lead) || wholeProgram.MatchString(text)
	return !drawing.MatchString(text) && (s.named || !ownCode)
}

// mayBeSource tells the text of a file from commands, output, data and drawings.
func (s setting) mayBeSource(text, language string) bool {
	switch {
	case !slices.Contains(notSource, language), s.tight && quotes.MatchString(s.lead):
		return true
	case language == "":
		return looksLikeCode.MatchString(text) && !drawing.MatchString(text) || s.tight && surelyCode.MatchString(text)
	case slices.Contains(plainText, language) && surelyCode.MatchString(text) && !drawing.MatchString(text):
		return true
	}
	return (s.tight || !illustrates.MatchString(s.lead)) && slices.ContainsFunc(s.sources, func(path string) bool { return strings.HasSuffix(path, "."+language) })
}

var (
	// methodOf finds the type that a method is declared on, in Go, Rust, C++ and JavaScript.
	methodOf = regexp.MustCompile(`(?m)^\s*func \((?:\w+ )?\*?(\w+)[^)]*\) \w+\(|^impl(?:<.*?>)? (?:.* for )?(\w+)|^\w.* [*&]?(\w+)::\w+\(.*\{|^(\w+)\.prototype\.\w+ =`)
	// looseMethod is one that is shown without its class, in Python and Rust.
	looseMethod = regexp.MustCompile(`(?m)^\s*(?:pub )?(?:async )?(?:def|fn) \w+\(\s*(?:&|&mut )?(?:self|cls)\b`)
	// definition finds a type or a function that is not indented.
	definition = regexp.MustCompile(`(?m)^(?:\w+ ){0,3}(?:type|class|struct|enum|trait|interface|func|def|fn|function) (\w+)`)
)

// declaresOwn reports whether code declares a method on one of the repository's types, or declares again
// what a known file does. Someone who uses the repository would write neither.
func (c *checker) declaresOwn(text string) bool {
	inKnownFile := func(has func(content string) bool) bool {
		return slices.ContainsFunc(c.known(), func(path string) bool { return !strings.HasSuffix(path, ".md") && has(c.read(path).Content) })
	}
	declared := map[string]bool{}
	for _, match := range definition.FindAllStringSubmatch(text, -1) {
		declared[match[1]] = true
	}
	for _, match := range methodOf.FindAllStringSubmatch(text, -1) {
		name := strings.Join(match[1:], "")
		if !declared[name] && inKnownFile(func(content string) bool { return hasWord([]byte(content), name) }) {
			return true
		}
	}
	if looseMethod.MatchString(text) && !typeDefinition.MatchString(text) && !methodOf.MatchString(text) {
		return true
	}
	// A whole program may well have the names that the repository's examples have.
	return len(declared) > 0 && !declared["main"] && inKnownFile(func(content string) bool {
		return slices.ContainsFunc(definition.FindAllStringSubmatch(content, -1), func(match []string) bool { return declared[match[1]] })
	})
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
	return []candidate{{extent: p.extent, text: strings.TrimRight(text.String(), "`([—–- \r\n"), sources: sources, isProse: true, claimed: claimed && (tight || around.cited || !proposes.MatchString(lead))}}
}

// aside starts a remark of the answer's own that is set like a quotation.
var aside = regexp.MustCompile(`(?i)^\W*(?:note|tip|warning|caveat|caution|important|summary|in short)\b`)
