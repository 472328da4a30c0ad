package search_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
)

// vague makes a query a report, and matches no file.
const vague = "Something odd since yesterday\n\nIt used to be fine on my laptop, and I cannot tell why it is not any more.\n"

func reportIndex(t *testing.T, tree files) *search.Index {
	dir := t.TempDir()
	tree.write(t, dir)
	return search.New(open(t, dir), search.Options{})
}

// functions returns a file in which each function takes 30 lines, and so has a chunk of its own.
func functions(head, tail string, names ...string) string {
	var text strings.Builder
	for _, name := range names {
		text.WriteString(fmt.Sprintf(head, name) + "\n" + strings.Repeat("    step()\n", 28) + tail + "\n")
	}
	return text.String()
}

func TestAReportsTitleOutweighsItsOutput(t *testing.T) {
	const output = "socket buffer flush queue worker thread pool signal handler timer"
	x := reportIndex(t, files{"a.py": "# " + output, "b.py": "# cookie expiry", "c.py": "pass"})
	assert.Regexp(t, "^b.py:.* a.py:", places(t, x, "Cookie expiry is ignored\n\n```\n"+strings.Repeat(output+"\n", 20)+"```\n"))
}

func TestTemplatesAndVersionsInAReportAreNoise(t *testing.T) {
	x := reportIndex(t, files{
		"cookie.py": "# cookie", "guidelines.py": "# guidelines", "environment.py": "# environment", "checklist.py": "# duplicates",
		"numpy.py": "# numpy", "ubuntu.py": "# ubuntu", "leftpad.py": "# leftpad", "uploads.py": "# uploads", "summary.py": "# summary",
	})
	const report = "### Summary\nThe cookie is lost\n<!-- Read the\nguidelines -->\n- [x] I looked for duplicates\n**Environment**:\n" +
		"numpy: 1.26.4\n- OS: Ubuntu 22.04\n```\nleftpad==1.0.2\n```\nhttps://host.test/uploads/1\n"
	for _, saved := range []string{report, strings.ReplaceAll(report, "\n", "\r\n"), "\uFEFF" + report} {
		assert.Equal(t, "cookie.py:1-1", places(t, x, saved))
	}
}

func TestAReportAsksForNoTestsOrExamples(t *testing.T) {
	const text = "def test_retry(): schedule()\n"
	for _, lesser := range []string{"tests/a.py", "testing/a.py", "examples/a.py", "doc/a.py", "a-1.2.3.js", "a.html"} {
		x := reportIndex(t, files{lesser: text, "z.py": text})
		assert.Regexp(t, "^z.py:", places(t, x, vague+"My test of this example will schedule no retry."), lesser)
	}
}

