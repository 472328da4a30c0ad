package outline_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/outline"
)

func Example() {
	o := outline.Of("cart.py", []byte(`class Cart:
    # Cents.
    @property
    def total(self) -> int:
        return sum(self.prices)
`))
	def, _ := o.Enclosing(5)
	fmt.Println(o.Language, o.Exact)
	fmt.Println(def.Kind, def.Qualified(), def.Doc, def.Start, def.End, def.Signature)
	// Output:
	// Python false
	// method Cart.total 2 3 5 def total(self) -> int
}

// samples has source and its outline: kind, name, lines, and + for what is exported.
var samples = map[string][2]string{
	"a.go": {"package a\n\n// T is.\ntype T[K any] struct {\n\ta int // }\n}\nconst (\n\tA, b = 1, `\n}`\n)\nfunc (t *T[K]) M() interface{} {\n\treturn '}'\n}\nfunc asm()\n",
		"struct T 4-6+, constant A 8-9+, constant b 8-9, method T.M 11-13+, function asm 14-14"},
	"a.py": {"@deco(\n  1)\nclass A(B):\n    async def f(\n        x,\n    ):\n        '''\ndef no(): pass\n'''\n        def inner(): pass\n\n    # note\n    def _g(self): return [\n1]\nx = 1\n",
		"class A 1-14+, method A.f 4-10+, method A._g 13-14"},
	"a.jsx": {"export const f = async (a) => {\n  return <p>Don't {`}${'}'}`}</p>\n}\nconst re = /[/{]/\nclass A {\n  #p() {}\n  static q = () => 1\n}\n;(function () {\n  function g() {}\n})()\nA.prototype.h = function () {}\n",
		"function f 1-3+, constant re 4-4, class A 5-8, method A.#p 6-6, method A.q 7-7+, function g 10-10, method A.h 12-12"},
	"a.ts": {"export interface I<T> extends J, K {\n  m(): void\n}\nexport type U =\n  | A\n  | B\nfunction f<T extends { a: 1 }>(): { b: 2 } {\n}\nexport type * from './x'\n",
		"interface I 1-3+, method I.m 2-2+, type U 4-6+, function f 7-8"},
	"A.java": {"@X(a = {1})\npublic enum A {\n  B(1), C(2) { int g() { return 1; } };\n  A(int x) {}\n  public static <T> List<T> f() throws E {\n  }\n  int y = h(1);\n}\n",
		"enum A 1-8+, method A.g 3-3, method A.A 4-4, method A.f 5-6+"},
	"a.kt": {"data class A(val x: Int)\nprivate fun <T> List<T>.f() =\n  \"${g(\"}\")}\"\nclass B {\n  companion object {\n    fun `a b`() {}\n  }\n}\nexpect class C() {\n  fun size(): Long\n  fun reset()\n}\n",
		"class A 1-1+, function f 2-3, class B 4-8+, method B.a b 6-6+, class C 9-12+, method C.size 10-10+, method C.reset 11-11+"},
	"a.rs": {"#[derive(X)]\npub struct S<'a>(&'a str);\nimpl<'a> fmt::Display for S<'a> {\n    pub const fn f() -> char { r#\"\"}\"#; '{' }\n}\n/* /* */ fn no() {} */\nmacro_rules! m { () => {} }\n",
		"struct S 1-2+, impl S 3-5+, method S.f 4-4+, macro m 7-7"},
	"a.c": {"#define M(x) { \\\n  x\ntypedef struct { int a; } T;\nstatic struct s *\nf(void)\n{\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\nint g(int);\nint (*p)(void) = 0;\n",
		"macro M 1-2+, struct T 3-3+, function f 4-13, function g 14-14+"},
	"a.cc": {"namespace n {\ntemplate <class T = int>\nclass API A : public B<T> {\n  void p();\n public:\n  A() : x{1} {\n  }\n  bool operator<(A) const { return R\"(})\"; }\n};\nA::~A() {}\n}\n",
		"module n 1-11+, class n.A 2-9+, method A.p 4-4, method A.A 6-7+, method A.operator< 8-8+, method A.~A 10-10+"},
	"a.cs": {"namespace N.M;\n[X]\npublic class A<T> where T : class {\n  public int P { get; } = 1;\n  (int, int) F() => G(@\"\\\"\"}\");\n}\n",
		"module N.M 1-1+, class A 2-6+, property A.P 4-4+, method A.F 5-5"},
	"a.rb": {"module M\n  class A < B\n    def self.ok?\n      <<~T\nend\n      T\n    rescue E\n    end\n    private\n    def ==(o) = %w(\n)\n  end\nend\n",
		"module M 1-13+, class M.A 2-12+, method A.ok? 3-8+, method A.== 10-11"},
	"a.ex": {"defmodule A.B do\n  @doc \"\"\"\n  def no\n  \"\"\"\n  def f!(x) do\n    ~r/\"/\n  end\n  defp g(?\"),\n    do: 1\nend\n",
		"module A.B 1-10+, function A.B.f! 5-7+, function A.B.g 8-9"},
	"a.sol": {"contract C is D {\n  event E(uint a);\n  constructor() {}\n  function f() internal returns (uint) {\n  }\n}\n",
		"contract C 1-6+, event C.E 2-2+, method C.constructor 3-3+, method C.f 4-5"},
}

