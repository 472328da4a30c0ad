// Package phrase words counts and lists for messages.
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
