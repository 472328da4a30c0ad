package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/workspace"
)

func summary(p analysis.Package) string {
	var types, api []string
	for _, t := range p.Types {
		types = append(types, fmt.Sprint(t.Name, t.Extends, t.Implements))
	}
	for _, s := range p.API {
		api = append(api, s.Qualified())
	}
	return fmt.Sprintf("%s: types %s; API %s; imports %v %v; by %v", p.Dir, strings.Join(types, ", "), strings.Join(api, " "), p.Imports, p.External, p.ImportedBy)
}

func summaries(t *testing.T, basis analysis.Basis, path string, tree files) (all []string) {
	t.Helper()
	for _, p := range analyse(t, analysis.FindComponents, analysis.ComponentsOptions{Path: path}, tree).Packages {
		assert.Equal(t, basis, p.Basis, p.Problem)
		all = append(all, summary(p))
	}
	return all
}

func TestGoComponentsAreExact(t *testing.T) {
	tree := files{
		"go.mod":     "module a.test/m\n",
		"api/api.go": "package api\ntype Getter interface{ Get() int }\ntype Both interface {\n\tGetter\n\terror\n}\n",
		"store/store.go": `package store
import "unicode/utf8"
type base struct{}
func (base) Get() int { return utf8.UTFMax }
type Store struct{ base }
func (*Store) Error() string { return "" }
type Near struct{}
func (Near) Get() string { return "" }
`,
		"store/store_test.go": "package store\ntype Fake struct{}\n",
		"store/other.go":      "//go:build ignore\n\npackage main\ntype Store int\n",
		"main.go":             "package main\nimport _ \"a.test/m/store\"\n",
	}
	store := "store: types base[] [api.Getter], Store[base] [api.Both api.Getter error], Near[] []; API Store Store.Error Near Near.Get; imports [] [unicode/utf8]; by [.]"
	assert.Equal(t, []string{
		".: types ; API ; imports [store] []; by []",
		"api: types Getter[] [], Both[Getter error] []; API Getter Both; imports [] []; by []", store,
	}, summaries(t, analysis.Typed, "", tree))
	assert.Equal(t, []string{store}, summaries(t, analysis.Typed, "store/store.go", tree))
}

func TestGoThatDoesNotCheckSaysWhy(t *testing.T) {
	for source, problem := range map[string]string{
		"package a\nimport \"a.test/gone\"\ntype T struct{ gone.T }\n": "could not import a.test/gone",
		"package a\nimport \"m\"\ntype T struct{ a.T }\n":              "could not import m",
		"package a\ntype T struct{}\nfunc (\n":                         "a.go:3",
	} {
		p := analyse(t, analysis.FindComponents, analysis.ComponentsOptions{}, files{"go.mod": "module m\n", "a.go": source}).Packages[0]
		assert.Equal(t, analysis.Parsed, p.Basis)
		assert.Contains(t, p.Problem, problem)
		assert.Empty(t, p.Types[0].Implements)
	}
}

func TestComponentsOfOtherLanguages(t *testing.T) {
	for name, c := range map[string]struct {
		tree files
		want []string
	}{
		"Python": {files{
			"src/p/__init__.py": "class Base(object):\n    def _own(self): pass\n", "src/p/q/__init__.py": "",
			"src/p/q/a.py": "import os, json\nfrom .. import Base\n# import no\nclass A(Base, Generic[T], metaclass=M):\n    def f(self): pass\n",
			"app/main.py":  "from p.q.a import A\n", "tests/test_a.py": "import p\n",
		}, []string{
			"app: types ; API ; imports [src/p/q] []; by []", "src/p: types Base[] []; API Base; imports [] []; by [src/p/q]",
			"src/p/q: types A[Base Generic] []; API A A.f; imports [src/p] [json os]; by [app]",
		}},
		"TypeScript": {files{
			"app/a.ts":         "import {\n  B, type I,\n} from '@m/lib'\nimport './a.css'\nconst fs = require('fs')\nexport class A<T extends X> extends B<T> implements I, J {\n  private p() {}\n}\n",
			"lib/package.json": `{"name": "@m/lib"}`, "lib/src/b.ts": "export class B {}\nclass Own { f() {} }\n",
		}, []string{"app: types A[B] [I J]; API A; imports [lib/src] [fs]; by []", "lib/src: types B[] [], Own[] []; API B; imports [] []; by [app]"}},
		"Java": {files{
			"a/A.java": "package m.a;\nimport java.util.List;\nimport static m.b.B.f;\npublic class A extends B implements Comparable<A> {\n  void own() {}\n}\n",
			"b/B.java": "package m.b;\npublic interface B {\n  void f();\n}\n",
		}, []string{"a: types A[B] [Comparable]; API A; imports [b] [java.util]; by []", "b: types B[] []; API B B.f; imports [] []; by [a]"}},
		"Rust": {files{
			"app/main.rs": "use my_lib::S;\n", "lib/Cargo.toml": "[package]\nname = 'my-lib'\n", "lib/build.rs": "",
			"lib/src/lib.rs": "pub struct S;\nimpl Iterator for S {\n    type Item = u8;\n}\npub(crate) fn own() {}\n",
		}, []string{
			"app: types ; API ; imports [lib/src] []; by []", "lib: types ; API ; imports [] []; by []",
			"lib/src: types S[] [Iterator]; API S; imports [] []; by [app]",
		}},
		"C++": {
			files{"a/a.cc": "#include <map>\n#include \"b/b.h\"\n", "a/a.h": "class A : public B {};\n", "b/b.h": "struct B {};\n"},
			[]string{"a: types A[B] []; API A; imports [b] [map]; by []", "b: types B[] []; API B; imports [] []; by [a]"},
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, summaries(t, analysis.Approximate, "", c.tree)) })
	}
}

func TestComponentsStayInTheWorkspace(t *testing.T) {
	_, err := analysis.FindComponents(t.Context(), open(t, nil), analysis.ComponentsOptions{Path: ".."})
	require.ErrorIs(t, err, workspace.ErrOutside)
}
