package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// steers reports whether a terminal would obey r, or reorder a line for it, and not show it.
func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// escape spells out what steers a terminal, but for CRLF. Within a JSON string the spelling is JSON's.
func escape(text string) string {
	var safe strings.Builder
	for i, r := range text {
		if steers(r) && !strings.HasPrefix(text[i:], "\r\n") {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func asLines(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return escape(text)
}

// oneLine fits text in that many columns.
func oneLine(text string, columns int) string {
	text = escape(strings.Join(strings.Fields(text[:min(len(text), 16*columns)]), " "))
	used := 0
	for i, r := range text {
		if used += runeColumns(r); used >= columns {
			return text[:i] + "…"
		}
	}
	return text
}

func runeColumns(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func encodeJSON(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	return []byte(escape(data.String())), nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine quotes words for a POSIX shell or, on Windows, for PowerShell.
func shellLine(words []string) string {
	quote, separator := `'\''`, "/"
	if runtime.GOOS == "windows" {
		quote, separator = "''", `\`
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(strings.ReplaceAll(word, separator, "/")) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", quote) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
