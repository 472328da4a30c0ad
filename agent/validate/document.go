package validate

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon-go/tenon/internal/markdown"
)

// Document returns text as the validators read it: with no byte order mark, with "\n" for CRLF, and without a
// Markdown code fence that surrounds all of it. Line numbers in their messages count from its start.
func Document(text string) string {
	body, _, _ := markdown.Unfence(clean(text))
	return body
}

func clean(text string) string {
	// Neither the decoders that a mark selects nor Nop can fail.
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// maxExcerptBytes is how much of a text a message quotes.
const maxExcerptBytes = 120