func brief(o outline.Outline) string {
	var all []string
	for _, d := range o.Definitions {
		text := fmt.Sprintf("%s %s %d-%d", d.Kind, d.Qualified(), d.Start, d.End)
		if d.Exported {
			text += "+"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func TestEachLanguageHoweverItIsSaved(t *testing.T) {
	for name, sample := range samples {
		o := outline.Of(name, []byte(sample[0]))
		assert.Equal(t, sample[1], brief(o), name)
		assert.Equal(t, name == "a.go", o.Exact, name)
		assert.Equal(t, o.Definitions, outline.Scan(name, []byte(sample[0])).Definitions, name)
		assert.Equal(t, o, outline.Of(strings.ToUpper(name), []byte("\xEF\xBB\xBF"+strings.ReplaceAll(sample[0], "\n", "\r\n"))), name)
	}
}

func TestWhatMisleadsAScanner(t *testing.T) {
	for _, c := range [][3]string{
		{"a.kt", "package a.internal\n\nclass A\n", "class A 3-3+"},
		{"a.js", "x = y.default\nclass A {\n  [Symbol.iterator]() {}\n}\n", "class A 2-4, method A.[Symbol.iterator] 3-3+"},
		{"a.ts", "import { type T, u } from 'x'\nconst o = {\n  f: (n) => n < 3,\n  g() {},\n}\n", "constant o 2-5, function o.f 3-3+, function o.g 4-4+"},
		{"a.rb", "class A\n  def f\n<<-T\nx\nT\n  end\n  R = /\n    '\n  /x\n  def @b.g; end\nX = 1\nend\n", "class A 1-12+, method A.f 2-6+, method A.g 10-10+"},
		{"a.js", "const f = (a) =>\n  a &&\n  a.b\ni++\nclass A {}\n", "function f 1-3, class A 5-5"},
		{"a.cc", "struct A {\n  A& operator>>=(int) { return *this; }\n  void f() {}\n};\n", "struct A 1-4+, method A.operator>>= 2-2+, method A.f 3-3+"},
		{"a.rs", "pub(crate) fn f() {}\n", "function f 1-1"},
	} {
		assert.Equal(t, c[2], brief(outline.Of(c[0], []byte(c[1]))), c[1])
	}
}

func TestBrokenGoIsScanned(t *testing.T) {
	o := outline.Of("a.go", []byte("package a\nvar x = 1 // trailing\n// One.\n/* Two.\n\n*/\nfunc F(\n\ta int, // why\n) { if }\n"))
	assert.False(t, o.Exact)
	require.Len(t, o.Definitions, 2)
	assert.Equal(t, outline.Definition{Name: "F", Kind: outline.Function, Doc: 3, Start: 7, Line: 7, End: 9, Signature: "func F(a int)", Exported: true}, o.Definitions[1])
	_, ok := o.Enclosing(1)
	assert.False(t, ok)
	assert.Zero(t, outline.Of("notes.txt", []byte("def f(): pass")))
}

func TestBlankKeepsPlaces(t *testing.T) {
	assert.Equal(t, "f(\" ')     \ng", string(outline.Blank("a.py", []byte("f('x') # no\r\ng"))))
}

// Work that grew with the square of these inputs would not finish.
func TestRepetitionIsLinear(t *testing.T) {
	for name := range samples {
		for _, unit := range []string{"{", "(", "a<", `'\`, "=/[", "`${", `"#{`, "class a {", "/**/", "a,", "<<A ", "#if\n{\n#else\n", "#define a(\n", "def a(\n", "x = {a:"} {
			checkInvariants(t, name, strings.Repeat(unit, 100_000/len(unit)))
		}
	}
}

func checkInvariants(t *testing.T, name, src string) {
	lines := strings.Count(src, "\n") + 1
	for _, o := range []outline.Outline{outline.Of(name, []byte(src)), outline.Scan(name, []byte(src))} {
		previous := 1
		for _, d := range o.Definitions {
			if d.Doc < 1 || !slices.IsSorted([]int{d.Doc, d.Start, d.Line, d.End, lines}) || d.Start < previous || d.Name == "" || !utf8.ValidString(d.Signature) {
				t.Fatalf("%s: %+v", name, d)
			}
			previous = d.Start
		}
	}
}

func FuzzOf(f *testing.F) {
	names := slices.Sorted(maps.Keys(samples))
	for i, name := range names {
		f.Add(uint8(i), samples[name][0])
	}
	f.Fuzz(func(t *testing.T, language uint8, src string) {
		name := names[int(language)%len(names)]
		checkInvariants(t, name, src)
		if !strings.ContainsAny(src, "\r\uFEFF") {
			require.Equal(t, outline.Of(name, []byte(src)), outline.Of(name, []byte("\uFEFF"+strings.ReplaceAll(src, "\n", "\r\n"))))
		}
	})
}
