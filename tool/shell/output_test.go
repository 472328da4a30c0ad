package shell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOutputIsCutBetweenCharactersWhateverTheWrites(t *testing.T) {
	text := strings.Repeat("語", 100)
	for _, size := range []int{1, 2, 7, len(text)} {
		for limit, want := range map[int]string{16: "語語\n[288 bytes omitted]\n語語", 300: text} {
			buffer := newHeadTail(limit)
			for i := 0; i < len(text); i += size {
				_, _ = buffer.Write([]byte(text[i:min(i+size, len(text))]))
			}
			got, _ := buffer.text()
			assert.Equal(t, want, got)
		}
	}
}

func TestOutputMemoryIsBounded(t *testing.T) {
	buffer, block := newHeadTail(1000), make([]byte, 100)
	for range 100_000 {
		_, _ = buffer.Write(block)
	}
	assert.Less(t, cap(buffer.head)+cap(buffer.tail), 4000)
}
