package audit

import (
	"fmt"
	"strings"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// clip keeps about the first most bytes, and says so.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return fmt.Sprintf("%s [%d more bytes]", strings.ToValidUTF8(text[:most], ""), len(text)-most)
}

// ends is clip that keeps the end too.
func ends(text string, most int) string {
	if len(text) <= most {
		return text
	}
	tail := len(text) - most/2
	return clip(text[:tail], most/2) + "\n" + strings.ToValidUTF8(text[tail:], "")
}
