package markdown

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFenceHoldsAnyText(t *testing.T) {
	for _, text := range []string{"plain", "a\n```\nb", "`````", "```go\nx\n```"} {
		assert.Equal(t, text, Bare(Fence("text", text)))
	}
}

func TestOnlyAFenceAroundTheWholeTextIsTakenOff(t *testing.T) {
	for fenced, want := range map[string]string{
		"```json\n{}```":               "{}",
		"```json\r\n{}\r\n```\r\n":     "{}",
		"~~~\n{}\n~~~":                 "{}",
		"See:\n```\n{}\n```":           "See:\n```\n{}\n```",
		"```\na\n```\nor\n```\nb\n```": "```\na\n```\nor\n```\nb\n```",
	} {
		assert.Equal(t, want, Bare(fenced))
	}
}
