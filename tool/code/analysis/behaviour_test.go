package analysis_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code/analysis"
)

const goSample = `package a
import ("os"; "regexp"; "slices")
func Slow(names, seen []string, rows [][]string) (out string, err error) {
	for _, name := range names {
		out += name
		if slices.Contains(seen, name) && regexp.MustCompile(name) != nil {
			os.Remove(name)
		}
		for range seen {
		}
		if err := load(name); err != nil {
			return "", err
		}
	}
	return out, nil
}
func load(name string) error { _, err := os.ReadFile(name); return err }
func Fine(rows [][]string) (n int) {
	re := regexp.MustCompile("a")
	for _, row := range rows {
		line := ""
		line += re.String()
		for range row {
			n += len(line)
		}
	}
	return n
}
`

const pythonSample = `import re
def slow(names, db):
    out, seen = "", 0
    kept = []
    for name in names:
        out += f"{name}"
        if name in kept and re.compile(name):
            db.execute(name)
        for other in names:
            seen += 1
    try:
        open("for x in y")
    except OSError:
        pass
    raise ValueError(out)
def fine(rows, known):
    for row in rows:
        for cell in row:
            if cell in known:
                fine(cell, known)
`

const scriptSample = `export async function slow(names: string[], seen: string[]) {
  let out = ''
  for (const name of names) {
    out += name
    if (seen.includes(name) && new RegExp(name)) {
      await fetch(name)
    }
    names.forEach((other) => other)
  }
  try { fs.readFileSync('for (;;)') } catch (e) { throw e }
}
class Tree {
  #fine(rows) {
    for (const row of rows) row.map((cell) => this.#fine(cell))
  }
}
`

const javaSample = `class A {
  private List<String> seen;
  String slow(List<String> names, Statement db) throws Exception {
    String out = "";
    for (String name : names) {
      out += name;
      if (seen.contains(name) && Pattern.compile(name) != null) {
        db.executeQuery(name);
      }
      for (int i = 0; i < names.size(); i++) {}
    }
    try { Files.delete(null); } catch (IOException e) {}
    throw new Error(out);
  }
  void fine(List<List<String>> rows, Set<String> known) {
    for (List<String> row : rows)
      for (String cell : row)
        if (known.contains(cell)) fine(rows, known);
  }
}
`

func behaviour(t *testing.T, path, function string, tree files) analysis.Behaviour {
	t.Helper()
	return analyse(t, analysis.DescribeBehaviour, analysis.BehaviourOptions{Path: path, Function: function}, tree)
}

func TestGoSlowPatternsErrorsAndIO(t *testing.T) {
	b := behaviour(t, "a.go", "", files{"go.mod": "module m\ngo 1.26\n", "a.go": goSample})
	require.Equal(t, analysis.Typed, b.Basis, b.Problem)
	slow, fine := b.Functions[0], b.Functions[2]
	assert.Equal(t, "line 5 string building in a loop: out; line 6 nested scan: slices.Contains; line 6 compiling in a loop: regexp.MustCompile; "+
		"line 7 I/O in a loop: os.Remove; line 9 nested scan: seen; line 11 I/O in a loop: os.ReadFile in load", joined(slow.Slow))
	assert.Equal(t, "line 7 file: os.Remove", joined(slow.IO))
	assert.Equal(t, analysis.ErrorHandling{Handled: []int{11}, Raised: []int{12}, Ignored: []int{7}}, slow.Errors)
	assert.Equal(t, []int{5, 2}, []int{slow.Branches, slow.LoopDepth})
	assert.Empty(t, fine.Slow)
	assert.Equal(t, 2, fine.LoopDepth)
}

func TestGoCallsAreResolvedByType(t *testing.T) {
	tree := files{"go.mod": "module m\ngo 1.26\n", "a/a.go": `package a
type T struct{}
func (T) Get() int { return odd(1) }
type U struct{}
func (U) Get() string { return "" }
func odd[N ~int](n N) int { return even(int(n)) }
func even(n int) int { return odd(n) }
func shadow(even func()) { even() }
`, "b/b.go": `package b
import other "m/a"
type embeds struct{ other.T }
func direct(e embeds) { for { e.
	Get() } }
func namesake(u other.U) { u.Get() }
func through(g interface{ Get() int }) { g.Get() }
var value = other.T.Get
`, "b/b_test.go": "package b\nfunc test(e embeds) { e.Get() }\n"}
	get := behaviour(t, "a/a.go", "(*T).Get", tree)
	require.Equal(t, analysis.Typed, get.Basis, get.Problem)
	require.Len(t, get.Functions, 1)
	assert.Equal(t, "direct b/b.go:5 (in a loop); through b/b.go:7 (indirect); (top level) b/b.go:8 (indirect)", joined(get.Functions[0].Callers))
	assert.Equal(t, "odd a/a.go:6", joined(get.Functions[0].Callees))
	assert.False(t, get.Functions[0].Recursive)

	even := behaviour(t, "a/a.go", "even", tree).Functions[0]
	assert.True(t, even.Recursive)
	assert.Equal(t, "odd a/a.go:6", joined(even.Callers))
}

