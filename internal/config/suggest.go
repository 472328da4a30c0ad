package config

import (
	"fmt"
	"strings"
)

// suggest returns the end of a message about a wrong name.
func suggest(name string, valid []string) string {
	if meant := nearest(name, valid); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "want one of " + strings.Join(valid, ", ")
}

// nearest returns the valid name that is fewest edits away, or nothing if all are far.
func nearest(name string, valid []string) string {
	name = fold(name)
	best, fewest := "", max(2, len(name)/3)+1
	for _, candidate := range valid {
		if len(name) > 2*len(candidate) {
			continue
		}
		if edits := distance(name, fold(candidate)); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
