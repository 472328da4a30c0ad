package validate

import (
	"strings"

	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/textfile"
)

// Document returns text as the validators read it: with no byte order mark, with "\n" for CRLF, and without a
// Markdown code fence that surrounds all of it. Line numbers in their messages count from its start.
func Document(text string) string {
	body, _, _ := markdown.Unfence(clean(text))
	return body
}

func clean(text string) string {
	return strings.ReplaceAll(string(textfile.Decode([]byte(text))), "\r\n", "\n")
}

// maxExcerptBytes is how much of a text a message quotes.
const maxExcerptBytes = 120
