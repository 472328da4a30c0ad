// Package clip shortens text to a number of bytes, and never divides a character.
package clip

import (
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Start returns at most the first limit bytes, with no mark.
func Start(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(limit, 0)], "")
}

// Short is Start with an ellipsis where text was cut.
func Short(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Start(text, limit) + "…"
}

// Line is Short for text that must fit on one line.
func Line(text string, limit int) string {
	return Short(phrase.OneLine(text), limit)
}

// Noted is Start with a line that says how much is missing.
func Noted(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := Start(text, limit)
	return fmt.Sprintf("%s\n[%d more bytes are left out]\n", strings.TrimSuffix(kept, "\n"), len(text)-len(kept))
}

// Ends keeps about limit bytes, half from each end.
func Ends(text string, limit int) string { return Middle(text, limit/2, limit-limit/2, "") }

// Middle keeps the first head and the last tail bytes of a longer text. A line between them gives the number
// of bytes that are missing, and then advice.
func Middle(text string, head, tail int, advice string) string {
	if len(text) <= head+tail {
		return text
	}
	start, end := Start(text, head), strings.ToValidUTF8(text[len(text)-tail:], "")
	return fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", start, len(text)-len(start)-len(end), advice, end)
}
