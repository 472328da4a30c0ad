package search

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABuilderCountsTheTermsThatAQueryWouldHave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{" ", " ", "\n", "a", "Read", "FILE", "_", "256", "é", "e\u0301", "값을", "検索", "—", "abcdefgh", strings.Repeat("x", 39)}
	var b builder
	for range 100 {
		var want []map[term]int
		all := map[term]bool{}
		for range 1 + random.IntN(4) {
			var chunk strings.Builder
			for range random.IntN(300) {
				if chunk.WriteString(pieces[random.IntN(len(pieces))]); random.IntN(3) == 0 {
					chunk.WriteByte(byte(random.IntN(128)))
				}
			}
			counts, length := map[term]int{}, 0
			for word := range words(chunk.String()) {
				length++
				for _, each := range appendTerms(nil, word) {
					counts[each]++
					all[each] = true
				}
			}
			require.Equal(t, length, b.addWords(chunk.String(), []byte(chunk.String()+strings.Repeat("z", runPadding))))
			b.endChunk(span{}, length, 0)
			want = append(want, counts)
		}
		s, got := b.finish(), make([]map[term]int, len(want))
		for i := range got {
			got[i] = map[term]int{}
		}
		for each := range all {
			s.each(each, func(chunk, count int) { got[chunk][each] = count })
		}
		require.Equal(t, want, got)
		require.Len(t, s.termTable, len(all)*termRow)
	}
}
