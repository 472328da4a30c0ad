package config

import (
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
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
		if edits := phrase.Distance(name, fold(candidate)); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}