func TestAStackTraceLeadsToItsInnermostFunction(t *testing.T) {
	for name, c := range map[string]struct{ ext, head, tail, trace string }{
		"Python": {".py", "def %s():", "", "Traceback (most recent call last):\n  File \"/srv/app/core/one.py\", line 5, in alpha\n" +
			"  File \"/srv/app/core/two.py\", line 40, in beta\n  File \"/usr/lib/other/one.py\", line 5, in alpha"},
		"Python on Windows": {".py", "def %s():", "", `File "C:\My Code\core\one.py", line 5, in alpha` + "\n" +
			`File "C:\My Code\core\two.py", line 40, in beta`},
		"another version": {".py", "def %s():", "", "File \"core/one.py\", line 5, in alpha\nFile \"core/two.py\", line 2, in beta"},
		"pytest":          {".py", "def %s():", "", "core/one.py:5: in alpha\ncore/two.py:40: in beta"},
		"IPython":         {".py", "def %s():", "", "~/core/one.py in alpha(x)\n~/core/two.py in beta(x)"},
		"Go": {".go", "func %s() {", "}", "goroutine 1 [running]:\nhost.test/app/core.beta.func1({0x1, 0x2})\n\t/srv/core/two.go:2 +0x1d\n" +
			"host.test/app/core.alpha()\n\t/srv/core/one.go:5 +0x2f"},
		"Java":    {".java", "class %s {", "}", "\tat core.two.beta(two.java:40)\n\tat app//core.one$1.alpha(one.java:5)"},
		"Node":    {".js", "function %s() {", "}", "    at async Thing.beta (/srv/core/two.js:40:7)\n    at /srv/core/one.js:5:1"},
		"Firefox": {".js", "function %s() {", "}", "beta@http://host.test/core/two.js?v=1:40:7\nalpha@http://host.test/core/one.js:5:1"},
		"Rust": {".rs", "fn %s() {", "}", "   3: app::two::beta\n             at ./core/two.rs:40:9\n" +
			"   4: app::one::alpha\n             at ./core/one.rs:5:1"},
		"Rust without a backtrace": {".rs", "fn %s() {", "}", "thread 'main' panicked at core/two.rs:40:9:\noverflow"},
	} {
		text := functions(c.head, c.tail, "alpha", "beta", "gamma")
		x := reportIndex(t, files{"core/one" + c.ext: text, "core/two" + c.ext: text, "aside/two" + c.ext: text})
		assert.Regexp(t, `^core/two\`+c.ext+":31-", places(t, x, vague+"```\n"+c.trace+"\n```"), name)
	}
}

func TestTheFramesLeadAReportThatSaysLittleElse(t *testing.T) {
	for name, c := range map[string]struct{ ext, head, tail, trace string }{
		"Java": {".java", "class %s {", "}", "java.lang.NullPointerException\n\tat core.two.beta(two.java:40)\n" +
			"\tat core.one.alpha(one.java:5)\n\tat com.acme.Export.run(Export.java:16)"},
		"Python": {".py", "def %s():", "", "Traceback (most recent call last):\n" +
			strings.Repeat("  File \"/srv/core/one.py\", line 5, in alpha\n    app = crashes(on, start)\n", 12) +
			"  File \"/srv/core/two.py\", line 40, in beta\n    step()\nTypeError: 'NoneType' object is not iterable"},
		"Go": {".go", "func %s() {", "}", "panic: nil map\n\ngoroutine 1 [running]:\ncore.beta()\n\t/srv/core/two.go:40 +0x1d\n" +
			strings.Repeat("core.alpha({0x1, 0x2}, 0x3)\n\t/srv/core/one.go:5 +0x2f\n", 12)},
	} {
		text := functions(c.head, c.tail, "alpha", "beta", "gamma")
		decoy := functions(c.head, c.tail, "app", "crashes", "NullPointerException", "TypeError", "NoneType", "goroutine")
		x := reportIndex(t, files{"core/one" + c.ext: text, "core/two" + c.ext: text, "app/crashes" + c.ext: decoy})
		for _, title := range []string{"", "App crashes\n"} {
			assert.Regexp(t, `^core/two\`+c.ext+`:31-\d+ core/one\`+c.ext+":1-", places(t, x, title+c.trace), name)
		}
		assert.Regexp(t, "^app/crashes", places(t, x, "App crashes\n"+vague+"See `crashes`.\n"+c.trace), "%s with prose", name)
	}
}

func TestALineBreakDoesNotMakeAQuestionAReport(t *testing.T) {
	x := reportIndex(t, files{
		"throttle.go":      "package p\n// The middleware sets a header.\nfunc Throttle() {}",
		"throttle_test.go": "package p\n// The middleware sets the Retry-After header.\nfunc TestThrottleRetryAfter() {}",
	})
	const first, second = "Which tests cover the throttle middleware", "Show me the test for the retry-after header please."
	want := places(t, x, first+"? "+second)
	require.Regexp(t, "^throttle_test.go:", want)
	for _, between := range []string{"?\n", "?\r\n", "?\n\n", "?\n    ", "\n"} {
		assert.Equal(t, want, places(t, x, first+between+second), "%q", between)
	}
	const wrapped = "tests of the throttle middleware, and above all the one test that\nchecks the retry-after header"
	assert.Equal(t, places(t, x, strings.ReplaceAll(wrapped, "\n", " ")), places(t, x, wrapped))
	assert.Regexp(t, "^throttle.go:", places(t, x, "The throttle middleware sets no header\nMy test of it fails since the last release."), "a title")
}

func TestALibrarysFrameIsNotTheRepositorys(t *testing.T) {
	x := reportIndex(t, files{"server.go": "package p\nfunc listen() {}", "mux.go": "package p\nfunc route() {}"})
	assert.Regexp(t, "^mux.go:", places(t, x, vague+"```\nnet.serve()\n\t/go/src/net/server.go:2 +0x1\np.route()\n\t/srv/p/mux.go:2 +0x1\n```"))
}

func TestAPathInAReportLeadsToItsLine(t *testing.T) {
	text := functions("def %s():", "", "alpha", "beta")
	x := reportIndex(t, files{"core/a/util.py": text, "core/b/util.py": text})
	for _, place := range []string{"core/b/util.py:40", `b\util.py:40`, "https://host.test/o/r/blob/main/core/b/util.py#L40-L42"} {
		assert.Regexp(t, "^core/b/util.py:31-", places(t, x, vague+"See "+place+" please."), place)
	}
}

func TestAnErrorMessageLeadsToItsLiteral(t *testing.T) {
	x := reportIndex(t, files{
		"a.py": "# header length: cannot be the body, longer than\n",
		"z.py": "fail(f'header {name} cannot be longer than the body')\n",
	})
	const message = "header Host cannot be longer than the body"
	assert.Regexp(t, "^a.py:", places(t, x, vague+message), "the words alone")
	for _, form := range []string{"ValueError: %s", "panic: %s", `It says "%s".`, "thread 'main' panicked at x.rs:1:1:\n%s", "panicked at '%s', x.rs:1:1"} {
		assert.Regexp(t, "^z.py:", places(t, x, vague+fmt.Sprintf(form, message)), form)
	}
}

func TestANameInAReportLeadsToItsDefinition(t *testing.T) {
	x := reportIndex(t, files{
		"a.py": "def run():\n    merge(); merge(); merge()\n", "z.py": functions("def %s():", "", "alpha", "merge", "gamma"),
		"b.py": "pass", "c.py": "pass", "d.py": "pass",
	})
	for _, use := range []string{"I call `merge` twice.", "I call merge() twice.", "```\ntable.merge\n```\nI call table.merge twice."} {
		assert.Regexp(t, "^z.py:31-", places(t, x, vague+use), use)
	}
}

func TestAnyReportGivesOrderedScores(t *testing.T) {
	x := reportIndex(t, files{"a/b.py": functions("def %s():", "", "alpha", "beta"), "README.md": "alpha beta", "tests/c.py": "step()"})
	pieces := []string{
		"\n", "\n", " ", "\t", "```", "`", "\"", "<!--", "-->", "at ", "File \"", "a/b.py", "\\", "/", ":", "99999999999999999999", ", line 0",
		" in ", "alpha", "step(", "Error: ", "# ", "**", "v1", "_", "___", ".", "\xff", "é", "検索", "@", "https://",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text strings.Builder
		for range 80 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		found, err := x.Search(t.Context(), search.Query{Phrasings: []string{text.String()}})
		require.NoError(t, err)
		ceiling := 1e9
		for _, hit := range found.Hits {
			require.True(t, 0 < hit.Score && hit.Score <= ceiling, "%v for %q", hit.Score, text.String())
			ceiling = hit.Score
		}
	}
}
