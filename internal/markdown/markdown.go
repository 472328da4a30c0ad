// Package markdown writes text from a model or a repository so that it stays text.
package markdown

import (
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Text escapes s for use inside a line.
func Text(s string) string { return Escape(s, "\\`*_[]<>|&#~") }

// Escape returns s on one line, with a backslash before each of the special characters.
func Escape(s, special string) string {
	var escaped strings.Builder
	for _, r := range phrase.OneLine(s) {
		if strings.ContainsRune(special, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// Block is Fence as a paragraph, or nothing if s is empty.
func Block(language, s string) string {
	if s == "" {
		return ""
	}
	return Fence(language, s) + "\n\n"
}

// Fence returns s as a code block that s cannot end.
func Fence(language, s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	return fence + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

// Table returns rows, of which the first is the heading, or nothing if there is no other.
func Table(rows [][]string) string {
	if len(rows) < 2 {
		return ""
	}
	var table strings.Builder
	for i, row := range rows {
		for _, cell := range row {
			table.WriteString("| " + Text(cell) + " ")
		}
		if table.WriteString("|\n"); i == 0 {
			table.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return table.String() + "\n"
}
