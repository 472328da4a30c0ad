package search

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/outline"
)

func TestIdentifiersAreSplit(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPServer_v2": "http server v2", "parseURLs": "parse urls", "__init__": "init", "kebab-case": "kebab case", "ÜberGröße": "uber grosse", "検索": "検 索",
	} {
		assert.Equal(t, want, strings.Join(partsOf(text), " "))
	}
}

func TestFormsOfAWordShareAStem(t *testing.T) {
	owners := map[string]string{}
	for _, forms := range []string{
		"parse parser parsing parses parsed", "retry retries retried retrying", "map maps mapping mapped", "class classes", "alias aliases",
		"validate validator validation validated", "serialize serializer serialization", "configure configuration configured", "string strings", "stream",
	} {
		first := stem(strings.Fields(forms)[0])
		assert.NotContains(t, owners, first)
		owners[first] = forms
		for form := range strings.FieldsSeq(forms) {
			assert.Equal(t, first, stem(form), form)
		}
	}
}

func TestEveryLineWithTextIsInOneChunk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text strings.Builder
		for range random.IntN(300) {
			text.WriteString([]string{"x\n", "x\n", "x\n", "\n", " \n", "# x\n", "x"}[random.IntN(7)])
		}
		src := newSource(text.String())
		definitions := make([]outline.Definition, random.IntN(8))
		for i := range definitions {
			definitions[i].Doc = random.IntN(src.count() + 3)
		}
		next := 1
		for _, chunk := range append(src.chunks(definitions, random.IntN(2) == 0), span{src.count() + 1, src.count() + 1}) {
			require.GreaterOrEqual(t, chunk.start, next)
			require.Less(t, chunk.end-chunk.start, maxChunkLines)
			for ; next < chunk.start; next++ {
				require.True(t, src.blank(next))
			}
			next = chunk.end + 1
		}
	}
}
