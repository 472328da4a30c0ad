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

var (
	// After the first, a number counts only if it cannot be the start of a clause, as in "a.go:3, 12 times".
	lineList  = regexp.MustCompile(`(?::L?|#L)\d+(?:(?:[-–]| [-–] )L?\d+)?(?:,\d+(?:[-–]\d+)?|, \d+[-–]\d+)*`)
	lineRange = regexp.MustCompile(`(\d+)(?: ?[-–] ?L?(\d+))?`)
	extension = regexp.MustCompile(`[^./]\.([a-z][a-z0-9]{0,9})$`)
)

// reference is line numbers in a text, which are a citation if a path comes before them.
type reference struct {
	// before is the text of the line up to at, where the colon is.
	before  string
	at, end int
	ranges  [][2]int
	inCode  bool
}

func references(text string) iter.Seq[reference] {
	return func(yield func(reference) bool) {
		offset, inCode := 0, false
		for line := range strings.Lines(text) {
			if strings.HasPrefix(strings.TrimSpace(line), "```") {
				inCode = !inCode
			}
			previous := 0
			for _, match := range lineList.FindAllStringIndex(line, -1) {
				ref := reference{before: line[max(previous, match[0]-maxPathBytes):match[0]], at: offset + match[0], end: offset + match[1], inCode: inCode}
				previous = match[1]
				for _, numbers := range lineRange.FindAllStringSubmatch(line[match[0]:match[1]], -1) {
					start, _ := strconv.Atoi(numbers[1]) // Too many digits give the largest int, which no file reaches.
					end := start
					if numbers[2] != "" {
						end, _ = strconv.Atoi(numbers[2])
					}
					ref.ranges = append(ref.ranges, [2]int{start, end})
				}
				if !yield(ref) {
					return
				}
			}
			offset += len(line)
		}
	}
}

// lastWord returns the run of characters that are usual in a path with which text ends.
func lastWord(text string) string {
	return text[len(strings.TrimRightFunc(text, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`./\_-+@`, r)
	})):]
}

// looksLikeFile tells an invented file from a host and port, an image and tag, or a time of day.
func looksLikeFile(word string) bool {
	match := extension.FindStringSubmatch(word)
	hostEndings := []string{"com", "org", "net", "io", "dev", "ai", "co", "app", "local", "localhost", "internal", "svc", "example", "test"}
	return match != nil && !slices.Contains(hostEndings, match[1])
}
