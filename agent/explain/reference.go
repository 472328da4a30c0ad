package explain

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxPathBytes is how far back from its line numbers a path is looked for.
const maxPathBytes = 512

const (
	dash      = `(?:\p{Zs}?(?:[\p{Pd}−~～]+|\.{2,3}=?|…)\p{Zs}?| (?:to|through) )`
	lineSpan  = `(\d+)(?:C\d+|:\d+)?(?:` + "`?" + dash + "`?" + `:?L?(\d+)(?:C\d+|:\d+)?)?`
	afterPath = `:[L~]?|：|#L|#lines-`
	spelled   = `,? ?\(?(?:at |on )?(?:\b(?:[Ll]ines?:? ?|ll?\. ?)` + "`?" + `[L~]?|\bL)`
)

var (
	firstLines = regexp.MustCompile("`?(?:" + afterPath + "|(: | \\(`?| *\\| *`?)|(" + spelled + "))" + lineSpan)
	moreLines  = regexp.MustCompile("^`?(,? and |, ?|、| & |; )`?(L?)" + lineSpan)
	// quantity follows a number that starts a clause, as in "a.go:3, 12 times".
	quantity = regexp.MustCompile(`^(?:[\pL%]|\.\d|-\pL| (?:times|bytes|bits|lines|items|retries|attempts|characters|entries|levels|digits|` +
		`cases|calls|files|tests|ms|seconds|minutes|hours|days|[KMG]i?B|of|more|other|is returned|by default)\b)`)
	// goesOn follows a number that counts nothing, as in "a.go:3 and 12 for the rest".
	goesOn      = regexp.MustCompile("^`? (?:for|in|where|which|both|respectively|show|are|do|have|handle)\\b")
	bareNumber  = regexp.MustCompile(`(?:^|\s)\d+\b`)
	closesRange = regexp.MustCompile("^`? *(?:[,)|]|\\s*$)")
	// ofFile is the rest of "lines 3-9 of `a.go`".
	ofFile = regexp.MustCompile("^`? (?:of|in) (?:the file )?`?([\\w./@+-]*[./][\\w@+-]+)`?")
	// ofData follows a line number that is no place in the repository.
	ofData    = regexp.MustCompile(`^(?:,? col(?:umn)?\b| (?:of|in) (?:the|your|an?|that) (?:\w+ )?(?:input|output|document|string|message|trace|traceback|example)\b)`)
	ofPort    = regexp.MustCompile(`(?i)\b(?:ports?|listen\w*|serves?|binds?|address)\b[^.;(]{0,30}$`)
	extension = regexp.MustCompile(`[^./]\.([a-z][a-z0-9]{0,9}|R|S)$`)
	buildFile = regexp.MustCompile(`(?:^|/)(?:[A-Z][a-z]+file|BUILD|LICENSE|README)$`)
)

// reference is line numbers in a text, which are a citation if they have a path or stand alone.
type reference struct {
	// before is the text of the line up to at, where the path ends.
	before  string
	at, end int
	ranges  [][2]int
	// inCode is set in a fenced block, and inProse after a backtick or the word "line". In both, a name
	// such as cfg.timeout is no invented file.
	inCode, inProse bool
	// alone says that the numbers are a citation even with no path before them, as in "(lines 3-9)" and "`:12`".
	alone bool
}

func (p *page) references() iter.Seq[reference] {
	return func(yield func(reference) bool) {
		offset := 0
		for line := range strings.Lines(p.text) {
			previous := 0
			for _, match := range firstLines.FindAllStringSubmatchIndex(line, -1) {
				if match[0] < previous {
					continue
				}
				ref, ok := p.referenceAt(line, offset, match)
				if !ok {
					continue
				}
				ref.before = line[max(previous, ref.at-offset-maxPathBytes) : ref.at-offset]
				if previous = ref.end - offset; !yield(ref) {
					return
				}
			}
			offset += len(line)
		}
	}
}