func TestGoWithAMissingImportSaysSo(t *testing.T) {
	b := behaviour(t, "a.go", "", files{"a.go": "package a\nimport \"a.test/gone\"\nfunc f() { gone.F(); f() }\n"})
	assert.Equal(t, analysis.Parsed, b.Basis)
	assert.Contains(t, b.String(), "partly type-checked")
	assert.Contains(t, b.Problem, "a.test/gone")
	assert.Equal(t, "gone.F; f a.go:3", joined(b.Functions[0].Callees))
}

func TestScannedLanguages(t *testing.T) {
	for name, c := range map[string]struct {
		text, slow, io string
		errors         analysis.ErrorHandling
		branches       int
	}{
		"a.py": {
			pythonSample, "line 6 string building in a loop: out; line 7 nested scan: kept; line 7 compiling in a loop: re.compile; line 8 query in a loop: db.execute; line 9 nested scan: names",
			"line 8 database: db.execute; line 12 file: open", analysis.ErrorHandling{Ignored: []int{13}, Raised: []int{15}}, 5,
		},
		"a.ts": {
			scriptSample, "line 4 string building in a loop: out; line 5 nested scan: seen.includes; line 5 compiling in a loop: RegExp; line 6 query in a loop: fetch; line 8 nested scan: names.forEach",
			"line 6 network: fetch; line 10 file: fs.readFileSync", analysis.ErrorHandling{Handled: []int{10}, Raised: []int{10}}, 4,
		},
		"A.java": {
			javaSample, "line 6 string building in a loop: out; line 7 nested scan: seen.contains; line 7 compiling in a loop: Pattern.compile; line 8 query in a loop: db.executeQuery; line 10 nested scan: names",
			"line 8 database: db.executeQuery; line 12 file: Files.delete", analysis.ErrorHandling{Ignored: []int{12}, Raised: []int{13}}, 5,
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := behaviour(t, name, "", files{name: c.text})
			assert.Equal(t, analysis.Approximate, b.Basis)
			assert.Contains(t, b.String(), "approximate")
			require.Len(t, b.Functions, 2)
			slow, fine := b.Functions[0], b.Functions[1]
			assert.Equal(t, c.slow, joined(slow.Slow))
			assert.Equal(t, c.io, joined(slow.IO))
			assert.Equal(t, c.errors, slow.Errors)
			assert.Equal(t, []int{c.branches, 2, 2}, []int{slow.Branches, slow.LoopDepth, fine.LoopDepth})
			assert.False(t, slow.Recursive)
			assert.True(t, fine.Recursive)
			assert.Empty(t, fine.Slow)
		})
	}
}

func TestScannedCallsFollowImportsAndDeclarations(t *testing.T) {
	for _, c := range []struct {
		path, callees string
		tree          files
	}{
		{"app/a.py", "load lib/io.py:3; version", files{
			"app/a.py":  "from lib.io import load\nfrom outside import version\ndef f():\n    load(version())\n",
			"lib/io.py": "@overload\ndef load(a): ...\ndef load(a): pass\n", "old/b.py": "def load(): pass\ndef version(): pass\n",
		}},
		{"lib/a.js", "merge lib/merge.js:1", files{
			"lib/a.js":     "import merge from './merge.js'\nfunction f() { return merge({ g() {} }) }\n",
			"lib/merge.js": "export default function merge() {}\n", "dist/all.js": "function merge() {}\n",
		}},
		{"A.java", "C.run C.java:2; t.run; Thread.run", files{
			"A.java": "class A {\n  void f(B b, C<List<B>> c, Thread t) { c.run(); t.run(); Thread.run(); }\n}\n",
			"B.java": "class B {\n  void run() {}\n}\n", "C.java": "class C<T> {\n  void run() {}\n}\n",
		}},
	} {
		assert.Equal(t, c.callees, joined(behaviour(t, c.path, "f", c.tree).Functions[0].Callees), c.path)
	}
}

func TestBehaviourSaysWhatItCannotDescribe(t *testing.T) {
	ws := open(t, files{"a.rs": "fn f() {}", "a.py": pythonSample})
	for opts, want := range map[analysis.BehaviourOptions]string{
		{Path: "a.rs"}: "a.rs is not Go, Python", {Path: "gone.go"}: "gone.go",
		{Path: "a.py", Function: "fast"}: `a.py defines no function "fast"; it has slow, fine`,
	} {
		_, err := analysis.DescribeBehaviour(t.Context(), ws, opts)
		assert.ErrorContains(t, err, want)
	}
}
