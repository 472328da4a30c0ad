package code_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code"
)

func TestSearchCode(t *testing.T) {
	f := setup(t, files{"a.go": "\xEF\xBB\xBFf(x)\r\nF(y)\r\n", "src/b.ts": "f(x)", "src/c.ps1": "\xFF\xFEz\x00"})
	for want, in := range map[string]args{
		"a.go:1:f(x)\nsrc/b.ts:1:f(x)":      {"pattern": `^f\(.\)$`},
		"a.go:2:F(y)":                       {"pattern": "f(Y", "literal": true, "ignore_case": true},
		"a.go\nsrc/b.ts":                    {"pattern": `\(`, "output": "files"},
		"a.go (2 lines)\nsrc/b.ts (1 line)": {"pattern": `\(`, "output": "count"},
		"src/b.ts:1:f(x)":                   {"pattern": "x", "glob": "*.ts"},
		"src/c.ps1:1:z":                     {"pattern": ".", "path": "src", "glob": "c.*"},
		"[No matches.]":                     {"pattern": "^$"},
	} {
		assert.Equal(t, want, f.call("search_code", in).Text)
	}
}

func TestAPatternThatNeedsALineBreakIsRefused(t *testing.T) {
	for pattern, refused := range map[string]bool{`a\nb`: true, `{\r?\n\s*x`: true, `a(\n)+`: true, `a[^\n]*b`: false, `a\n?`: false, `a\\n`: false, `a|\n\n`: false} {
		assert.Equal(t, refused, code.GrepQuery{Pattern: pattern}.Check() != nil, pattern)
		assert.NoError(t, code.GrepQuery{Pattern: pattern, Literal: true}.Check())
	}
}

func TestSearchShowsAWindowOfAHugeLine(t *testing.T) {
	half := strings.Repeat("語", 700_000)
	f := setup(t, files{"a": strings.Repeat("z", 200_000) + "\nwanted\n", "b": half + "wanted" + half})
	assert.Regexp(t, `^a:2:wanted\nb:1:\[\d+ bytes cut\]語+wanted語+\[\d+ bytes cut\]$`, f.call("search_code", args{"pattern": "wanted"}).Text)
}

func TestIgnoredFilesAreReportedAndCanBeNamed(t *testing.T) {
	f := setup(t, files{".gitignore": "/out/", "out/a": "wanted", "bin": "wanted\x00"})
	assert.Equal(t, "[No matches. Skipped: 1 git-ignored, 1 binary.]", f.call("search_code", args{"pattern": "wanted"}).Text)
	assert.Equal(t, "out/a:1:wanted", f.call("search_code", args{"pattern": "wanted", "path": "out"}).Text)
	assert.Equal(t, "1\twanted", f.call("read_file", args{"path": "out/a"}).Text)
}

func TestGrepAgreesWithPlainRegexpInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(most int, pieces ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	tree := files{"many": strings.Repeat("get(\n", 10_050)} // More matches than are held for one file.
	for i := range 60 {
		tree[fmt.Sprintf("d%d/%02d", i%3, i)] = draw(80, "get", "GET", "Put", "é", "É", "(", ".", " ", "7", "\n", "\n", "\r\n")
	}
	ws := setup(t, tree).ws
	for range 100 {
		q := code.GrepQuery{
			Pattern:    draw(3, "get", "put", "Put", "é", `\(`, ".", `\w+`, `\d`, "^", "$", `\b`, "(get|Put)", "(et)?", "|7 "),
			IgnoreCase: random.IntN(2) == 0, Literal: random.IntN(6) == 0,
		}
		source := q.Pattern
		if q.Literal {
			source = regexp.QuoteMeta(source)
		}
		if q.IgnoreCase {
			source = "(?i)" + source
		}
		plain := regexp.MustCompile(source)
		var want, got []code.Match
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			for i, line := range slices.Collect(strings.Lines(tree[name])) {
				line = strings.TrimRight(line, "\r\n")
				if at := plain.FindStringIndex(line); at != nil {
					want = append(want, code.Match{Path: name, Line: i + 1, Text: line, Offset: at[0]})
				}
			}
		}
		_, err := code.Grep(t.Context(), ws, q, func(m code.Match) error { got = append(got, m); return nil })
		require.NoError(t, err)
		require.True(t, slices.Equal(want, got), "%+v: want %d matches, got %d", q, len(want), len(got))
	}
}

func TestGrepStopsWhenTold(t *testing.T) {
	ws, failure := setup(t, files{"a": "x\nx\n", "b": "x"}).ws, errors.New("enough")
	for returned, want := range map[error]error{fs.SkipAll: nil, failure: failure} {
		calls := 0
		_, err := code.Grep(t.Context(), ws, code.GrepQuery{Pattern: "x"}, func(code.Match) error { calls++; return returned })
		require.ErrorIs(t, err, want)
		assert.Equal(t, 1, calls)
	}
}
