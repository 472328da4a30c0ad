package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
)

const (
	maxLineBytes = 160
	maxTextBytes = 8 << 10
)

// decode reads a value of which the journal need not have that shape.
func decode[T any](data []byte) (value T, ok bool) {
	ok = json.Unmarshal(data, &value) == nil
	return value, ok
}

func compact(data []byte) []byte {
	var out bytes.Buffer
	if json.Compact(&out, data) != nil {
		return data
	}
	return out.Bytes()
}

// walkJSON visits every value of a document, with the name of the nearest field around it.
func walkJSON(data []byte, visit func(key string, value any)) {
	var walk func(key string, value any)
	walk = func(key string, value any) {
		visit(key, value)
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(key, item)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(key, value[key])
			}
		}
	}
	document, _ := decode[any](data)
	walk("", document)
}

func oneLine(text string) string { return clip.Line(clip.Short(text, 4*maxLineBytes), maxLineBytes) }

// reveal makes visible the characters that could hide or reorder text on a page, or drive a terminal
// that an export is printed to. Markup has none, so it can be given a whole page.
func reveal(page []byte) []byte {
	page = bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))
	shown := make([]byte, 0, len(page))
	for _, r := range string(page) {
		switch {
		case ' ' <= r && r <= '~', r == '\n', r == '\t':
			shown = append(shown, byte(r))
		case r < ' ':
			shown = utf8.AppendRune(shown, '␀'+r)
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			shown = fmt.Appendf(shown, `\u%04x`, r)
		default:
			shown = utf8.AppendRune(shown, r)
		}
	}
	return shown
}

func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d < 100*time.Microsecond:
		return "<0.1 ms"
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm %02ds", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%dh %02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
}

func formatCount(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", formatCount(n/1000), n%1000)
}

// formatCost is Cost.String, shortened for a column.
func formatCost(c metrics.Cost) string {
	switch {
	case !c.Unknown:
		return c.USD.String()
	case c.USD == 0:
		return "unknown"
	default:
		return "≥ " + c.USD.String()
	}
}

// percent returns a length for an SVG attribute.
func percent(part, whole float64) string {
	if whole <= 0 {
		return "0"
	}
	return fmt.Sprintf("%.2f%%", 100*part/whole)
}
