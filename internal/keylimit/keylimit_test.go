package keylimit

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func numbered(n int, piece string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(piece, "#", strconv.Itoa(i)))
	}
	return text.String()
}

func TestTOMLCountsTheKeysOfOneTableInEveryNotation(t *testing.T) {
	for _, c := range []struct{ head, piece, tail string }{
		{"", "k# = 1\n", ""},
		{"[a]\n", "k# = 1\n", ""},
		{"", "a.k#.b = 1\n", ""},
		{"", "[a.k#]\nb = 1\n", ""},
		{"", "[[k#]]\n", ""},
		{"a = [[{b = {", "k# = 1,", "}}]]"},
	} {
		document := func(n int) []byte { return []byte(c.head + strings.TrimSuffix(numbered(n, c.piece), ",") + c.tail) }
		assert.NoError(t, TOML(document(maxKeys)), c.piece)
		assert.EqualError(t, TOML(document(maxKeys+1)), "a table has over 10000 keys", c.piece)
	}
	assert.NoError(t, TOML([]byte(numbered(maxKeys+1, "[[a]]\nk# = 1\n"))))
	assert.NoError(t, TOML([]byte("a = ["+numbered(maxKeys+1, "{k# = 1},")+"]")))
	assert.NoError(t, TOML([]byte("a = = 1")))
}

func TestTOMLCountsDepthAcrossHeadersDottedKeysAndInlineTables(t *testing.T) {
	document := func(depth int) []byte { return []byte("[a.b]\nc = [{" + strings.Repeat("d.", depth-4) + "e = 1}]") }
	assert.NoError(t, TOML(document(maxDepth)))
	assert.EqualError(t, TOML(document(maxDepth+1)), "keys are nested over 1000 deep")
}

func TestYAMLCountsTheKeysOfOneMapping(t *testing.T) {
	check := func(text string) error {
		var node yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(text), &node))
		return YAML(&node)
	}
	assert.NoError(t, check(numbered(maxKeys, "k#: 1\n")))
	assert.NoError(t, check(numbered(3*maxKeys, "- k#: 1\n")))
	assert.EqualError(t, check("a:\n"+numbered(maxKeys+1, "  k#: 1\n")), "line 2: a mapping has over 10000 keys")
}
