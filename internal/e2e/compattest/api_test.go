package compattest

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// publicPackages returns the directory of each package that users can import, by its path.
func publicPackages(t *testing.T) map[string]string {
	dirs := map[string]string{}
	for _, line := range lines(goCommand(t, "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Dir}}{{end}}`, "./...")) {
		if path, dir, _ := strings.Cut(line, " "); !strings.Contains(path, "/internal/") {
			dirs[path] = dir
		}
	}
	return dirs
}

func matchesIn(t *testing.T, dir string, tests bool, pattern string) (matches [][]string) {
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") == tests {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			matches = append(matches, regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1)...)
		}
	}
	return matches
}

func TestTheAPIIsCompatible(t *testing.T) {
	dirs, compiled := publicPackages(t), map[string]string{}
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for path := range dirs {
		args = append(args, path)
	}
	for _, line := range lines(goCommand(t, args...)) {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })

	var features []string
	for path, dir := range dirs {
		pkg, err := packages.Import(path)
		require.NoError(t, err)
		features = append(features, featuresOf(pkg)...)
		// A journal knows an error by its code.
		for _, match := range matchesIn(t, dir, false, `(Err\w+)\s+= (?:runs\.)?NewError\("(\w+)"`) {
			features = append(features, fmt.Sprintf("%s: var %s has the code %s", shortPath(path), match[1], match[2]))
		}
	}
	for _, feature := range features {
		assert.NotContains(t, feature, "internal/", "users cannot name this type")
	}
	compareWithRecord(t, "testdata/api.txt", features, shown(features, sourcesIn(t, os.DirFS(root))))
}

func TestEveryPackageHasACommentAndAnExample(t *testing.T) {
	for path, dir := range publicPackages(t) {
		assert.NotEmpty(t, matchesIn(t, dir, false, `(?m)^// Package \w+ .*\r?\n//`), "%s needs a comment of more than a line", path)
		assert.NotEmpty(t, matchesIn(t, dir, true, `(?m)^func Example`), "%s needs an Example", path)
	}
}

func TestOnlyAChangeThatBreaksProgramsLosesAFeature(t *testing.T) {
	describe := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", "package p;"+source, 0)
		require.NoError(t, err)
		pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		require.NoError(t, err)
		return featuresOf(pkg)
	}
	for _, change := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int, g func(b int)) {}", "func F(c int, g func(int)) {}; func G() {}", false},
		{"type T struct{ A int }", "type T struct{ A, B, c int }; func (T) M() {}", false},
		{"type I interface{ m() }", "type I interface{ m(); N() }", false},
		{"const DefaultN = 1", "const DefaultN = 2", false},
		{"func F() {}", "func f() {}", true},
		{"func F(int) {}", "func F(int, ...string) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ M() }", "type I interface{ M(); n() }", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type T struct{ u }; type u struct{ A int }", "type T struct{ u }; type u struct{ B int }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{`type S string; const Done S = "done"`, `type S string; const Done S = "ok"`, true},
	} {
		lost := without(describe(change.before), describe(change.after))
		assert.Equal(t, change.breaks, len(lost) > 0, "%s => %s loses %q", change.before, change.after, lost)
	}
}
