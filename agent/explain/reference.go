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
	// After the first, a number counts only if it cannot be the start of a clause, as in "a.go:3, 12 times".
	moreLines    = `(?:,\d+(?:[-–]\d+)?|, \d+[-–]\d+)*`
	afterAColon  = `(?::L?|#L)\d+(?:(?:[-–]| [-–] )L?\d+)?`
	spelledLines = `,? ?\(?(?:at |on )?\b[Ll]ines? \d+(?:(?:[-–]| [-–] | to )\d+)?`
)

var (
	lineList  = regexp.MustCompile("`?(?:" + afterAColon + "|(" + spelledLines + "))" + moreLines)
	lineRange = regexp.MustCompile(`(\d+)(?:(?: ?[-–] ?L?| to )(\d+))?`)
	// ofFile is the rest of "lines 3-9 of `a.go`".
	ofFile    = regexp.MustCompile("^ (?:of|in) (?:the file )?`?([\\w./@+-]*[./][\\w@+-]+)`?")
	extension = regexp.MustCompile(`[^./]\.([a-z][a-z0-9]{0,9}|R|S)$`)
	buildFile = regexp.MustCompile(`(?:^|/)(?:[A-Z][a-z]+file|BUILD|LICENSE|README)$`)
)

// reference is line numbers in a text, which are a citation if a path goes with them.
type reference struct {
	// before is the text of the line up to at, where the path ends.
	before  string
	at, end int
	ranges  [][2]int
	// inCode is set in a fenced block, and inProse after a backtick or the word "line". In both, a name
	// such as cfg.timeout is no invented file.
	inCode, inProse bool
}

func references(text string) iter.Seq[reference] {
	return func(yield func(reference) bool) {
		offset, inCode := 0, false
		for line := range strings.Lines(text) {
			if isFence(line) {
				inCode = !inCode
			}
			previous := 0
			for _, match := range lineList.FindAllStringSubmatchIndex(line, -1) {
				at, end, spelled := match[0], match[1], match[2] >= 0
				if at < previous {
					continue
				}
				ref := reference{ranges: rangesIn(line[at:end]), inCode: inCode, inProse: spelled || line[at] == '`'}
				if file := ofFile.FindStringSubmatchIndex(line[end:]); spelled && file != nil {
					if isLineList(line[end+file[1]:]) {
						continue // The path has numbers of its own.
					}
					at, end = end+file[3], end+file[1]
				}
				ref.before, ref.at, ref.end = line[max(previous, at-maxPathBytes):at], offset+at, offset+end
				if previous = end; !yield(ref) {
					return
				}
			}
			offset += len(line)
		}
	}
}

// isLineList reports whether text starts with the numbers of a path:line.
func isLineList(text string) bool {
	return strings.HasPrefix(text, "#L") || len(text) > 1 && text[0] == ':' && strings.ContainsAny(text[1:2], "L0123456789")
}

func rangesIn(list string) (ranges [][2]int) {
	for _, numbers := range lineRange.FindAllStringSubmatch(list, -1) {
		start, _ := strconv.Atoi(numbers[1]) // Too many digits give the largest int, which no file reaches.
		end := start
		if numbers[2] != "" {
			end, _ = strconv.Atoi(numbers[2])
		}
		ranges = append(ranges, [2]int{start, end})
	}
	return ranges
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
