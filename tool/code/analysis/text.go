package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Basis tells how far a result can be trusted.
type Basis string

// The bases, from the firmest.
const (
	// Typed is Go that go/types checked without an error: each name means what the compiler takes it for.
	Typed Basis = "type-checked"
	// Parsed is Go with an import that was not found, or an error. What could be resolved is
	// resolved exactly, but calls and implementations may be missing.
	Parsed Basis = "partly type-checked"
	// Approximate comes from an outline, with names matched as text.
	Approximate Basis = "approximate"
)

// A report builds a String. It keeps text from the repository to one line, and lines short enough
// that a tool can page them.
type report struct{ lines []string }

func (r *report) printf(indent int, format string, args ...any) {
	r.lines = append(r.lines, strings.Repeat("  ", indent)+source.Printable(fmt.Sprintf(format, args...)))
}

// list writes "label: a, b", over several lines if need be, and nothing if there are no items.
func (r *report) list(indent int, label string, items []string) {
	const width = 160
	for prefix := label + ": "; len(items) > 0; prefix = "    " {
		count, size := 1, len(items[0])
		for ; count < len(items) && size+len(items[count]) < width; count++ {
			size += len(items[count]) + 2
		}
		r.printf(indent, "%s%s", prefix, strings.Join(items[:count], ", "))
		items = items[count:]
	}
}

func (r *report) finish(problems []string, skipped workspace.Skipped) string {
	for _, problem := range problems {
		r.printf(0, "Not read: %s", problem)
	}
	if counts := skipped.String(); counts != "" {
		r.printf(0, "Skipped: %s", counts)
	}
	return strings.Join(r.lines, "\n")
}

func texts[T fmt.Stringer](items []T) []string {
	var all []string
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

func sortedSet[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// lookup finds a key in a table written as "Name: key key; Name: key".
func lookup(table, key string) string {
	if !strings.Contains(table, key) {
		return ""
	}
	for row := range strings.SplitSeq(table, ";") {
		if name, keys, _ := strings.Cut(row, ":"); among(keys, key) {
			return strings.TrimSpace(name)
		}
	}
	return ""
}

// among reports whether word is one of the words in list.
func among(list, word string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == word {
			return true
		}
	}
	return false
}

// within reports whether a path is dir or lies below it.
func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}
