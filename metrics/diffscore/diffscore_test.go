package diffscore_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics/diffscore"
)

func Example() {
	expected, _ := diffscore.Parse("--- a/go.mod\n+++ b/go.mod\n@@ -1 +1,2 @@\n-go 1.22\n+go 1.26\n+toolchain go1.26.8\n")
	actual, _ := diffscore.Parse("--- a/go.mod\n+++ b/go.mod\n@@ -1 +1 @@\n-go 1.22\n+go 1.26\n")
	result := diffscore.Compare(expected, actual, diffscore.Options{})
	fmt.Println(result.Precision, result.Recall, result.F1, result.Files[0].Missed)
	// Output: 1 0.6667 0.8 [+toolchain go1.26.8]
}

func parse(t *testing.T, text string) diffscore.Diff {
	t.Helper()
	diff, err := diffscore.Parse(text)
	require.NoError(t, err)
	return diff
}

func creates(path string, lines ...string) string {
	return fmt.Sprintf("--- /dev/null\n+++ b/%s\n@@ -0,0 +1,%d @@\n+%s\n", path, len(lines), strings.Join(lines, "\n+"))
}

func TestChangesAreAMultiset(t *testing.T) {
	expected := parse(t, creates("a", "}", "}", "}", "", "x")+creates("b", "y"))
	actual := parse(t, creates("a", "", "}", "}", "x ", "y"))
	result := diffscore.Compare(expected, actual, diffscore.Options{})
	require.Equal(t, diffscore.Score{
		Expected: 6, Resulting: 5, TruePositives: 3, FalsePositives: 2, FalseNegatives: 3,
		Precision: 0.6, Recall: 0.5, F1: 0.5455,
	}, result.Score)
	require.Equal(t, "[{a [+} +x] [+x  +y]} {b [+y] []}]", fmt.Sprint(result.Files))
}

func TestZeroDenominators(t *testing.T) {
	some, none := parse(t, creates("a", "x")), parse(t, " \n")
	require.Equal(t, diffscore.Score{Expected: 1, FalseNegatives: 1}, diffscore.Compare(some, none, diffscore.Options{}).Score)
	require.Equal(t, diffscore.Score{Resulting: 1, FalsePositives: 1}, diffscore.Compare(none, some, diffscore.Options{}).Score)
	require.Equal(t, diffscore.Score{Perfect: true}, diffscore.Compare(none, none, diffscore.Options{}).Score)
}

func TestSkip(t *testing.T) {
	diff := parse(t, creates("gradlew", "x")+creates("sub/gradlew", "y")+creates("rewrite.gradle", "z"))
	require.Equal(t, "sub/gradlew +y", list(diff.Changes(diffscore.Options{})))
	require.Len(t, diff.Changes(diffscore.Options{Skip: []string{}}), 3)
	require.Equal(t, "gradlew +x|rewrite.gradle +z", list(diff.Changes(diffscore.Options{Skip: []string{"sub/gradlew", ""}})))
}

func list(changes []diffscore.Change) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.Path+" "+change.String())
	}
	return strings.Join(lines, "|")
}

const hunk = "@@ -1,3 +1,3 @@ func f() {\n keep\n-old\n+new\n \n"

