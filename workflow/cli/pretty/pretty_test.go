package pretty_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/workflow/cli/pretty"
)

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestMarkdownHidesNothing(t *testing.T) {
	for page, want := range map[string]string{
		"**bold** and `a &amp; b`":         "bold and a &amp; b",
		"&#27;[8m &params":                 "&#27;[8m &params",
		"List<String> in pkg/__init__.py":  "List<String> in pkg/__init__.py",
		"<!--\n\nCitations verified: 0":    "<!--\n\nCitations verified: 0",
		"![a](file.png) [b](http://c.d/e)": "![a](file.png) [b](http://c.d/e)",
		"[note]: hidden":                   "[note]: hidden",
		`a \& b\~ \\* c`:                   `a & b~ \* c`,
		"one\r\ntwo":                       "one\ntwo",
		"```go\nif a && b {\n\tc()\n```":   "if a && b {\n\tc()",
	} {
		got, err := pretty.Style{}.Markdown(page, 80)
		require.NoError(t, err)
		assert.Equal(t, want+"\n", colours.ReplaceAllString(got, ""))
	}
}

func TestPlainColoursOnlyDiffs(t *testing.T) {
	const text = "- a list\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n \tsame\n--- old\r\n+\tnew\n\n- a list\n"
	got := pretty.Style{}.Plain(text)
	assert.Equal(t, text, colours.ReplaceAllString(got, ""))
	assert.Regexp(t, "(?s)^- a list\n.*\x1b\\[1m--- a/f.*\x1b\\[31m--- old.*\x1b\\[32m\\+\tnew.*\n- a list\n$", got)
}
