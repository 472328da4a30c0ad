package prefilter

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func seeded(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": checks} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
			t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
		}
	}
}

func plainLines(pattern *regexp.Regexp, text string) []Line {
	var found []Line
	number := 0
	for line := range strings.Lines(strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD")) {
		number++
		line = strings.TrimSuffix(line, "\n")
		if at := pattern.FindStringIndex(line); at != nil {
			found = append(found, Line{number, line, at[0]})
		}
	}
	return found
}

func expression(t *rapid.T, depth int) string {
	atoms := []string{
		"a", "b", "ab", "ask", "K", "s", "é", "É", "ſ", "\u212A", "語", "@", "`", " ", ".", `\w`, `\b`, `\B`, "^", "$", "", "[ab]", "[aA]",
		"[kK]", "[^a]", `\r`, `\n`, `\x{FFFD}`, `[a\r]`, `\x{D800}`, `[^\x00-\x{10FFFF}]`, strings.Repeat("ab", 40),
	}
	if depth == 0 {
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	shapes := []string{"X", "XX", "XX", "XXX", "(X|X)", "(?:X|X|X)", "(X)+", "(X)*", "(X)?", "(X){2}", "(X){0,2}", "(?i:X)", "(?i:XX)"}
	return regexp.MustCompile("X").ReplaceAllStringFunc(rapid.SampledFrom(shapes).Draw(t, "shape"), func(string) string {
		return expression(t, depth-1)
	})
}

func TestAgreesWithPlainRegexp(t *testing.T) {
	seeded(t, "5000")
	pieces := []string{
		"a", "b", "A", "B", "ab", "ask", "ASK", "aſ\u212A", "k", "K", "s", "é", "É", "ſ", "\u212A", "語", "@", "`", " ", "\n", "\n", "\r\n", "\r",
		"\xff", "\xc3", "\uFFFD", strings.Repeat("-", 61), strings.Repeat("ab", 40),
	}
	rapid.Check(t, func(t *rapid.T) {
		source := expression(t, rapid.IntRange(0, 3).Draw(t, "depth"))
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 20, 80).Draw(t, "text"), "")
		pattern, err := Compile(source)
		require.NoError(t, err)
		require.Equal(t, plainLines(regexp.MustCompile(source), text), slices.Collect(pattern.Lines([]byte(text), nil)), source)
	})
}

func TestEveryScanFindsAPairAtEveryPlace(t *testing.T) {
	p := pair{'a', 0x20, '(', 0}
	for size := range 200 {
		for at := range size + 1 {
			as, bs := []byte(strings.Repeat("A", size)), make([]byte, size)
			copy(bs[at:], "((")
			require.Equal(t, at, p.index(as, bs))
			require.Equal(t, at, p.indexByWords(as, bs))
		}
	}
}

func TestChoosesTheLiteralsThatFewLinesHold(t *testing.T) {
	for source, want := range map[string][]string{
		`func \w+Handler\(`: {"Handler("}, `(?i)Time Out`: {"time out"}, `fold|fail|retry`: {"fold", "fail", "retry"},
		`^\s*(get|put)Item\b`: {"Item"}, `\w+`: nil, `long|`: nil, `(long)?\d`: nil,
	} {
		pattern, err := Compile(source)
		require.NoError(t, err)
		var got []string
		for _, n := range pattern.needles {
			got = append(got, n.text)
		}
		assert.Equal(t, want, got, source)
	}
}

func TestStopsWhenDone(t *testing.T) {
	pattern, err := Compile(".")
	require.NoError(t, err)
	done := make(chan struct{})
	for range pattern.Lines([]byte("a\nb\n"), done) {
		require.NotPanics(t, func() { close(done) }, "a second line came")
	}
}

func FuzzAgreesWithPlainRegexp(f *testing.F) {
	f.Add(`(?i)ask|[ab]c+\b`, "aſ\u212A\r\nbcc\n\xffac")
	f.Add(`^func (é|語){2}.$`, strings.Repeat("-", 70)+"\nfunc é語\r")
	f.Fuzz(func(t *testing.T, source, text string) {
		plain, plainErr := regexp.Compile(source)
		pattern, err := Compile(source)
		require.Equal(t, plainErr, err)
		if err == nil {
			require.Equal(t, plainLines(plain, text), slices.Collect(pattern.Lines([]byte(text), nil)))
		}
	})
}
