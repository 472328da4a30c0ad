package textfile_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/textfile"
)

func TestDecode(t *testing.T) {
	for saved, want := range map[string]string{
		"":                      "",
		"a\r\n":                 "a\r\n",
		"\xff":                  "\xff",
		"\xf0caf\xe9":           "\xf0caf\xe9",
		"\uFEFFcaf\xe9":         "caf\xe9",
		"\xff\xfe":              "",
		"\xff\xfea\x00\xe9\x00": "aé",
		"\xfe\xff\x00a\x00\xe9": "aé",
		"\xff\xfea\x00b":        "a\uFFFD",
		"\xff\xfea\x00\x00\xd8": "a\uFFFD",
	} {
		assert.Equal(t, want, string(textfile.Decode([]byte(saved))), "%q", saved)
		streamed, err := io.ReadAll(textfile.NewReader(strings.NewReader(saved)))
		require.NoError(t, err)
		assert.Equal(t, want, string(streamed), "%q", saved)
	}
}

func TestClean(t *testing.T) {
	for saved, want := range map[string]string{"": "", "a\n": "a\n", "\uFEFFa\n": "a\n", "\uFEFFa\r\nb\r\uFEFF": "a\nb\r\uFEFF"} {
		assert.Equal(t, want, textfile.Clean(saved))
		assert.Equal(t, want, string(textfile.CleanBytes([]byte(saved))))
	}
}
