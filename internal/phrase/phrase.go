// Package phrase words counts, lists and suggestions for messages.
package phrase

import (
	"fmt"
	"strings"
)

// mostListed is how many names a list spells out.
const mostListed = 10

// Count returns "1 file" or "2 files", for a noun whose plural ends in s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the first few names, and counts the rest.
func List(names []string) string {
	if len(names) > mostListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostListed], ", "), len(names)-mostListed)
	}
	return strings.Join(names, ", ")
}

// OneLine returns text with one space in place of each run of white space, and none at its ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Distance counts the edits between two names: insertions, deletions, replacements and swaps of neighbours.
func Distance(a, b string) int {
	var older []int
	previous := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		row := []int{i + 1}
		for j := range len(b) {
			edits := min(previous[j], previous[j+1], row[j]) + 1
			if a[i] == b[j] {
				edits = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				edits = min(edits, older[j-1]+1)
			}
			row = append(row, edits)
		}
		older, previous = previous, row
	}
	return previous[len(b)]
}
