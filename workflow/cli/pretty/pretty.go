// Package pretty renders Markdown and colours diffs when a command line prints to a terminal.
//
//	program.Style = pretty.Style{}
//
// It is a package of its own so that other programs do not link the terminal libraries.
package pretty

import (
	"regexp"
	"strings"

	"charm.land/lipgloss/v2"
)

// Style is a cli.Style. It uses the terminal's own 16 colours, so it suits a light or a dark background.
type Style struct{}

var (
	diffStart  = regexp.MustCompile(`^(diff --git |@@ -\d)`)
	fileHeader = regexp.MustCompile(`^(diff --git|index|---|\+\+\+|(old|new|new file|deleted file) mode|similarity index|(rename|copy) (from|to)) `)
)

// Plain colours the unified diffs in text, and changes nothing else.
func (Style) Plain(text string) string {
	plain := lipgloss.NewStyle().TabWidth(lipgloss.NoTabConversion)
	var coloured strings.Builder
	var inDiff, inHunk bool
	for line := range strings.Lines(text) {
		if diffStart.MatchString(line) {
			inDiff, inHunk = true, line[0] == '@'
		}
		style := plain
		switch {
		case !inDiff:
		case !inHunk && fileHeader.MatchString(line):
			style = plain.Bold(true)
		case line[0] == '@':
			style = plain.Foreground(lipgloss.Cyan)
		case line[0] == '+':
			style = plain.Foreground(lipgloss.Green)
		case line[0] == '-':
			style = plain.Foreground(lipgloss.Red)
		case line[0] != ' ' && line[0] != '\\':
			inDiff = false
		}
		if content := strings.TrimRight(line, "\r\n"); inDiff {
			line = style.Render(content) + line[len(content):]
		}
		coloured.WriteString(line)
	}
	return coloured.String()
}