func TestForms(t *testing.T) {
	both := func(path string) string { return path + " -old|" + path + " +new" }
	for name, c := range map[string]struct{ diff, want string }{
		"git":               {"diff --git a/s/x b/s/x\nindex 1..2 100644\n--- a/s/x\n+++ b/s/x\n" + hunk, both("s/x")},
		"no prefix":         {"diff --git s/x s/x\n--- s/x\n+++ s/x\n" + hunk, both("s/x")},
		"folder named a":    {"diff --git a/x a/x\n--- a/x\n+++ a/x\n" + hunk, both("a/x")},
		"new in folder b":   {"diff --git b/x b/x\nnew file mode 100644\n" + creates("x", "1"), "b/x +1"},
		"mnemonic":          {"diff --git i/x w/x\n--- i/x\n+++ w/x\n" + hunk, both("x")},
		"plain with times":  {"--- ./s/x\t2026-01-01 00:00:00\n+++ s/x\t2026-01-02 00:00:00\n" + hunk, both("s/x")},
		"spaces":            {"diff --git a/x y b/x y\n--- a/x y\t\n+++ b/x y\t\n" + hunk, both("x y")},
		"quoted":            {`diff --git "a/\303\251" "b/\303\251"` + "\n" + `--- "a/\303\251"` + "\n" + `+++ "b/\303\251"` + "\n" + hunk, both("é")},
		"rename":            {"diff --git a/x b/y\nrename from x\nrename to y\n--- a/x\n+++ b/y\n" + hunk, "x -old|y +new"},
		"after pure rename": {"diff --git a/x b/y\nrename from x\nrename to y\ndiff --git a/z b/z\n--- a/z\n+++ b/z\n" + hunk, both("z")},
		"deleted":           {"--- a/x\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n", "x -old"},
		"two new files":     {creates("x", "1") + creates("y", "2") + creates("x", "3"), "x +1|y +2"},
		"second section":    {"--- a/x\n+++ b/x\n" + hunk + "--- a/x\n+++ b/x\n@@ -9 +9 @@\n-a\n+b\n", both("x")},
		"binary":            {"diff --git a/p b/p\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n\nBinary files a/q and b/q differ\n", ""},
		"JGit's binary":     {"diff --git a/p b/p\n--- a/p\n+++ b/p\nBinary files differ\n" + creates("x", "1"), "x +1"},
		"JGit's empty file": {"diff --git a/e b/e\n--- /dev/null\n+++ b/e\ndiff --git a/f b/f\n--- a/f\n+++ /dev/null\n", ""},
		"colours in a file": {creates("x", "\x1b[1m--- a"), "x +\x1b[1m--- a"},
		"lines like heads":  {"--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- a/y\n+++ b/y\n", "x --- a/y|x +++ b/y"},
		"no final newline":  {"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n\\ No newline at end of file\n+new\n\\ No newline at end of file", both("x")},
		"stripped space":    {"--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n\n-old\n+new\n", both("x")},
		"mail":              {"Subject: x\n\n- a point\n---\n x | 2 +-\n\ndiff --git a/x b/x\n--- a/x\n+++ b/x\n" + hunk + "-- \n2.39.5\n", both("x")},
	} {
		for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			diff := parse(t, "\ufeff"+strings.ReplaceAll(c.diff, "\n", end))
			require.Equal(t, c.want, list(diff.Changes(diffscore.Options{})), "%s with %q", name, end)
		}
	}
}

func TestCarriageReturnInsideAFile(t *testing.T) {
	diff := parse(t, "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n one\rtwo\n-a\rb\r\n+a\r+b\r\n")
	require.Equal(t, "x -a\rb|x +a\r+b", list(diff.Changes(diffscore.Options{})))
	mixed := parse(t, "--- a/x\r+++ b/x\r\n@@ -1 +1 @@\n-old\r+new\n")
	require.Equal(t, "x -old|x +new", list(mixed.Changes(diffscore.Options{})))
}

func TestMalformed(t *testing.T) {
	const head = "--- a/x\n+++ b/x\n"
	for diff, want := range map[string]string{
		head + "@@ -a +b @@\n-x\n":                "line 3: want a hunk header",
		head + hunk + "@@ broken\n":               "line 8: want a hunk header",
		head + "@@ -1,3 +1,3 @@\n-x\n+y\n":        "line 3: the hunk ends 2 old and 2 new lines before",
		head + "@@ -1 +1 @@\n-x\n+y\n+z\n":        "line 6: the hunk of line 3 has more lines",
		head + "@@ -1 +1 @@\n-x\n-y\n+z\n":        "line 5: the hunk of line 3 has more lines",
		head + "@@ -1,2 +1,2 @@\n-x\noops\n+y\n":  "line 5: the hunk of line 3 is not complete",
		head + "@@ -1,99999999999999999999 +1 @@": "line 3: want a hunk header",
		hunk:                     "line 1: a hunk has no ---",
		"1c1\n< a\n---\n> b\n":   "no unified diff",
		"\x1b[1m--- a/x\x1b[m\n": "colour codes",
		"Binary files a/p and b/p differ\n\x1b[1mdiff --git a/x b/x\x1b[m\n": "line 2: it has colour codes",
		head:                           "line 3: want a hunk header",
		"--- /dev/null\n+++ b/x\n+y\n": "line 3: want a hunk header",
		"diff --git a/x b/x\r--- a/x\r+++ b/x\r@@ -1 +1 @@\r-x\r": "line 4: the hunk ends",
		strings.Repeat("x", diffscore.MaxBytes+1):                 "larger than 64 MiB",
	} {
		_, err := diffscore.Parse(diff)
		require.ErrorIs(t, err, diffscore.ErrMalformed, want)
		require.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("diff --git a/x b/y\nrename from x\nrename to y\n--- a/x\n+++ b/y\n" + hunk + creates("z", "1"))
	f.Fuzz(func(t *testing.T, text string) {
		if diff, err := diffscore.Parse(text); err == nil {
			require.True(t, diffscore.Compare(diff, diff, diffscore.Options{}).Perfect)
		}
	})
}
