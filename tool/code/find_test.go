package code_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
)

func TestExcerptSpansAreExactlyTheLinesShownAtAnyBudget(t *testing.T) {
	var content strings.Builder
	for i := range 50 {
		fmt.Fprintf(&content, "retry %d\n", i+1)
	}
	index := search.New(setup(t, files{"a": content.String(), "b": content.String()}).ws, search.Options{})
	for budget := 100; budget < 1500; budget += 7 {
		found, err := code.Excerpts(t.Context(), index, search.Query{Phrasings: []string{"retry"}}, budget)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(found.Text), budget)

		want := ""
		for _, span := range found.Spans {
			want += span.String() + "\n"
			for line := span.Start; line <= span.End; line++ {
				want += fmt.Sprintf("%d\tretry %d\n", line, line)
			}
			want += "\n"
		}
		shown, _, cut := strings.Cut(found.Text, "[No room")
		require.Equal(t, strings.TrimSpace(want), strings.TrimSpace(shown))
		assert.Equal(t, lineCount(found.Spans) < 100, cut)
	}
}

func TestOnlyTheToolAdvisesAModel(t *testing.T) {
	f := setup(t, files{"a": strings.Repeat("retry this line\n", 50)})
	f.limit = 300
	assert.Contains(t, f.call("find_code", args{"query": "retry"}).Text, "use read_file")

	found, err := code.Excerpts(t.Context(), search.New(f.ws, search.Options{}), search.Query{Phrasings: []string{"retry"}}, f.limit)
	require.NoError(t, err)
	assert.Regexp(t, `\[No room for the rest of 1 hit\.\]$`, found.Text)
}
