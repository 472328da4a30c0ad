package code_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
)

func TestMapRanksByReferencesWithinItsBudget(t *testing.T) {
	tree := files{"z/core.go": "package z\nfunc Popular() {}\n", "a/rare.py": "def rarely_used(): pass\n", "z/core_test.go": "package z\nfunc Fixture() {}\n"}
	for i := range 30 {
		tree[fmt.Sprintf("use/f%d.go", i)] = fmt.Sprintf("package use\nimport \"m/z\"\nfunc f%d() { z.Popular() }\n", i)
	}
	ws := setup(t, tree).ws
	for _, tokens := range []int{60, 100, 2000} {
		m, err := code.Map(t.Context(), ws, code.MapOptions{MaxTokens: tokens})
		require.NoError(t, err)
		assert.LessOrEqual(t, len(m.String()), 3*tokens)
		assert.True(t, strings.HasPrefix(m.String(), "z/core.go\n  2 func Popular()\n"), m)
		assert.NotContains(t, m.String(), "Fixture")
	}
	m, err := code.Map(t.Context(), ws, code.MapOptions{Path: "a"})
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(m.String(), "a/rare.py ~\n  1 def rarely_used()\n[1 of 1 symbols"), m)
	_, err = code.Map(t.Context(), ws, code.MapOptions{MaxTokens: 5})
	assert.ErrorContains(t, err, "no room")
}

func TestMapStopsAtItsSymbolLimitAndSaysSo(t *testing.T) {
	ws := setup(t, files{
		"z.py": "def top_one(): pass\ndef top_two(): pass\n", "m/mid.py": "def mid_one(): pass\ndef mid_two(): pass\n",
		"a/b/deep.py": "def deep_one(): top_two()\n", "a/b/test_deep.py": "def test_it(): pass\n",
		// It fills a batch, so the limit is met in the next.
		"big.py": "# @generated\n" + strings.Repeat("#", 2<<20-20),
	}).ws
	for _, c := range []struct {
		limit, symbols, unranked int
	}{{2, 2, 2}, {3, 4, 1}, {5, 5, 0}, {0, 5, 0}} {
		m, err := code.Map(t.Context(), ws, code.MapOptions{MaxSymbols: c.limit})
		require.NoError(t, err)
		assert.Equal(t, []int{c.symbols, c.unranked}, []int{m.TotalSymbols, m.UnrankedFiles}, c.limit)
		assert.Equal(t, c.unranked > 0, strings.Contains(m.String(), fmt.Sprintf("limit: %d more files are not ranked", c.unranked)), m)
		require.Equal(t, "z.py", m.Files[0].Path)
		assert.InDelta(t, 1, m.Files[0].Symbols[1].References, 0, "a file that is not ranked still refers")
	}
	m, err := code.Map(t.Context(), ws, code.MapOptions{Path: "a", MaxSymbols: 2})
	require.NoError(t, err)
	assert.Contains(t, m.String(), "deep_one")
	_, err = code.Map(t.Context(), ws, code.MapOptions{MaxSymbols: -1})
	assert.ErrorContains(t, err, "negative")
}

func TestAnalysisToolsPageAndStateTheirBasis(t *testing.T) {
	var source, requirements strings.Builder
	for i := range 60 {
		fmt.Fprintf(&source, "def item%02d(): pass\n", i)
		fmt.Fprintf(&requirements, "item%02d==1.0.0\n", i)
	}
	ws := setup(t, files{"a.py": source.String(), "requirements.txt": requirements.String()}).ws
	tools := code.AnalysisTools(ws)
	require.NoError(t, tool.Check(tools...))
	const limit = 700
	next, item := regexp.MustCompile(`Continue with offset=(\d+)`), regexp.MustCompile(`item\d\d`)
	for _, c := range []struct {
		tool        tool.Tool
		args, basis string
	}{
		{code.OutlineTool(ws), `"path": "a.py",`, "approximate"}, {tools[2], "", "parsed"},
		{tools[3], "", "approximate"}, {tools[4], `"path": "a.py",`, "approximate"},
	} {
		all := ""
		for offset := []string{"", "0"}; offset != nil; {
			res, err := c.tool.Call(tool.WithResultLimit(t.Context(), limit), fmt.Appendf(nil, `{%s "offset": %s}`, c.args, offset[1]))
			require.NoError(t, err)
			require.LessOrEqual(t, len(res.Text), limit)
			all, offset = all+res.Text, next.FindStringSubmatch(res.Text)
		}
		assert.Len(t, item.FindAllString(all, -1), 60, c.tool.Spec().Name)
		assert.Contains(t, all, c.basis, c.tool.Spec().Name)
	}
}
