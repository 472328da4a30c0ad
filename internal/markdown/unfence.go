package markdown

import (
	"regexp"
	"strings"
)

var fenceLine = regexp.MustCompile("^(`{3,}|~{3,})[ \t]*([^`\\s]*)[^`]*$")

// IsLanguage reports whether a fence with that language holds Markdown.
func IsLanguage(language string) bool { return language == "markdown" || language == "md" }

// Unfence returns what is inside a surrounding fence, and that fence's language. With no such fence it returns text.
func Unfence(text string) (body, language string, fenced bool) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	opening := fenceLine.FindStringSubmatch(lines[0])
	if opening == nil || len(lines) < 2 {
		return text, "", false
	}
	marker, language := opening[1], strings.ToLower(opening[2])
	closing := strings.TrimSpace(lines[len(lines)-1])
	if last, ok := strings.CutSuffix(closing, marker); ok && last != "" && !strings.Contains(last, marker[:1]+marker[:1]) && !strings.HasSuffix(last, marker[:1]) {
		lines, closing = append(lines[:len(lines)-1], last, marker), marker // Models also end a fence on the last line of its text.
	}
	if !strings.HasPrefix(closing, marker) || strings.Trim(closing, marker[:1]) != "" {
		return text, "", false
	}
	// Models nest fences of one length, so a bare fence ends the outer one only where it pairs with no other.
	inner, nested := lines[1:len(lines)-1], false
	for _, line := range inner {
		if !strings.HasPrefix(line, marker) {
			continue
		}
		if bare := strings.Trim(line, marker[:1]+" \t") == ""; bare && !nested && !IsLanguage(language) {
			return text, "", false
		}
		nested = !nested
	}
	if nested {
		return text, "", false
	}
	return strings.Join(inner, "\n") + "\n", language, true
}

// Bare is the text of Unfence, without white space around it.
func Bare(text string) string {
	body, _, _ := Unfence(text)
	return strings.TrimSpace(body)
}
