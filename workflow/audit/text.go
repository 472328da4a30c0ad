package audit

import (
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ends is clip that keeps the end too.
func ends(text string, most int) string {
	if len(text) <= most {
		return text
	}
	tail := len(text) - most/2
	return clip.Noted(text[:tail], most/2) + "\n" + strings.ToValidUTF8(text[tail:], "")
}
