package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/runs"
)

func TestOutputIsCutBetweenCharactersWhateverTheWrites(t *testing.T) {
	text := strings.Repeat("語", 100)
	for _, size := range []int{1, 2, 7, len(text)} {
		for limit, want := range map[int]string{16: "語語\n[288 bytes omitted]\n語語", 300: text} {
			buffer := newHeadTail(limit)
			for i := 0; i < len(text); i += size {
				_, _ = buffer.Write([]byte(text[i:min(i+size, len(text))]))
			}
			got, _ := buffer.text(t.Context())
			assert.Equal(t, want, got)
		}
	}
}

func TestOutputMemoryIsBounded(t *testing.T) {
	buffer, block := newHeadTail(1000), make([]byte, 100)
	for range 100_000 {
		_, _ = buffer.Write(block)
	}
	assert.Less(t, cap(buffer.head)+cap(buffer.tail), 4000+5*secretMargin)
}

func TestNoCutLeavesAPartOfASecret(t *testing.T) {
	const secret = "ZQXJZQXJZQXJZQXJ"
	ctx := runs.WithSecrets(t.Context(), secret)
	text := strings.Repeat("ab"+secret, 5)
	for limit := 1; limit <= len(text); limit++ {
		buffer := newHeadTail(limit)
		for i := range len(text) {
			_, _ = buffer.Write([]byte{text[i]})
		}
		got, _ := buffer.text(ctx)
		assert.False(t, strings.ContainsAny(got, secret), got)
	}
}
