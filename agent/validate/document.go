package validate

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document returns text as the validators read it: with no byte order mark, with "\n" for CRLF, and without a
// Markdown code fence that surrounds all of it. Line numbers in their messages count from its start.
func Document(text string) string {
	body, _, _ := unfence(clean(text))
	return body
}

func clean(text string) string {
	// Neither the decoders that a mark selects nor Nop can fail.
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

var fenceLine = regexp.MustCompile("^(`{3,}|~{3,})[ \t]*([^`\\s]*)[^`]*$")

func isMarkdown(language string) bool { return language == "markdown" || language == "md" }

// unfence returns what is inside a surrounding fence, and that fence's language. With no such fence it returns text.
func unfence(text string) (body, language string, fenced bool) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	opening := fenceLine.FindStringSubmatch(lines[0])
	if opening == nil || len(lines) < 2 {
		return text, "", false
	}
	marker, language := opening[1], strings.ToLower(opening[2])
	closing := strings.TrimSpace(lines[len(lines)-1])
	if !strings.HasPrefix(closing, marker) || strings.Trim(closing, marker[:1]) != "" {
		return text, "", false
	}
	// Models nest fences of one length, so a bare fence ends the outer one only where it pairs with no other.
	inner, nested := lines[1:len(lines)-1], false
	for _, line := range inner {
		if !strings.HasPrefix(line, marker) {
			continue
		}
		if bare := strings.Trim(line, marker[:1]+" \t") == ""; bare && !nested && !isMarkdown(language) {
			return text, "", false
		}
		nested = !nested
	}
	if nested {
		return text, "", false
	}
	return strings.Join(inner, "\n") + "\n", language, true
}

// excerpt quotes little enough of a text to keep a message short.
func excerpt(text string) string {
	const longest = 120
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
