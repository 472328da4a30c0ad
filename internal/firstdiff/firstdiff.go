// Package firstdiff shows where two texts part, for errors about a run that has diverged.
package firstdiff

import (
	"fmt"
	"strings"
)

const (
	bytesBefore = 30
	bytesAfter  = 50
)

// Describe quotes both texts around their first difference.
func Describe(was, now string) string {
	at := 0
	for at < len(was) && at < len(now) && was[at] == now[at] {
		at++
	}
	return fmt.Sprintf("was %s, is now %s", excerpt(was, at), excerpt(now, at))
}

func excerpt(text string, at int) string {
	start, end := max(0, at-bytesBefore), min(len(text), at+bytesAfter)
	part := strings.ToValidUTF8(text[start:end], "")
	if start > 0 {
		part = "…" + part
	}
	if end < len(text) {
		part += "…"
	}
	return fmt.Sprintf("%#q", part)
}