// referenceAt reads on from a match of firstLines in the line at offset.
func (p *page) referenceAt(line string, offset int, match []int) (reference, bool) {
	at, spaced, isSpelled := match[0], match[2] >= 0, match[4] >= 0
	ref := reference{inCode: find(p.blocks, offset+at) >= 0, inProse: isSpelled || spaced || line[at] == '`'}
	first, end := lineRange(line, match[6:], match[1])
	if strings.HasPrefix(line[at:], "#lines-") { // Bitbucket writes a range as 3:9.
		if _, last, ok := strings.Cut(line[match[7]:end], ":"); ok {
			first[1], _ = strconv.Atoi(last)
		}
	}
	if spaced && (first[0] == first[1] && !strings.HasPrefix(line[end:], ")") || quantity.MatchString(line[end:])) {
		return ref, false // "In a.go: 3 retries".
	}
	if spaced && line[match[2]] != ':' && (first[0] == first[1] || !closesRange.MatchString(line[end:])) {
		return ref, false // "errors.go (404)" and "a.go (2-3 workers)".
	}
	ref.ranges = [][2]int{first}
	before, _ := p.around(extent{offset + at, offset + end})
	hasValue := bareNumber.MatchString(before) // "It gives 404 at a.go:3 and 405 for the rest".
	for {
		more := moreLines.FindStringSubmatchIndex(line[end:])
		if more == nil {
			break
		}
		rest := line[end:]
		lines, length := lineRange(rest, more[6:], more[1])
		listed := isSpelled || strings.Trim(rest[more[2]:more[3]], ",、 ") == "" || more[5] > more[4] || lines[0] != lines[1]
		listed = listed || !hasValue && goesOn.MatchString(rest[length:])
		if quantity.MatchString(rest[length:]) || !listed && startsWithWord(strings.TrimPrefix(rest[length:], "`")) {
			break
		}
		ref.ranges, end = append(ref.ranges, lines), end+length
	}
	ref.alone = !ref.inCode && !spaced && p.standsAlone(extent{offset + at, offset + end}, offset+match[6], isSpelled)
	if file := ofFile.FindStringSubmatchIndex(line[end:]); isSpelled && file != nil {
		if isLineList(line[end+file[1]:]) {
			return ref, false // The path has numbers of its own.
		}
		at, end = end+file[3], end+file[1]
	}
	ref.at, ref.end = offset+at, offset+end
	return ref, true
}

// lineRange returns the lines in a match of lineSpan that ends at end, and where they end.
func lineRange(text string, groups []int, end int) ([2]int, int) {
	start, _ := strconv.Atoi(text[groups[0]:groups[1]]) // Too many digits give the largest int, which no file reaches.
	if groups[2] < 0 {
		return [2]int{start, start}, end
	}
	if strings.Contains(text[groups[1]:groups[2]], " ") && quantity.MatchString(text[end:]) { // "a.go:3 - 12 times".
		return [2]int{start, start}, groups[1]
	}
	last, _ := strconv.Atoi(text[groups[2]:groups[3]])
	return [2]int{start, last}, end
}

func startsWithWord(text string) bool {
	return len(text) > 1 && text[0] == ' ' && unicode.IsLetter(rune(text[1]))
}

// standsAlone tells a citation without a path from a port, a slice, a time of day or part of a message.
func (p *page) standsAlone(e extent, digits int, isSpelled bool) bool {
	before, after := p.around(e)
	written := p.at(e)
	if i := find(p.spans, digits); i >= 0 && p.spans[i].start < e.start-1 {
		// Inside longer inline code, only a list of citations counts: `a.go:3, :9`.
		if head := p.text[p.spans[i].start:e.start]; isSpelled || !firstLines.MatchString(head) || !strings.HasSuffix(head, " ") && !strings.HasSuffix(head, ",") {
			return false
		}
	}
	if isSpelled {
		isLevel := len(strings.TrimLeft(written, "`,( ")) == len("L2") && startsWithWord(after) // "The L2 cache".
		inMessage := strings.Count(before, `"`)%2 == 1
		return !isLevel && !inMessage && !ofData.MatchString(after) && !gluedOn.MatchString(after)
	}
	if strings.Trim(written, "`:0123456789") == "" && isPort(before, written) {
		return false
	}
	opensSpan := find(p.spans, e.start) >= 0 && find(p.spans, e.start) == find(p.spans, digits) && written[0] == '`'
	return opensSpan || e.start == 0 || strings.ContainsRune(" \n\t(,;*/", rune(p.text[e.start-1]))
}

// isPort judges a colon and a number by the words before them. The most common ports need only be no item of a list.
func isPort(before, written string) bool {
	return usualPort.MatchString(written) && (ofPort.MatchString(before) || runsOn.MatchString(before)) ||
		commonPort.MatchString(written) && afterWord.MatchString(before)
}

var (
	runsOn     = regexp.MustCompile(`(?i)\b(?:run|start)\w* (?:\w+ ){0,2}on $`)
	commonPort = regexp.MustCompile(`:(?:3000|3333|5000|5173|5432|6379|8000|808\d|8443|8888)$`)
	afterWord  = regexp.MustCompile(`\pL $`)
	gluedOn    = regexp.MustCompile(`^\w`)
	usualPort  = regexp.MustCompile(`:(?:0|80|443|\d{4,5})$`)
)

// isLineList reports whether text starts with the numbers of a path:line.
func isLineList(text string) bool {
	return strings.HasPrefix(text, "#L") || len(text) > 1 && text[0] == ':' && strings.ContainsAny(text[1:2], "L0123456789")
}

// lastWord returns the run of characters that are usual in a path with which text ends.
func lastWord(text string) string {
	return text[len(strings.TrimRightFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`./\_-+@`, r)
	})):]
}

// looksLikeFile tells an invented file from a host and port, an image and tag, or a time of day.
func looksLikeFile(word string) bool {
	if buildFile.MatchString(word) {
		return true
	}
	match := extension.FindStringSubmatch(word)
	hostEndings := []string{"com", "org", "net", "io", "dev", "ai", "co", "app", "local", "localhost", "internal", "svc", "example", "test"}
	return match != nil && !slices.Contains(hostEndings, match[1])
}
