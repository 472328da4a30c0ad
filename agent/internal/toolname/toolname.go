// Package toolname matches the names of tools for guards, where a slip of case or spacing must not leave one open.
package toolname

import (
	"path"
	"strings"
)

// Match is path.Match, ignoring case and space around the pattern. A malformed pattern matches nothing.
func Match(pattern, name string) bool {
	ok, _ := path.Match(strings.ToLower(strings.TrimSpace(pattern)), strings.ToLower(name))
	return ok
}
