package document

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/textfile"
)

func parse(t require.TestingT, format, text string) *Document {
	d, err := Parse(format, text)
	require.NoError(t, err, text)
	return d
}

func TestRepairChangesOnlyWhatDiffers(t *testing.T) {
	for _, c := range []struct{ name, format, have, want, result string }{
		{"scalar", YAML, "# top\né: ü\nb:   1   # why\nc: x\n", "b: 2", "# top\né: ü\nb:   2   # why\nc: x\n"},
		{"quotes", YAML, "a: 'x''y'\nb: \"x\\\"\"\nc: x\n", "a: it's\nb: z\nc: 'true'", "a: 'it''s'\nb: \"z\"\nc: \"true\"\n"},
		{"no final newline", YAML, "a: 1", "b: 2", "a: 1\nb: 2"},
		{"indentation", YAML, "a:\n    b: 1 # one\nl:\n- x\n", "a: {c: 2}\nd:\n e:\n  - 1", "a:\n    b: 1 # one\n    c: 2\nl:\n- x\nd:\n    e:\n    - 1\n"},
		{"empty value", YAML, "a: # later\nb:\n", "a:\n  c: 1\nb: 2", "a: # later\n  c: 1\nb: 2\n"},
		{"flow", YAML, "a: {b: 1, args: [x, y]} # k\n", "a:\n  d: 'p, q'\n  args: [x]", "a: {b: 1, args: [x], d: 'p, q'} # k\n"},
		{"folded plain", YAML, "a: one\n  two\nb: 1\n", "a: x", "a: x\nb: 1\n"},
		{"block scalar", YAML, "a: | # s\n    one\n    # two\nb: 1\n", "a: \"x\\ny\\n\"", "a: | # s\n    x\n    y\nb: 1\n"},
		{"block scalar to number", YAML, "a: >- # s\n  one\nb: 1\n", "a: 3", "a: 3 # s\nb: 1\n"},
		{"after kept lines", YAML, "a: |+\n  one\n\n", "b: 1", "a: |+\n  one\n\nb: 1\n"},
		{"named items", YAML, "e:\n  - name: B\n    v: 1\n  - name: A # a\n    v: 1\n", "e: [{name: A, v: 2}, {name: C}]", "e:\n  - name: B\n    v: 1\n  - name: A # a\n    v: 2\n  - name: C\n"},
		{"unnamed items", YAML, "p:\n- {port: 9, to: 9}\n- {port: 80, to: 1}\n", "p: [{port: 80, to: 2}]", "p:\n- {port: 9, to: 9}\n- {port: 80, to: 1}\n- port: 80\n  to: 2\n"},
		{"another step stays", YAML, "s:\n- uses: a/go@v5\n- run: lint\n", "s: [{uses: a/git@v4}, {run: test}]", "s:\n- uses: a/go@v5\n- run: lint\n- uses: a/git@v4\n- run: test\n"},
		{"another version", YAML, "runs:\n steps:\n - uses: a/go@v5\n - uses: a/git@main\n", "runs: {steps: [{uses: a/git@v4}]}", "runs:\n steps:\n - uses: a/go@v5\n - uses: a/git@v4\n"},
		{"the only item", YAML, "r:\n- {host: old, k: 1}\n", "r: [{host: new}]", "r:\n- {host: old, k: 1}\n- host: new\n"},
		{"comments", JSONC, "// \"t\n{\n  /* a */ \"a\": /* v */ 1, // one\n  \"u\": \"//x,]\", /* two\n  lines */\n}\n", `{"a": 2, "b": 3 /* why */}`, "// \"t\n{\n  /* a */ \"a\": /* v */ 2, // one\n  \"u\": \"//x,]\", /* two\n  lines */\n  \"b\": 3,\n}\n"},
		{"no trailing comma", JSONC, "{\n  \"args\": [1, /* k */ 2],\n  \"a\": 1 // one\n}\n", `{"args": [1], "b": 2}`, "{\n  \"args\": [1 /* k */ ],\n  \"a\": 1, // one\n  \"b\": 2\n}\n"},
		{"only comments", JSONC, "{\n  \"o\": {\n    // \"a\": 0\n  }\n}\n", `{"o": {"a": 1}}`, "{\n  \"o\": {\n    // \"a\": 0\n    \"a\": 1\n  }\n}\n"},
		{"arguments", YAML, "a:\n  - x # first\n  - z # last\n", "a: [x, w, z]", "a:\n  - x # first\n  - w\n  - z # last\n"},
		{"emptied list", YAML, "args:\n  - x\n  - z\nb: 1\n", "args: []", "args: []\nb: 1\n"},
		{"documents", YAML, "kind: B\nmetadata: {name: n}\nv: 1\n---\nkind: A\nmetadata: {name: n}\nv: 1\n", "kind: A\nmetadata: {name: n}\nv: 2\n---\nkind: C\n", "kind: B\nmetadata: {name: n}\nv: 1\n---\nkind: A\nmetadata: {name: n}\nv: 2\n---\nkind: C\n"},
		{"only comments", YAML, "# soon\n", "a: 1", "# soon\na: 1\n"},
		{"merge key", YAML, "base: &b\n  x: 1\nuse:\n  <<: *b\n", "use: {x: 2}", "base: &b\n  x: 1\nuse:\n  <<: *b\n  x: 2\n"},
		{"alias", YAML, "a: &v 1\nb: *v\n", "b: 2", "a: &v 1\nb: 2\n"},
		{"anchor and alias", YAML, "a: &v 1\nb: *v\n", "a: 2\nb: 2", "a: &v 2\nb: *v\n"},
		{"tag", YAML, "a: !Ref x\nb: !Ref y\n", "a: !Sub z\nb: y", "a: !Sub z\nb: y\n"},
		{"scalar", JSON, `{"port":80}`, `{"port": 81, "a": "<é>"}`, `{"port":81,"a":"<é>"}`},
		{"tabs", JSON, "{\n\t\"a\": {}\n}\n", `{"a": {"b": 1}, "c": [1]}`, "{\n\t\"a\": {\n\t\t\"b\": 1\n\t},\n\t\"c\": [\n\t\t1\n\t]\n}\n"},
		{"long number", JSON, `{"id": 9007199254740995, "f": 1.0}`, `{"id": 9007199254740996, "f": 1}`, `{"id": 9007199254740996, "f": 1.0}`},
		{"list", JSON, "{\"args\": [\n 1,\n 2,\n 3\n]}", `{"args": [1]}`, "{\"args\": [\n 1\n]}"},
		{"tables", TOML, "# t\n[a]\nx = 'o' # k\n\n[b]\n", "r = 1\n[a]\nx = \"n\"\ny = 2\n[b]\nz = 1\n[c.d]\ne = 1", "r = 1\n\n# t\n[a]\nx = 'n' # k\ny = 2\n\n[b]\nz = 1\n\n[c.d]\ne = 1\n"},
		{"inline and dotted", TOML, "a = { x = 1, d.e = 1 }\nb.x = 1\nc = 1\n", "[a]\ny = 2\nd.f = 2\n[b]\ny = 2", "a = { x = 1, d.e = 1, y = 2, d.f = 2 }\nb.x = 1\nb.y = 2\nc = 1\n"},
		{"implied table", TOML, "[a.b]\nx = 1\n", "a.y = 2", "[a.b]\nx = 1\n\n[a]\ny = 2\n"},
		{"array of tables", TOML, "[[s]]\nname = 'a'\n[[s]]\nname = 'b'\n[z]\n", "[[s]]\nname = 'c'\n[[s]]\nname = 'a'\n[s.tls]\non = true", "[[s]]\nname = 'c'\n\n[[s]]\nname = 'a'\n\n[s.tls]\non = true\n[[s]]\nname = 'b'\n[z]\n"},
		{"array", TOML, "a = [\n  1, # one\n]\n", "a = [1, 2]", "a = [\n  1, # one\n  2,\n]\n"},
		{"export", Env, "export A=1 # k\nexport B=\"x\"\n", "A='a b'\nB=y\nC=3", "export A='a b' # k\nexport B=\"y\"\nexport C=3\n"},
		{"last assignment", Env, "A=2\nA=1\nE= # none\n", "A=2\nE=x", "A=2\nA=2\nE=x # none\n"},
		{"references", Env, "A='$HOME'\nB=$HOME\n", "A=$HOME\nB='$HOME'", "A=\"$HOME\"\nB='$HOME'\n"},
		{"legacy bytes", Env, "# caf\xE9\nretries=1\n", "retries=2", "# caf\xE9\nretries=2\n"},
	} {
		t.Run(c.format+" "+c.name, func(t *testing.T) {
			for _, saved := range []func(string) string{
				strings.Clone,
				func(s string) string { return textfile.BOM + strings.ReplaceAll(s, "\n", "\r\n") },
			} {
				have, want := parse(t, c.format, saved(c.have)), parse(t, c.format, c.want)
				assert.NotEmpty(t, compare(t, have, want))
				result, err := Repair(t.Context(), have, template(t, want))
				require.NoError(t, err)
				assert.Empty(t, compare(t, parse(t, c.format, result), want))
				if strings.Contains(c.have, "\n") {
					assert.Equal(t, saved(c.result), result)
				} else {
					assert.Equal(t, have.bom+c.result, result)
				}
			}
		})
	}
}

func TestRepairKeepsMixedLineEnds(t *testing.T) {
	result, err := Repair(t.Context(), parse(t, YAML, "a:\r\n  b: 1\r\nc: 3\n"), template(t, parse(t, YAML, "a: {b: 9, x: 1}\nd: 4")))
	require.NoError(t, err)
	assert.Equal(t, "a:\r\n  b: 9\r\n  x: 1\r\nc: 3\nd: 4\n", result)
}

func TestRepairRefusesToChangeOtherValues(t *testing.T) {
	for _, c := range []struct{ have, want, message string }{
		{"a: &v 1\nb: *v\n", "a: 2", "would also change b"},
		{"a: {keep: 1}\n", "a: 2", "would discard"},
		{"a: !!str 1\n", "a: 2", "a is written in a form"},
	} {
		_, err := Repair(t.Context(), parse(t, YAML, c.have), template(t, parse(t, YAML, c.want)))
		assert.ErrorContains(t, err, c.message)
	}
}

func TestCompareNamesKeys(t *testing.T) {
	have := parse(t, YAML, "kind: B\n---\nkind: A\nmetadata: {name: n}\nc: [{name: x, p: [{q: 1}]}]")
	want := parse(t, YAML, "kind: A\nmetadata: {name: n, a.b: 1}\nc: [{name: x, p: [{q: 2}]}]\n---\nkind: C")
	assert.Equal(t, []Difference{{Key: `A/n:metadata."a.b"`, Missing: true, Wanted: "1"}, {Key: "A/n:c[name=x].p[0]", Missing: true}, {Key: "C", Missing: true}}, compare(t, have, want))
}

func TestParseNamesTheCause(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := 'b'; i <= 'z'; i++ {
		laughs += strings.NewReplacer("N", string(i), "P", string(i-1)).Replace("N0: &N0 [*P0, *P0]\n")
	}
	for _, c := range []struct{ format, text, message string }{
		{YAML, "a: 1\na: 2", `line 2: the key "a" is given twice`},
		{YAML, "a: &a [*a]", "contains itself"},
		{YAML, laughs, "aliases expanded"},
		{YAML, "a: 1\n# caf\xE9", "line 2: it is not UTF-8"},
		{JSON, "{\n\"a\": 1,\n}", "line 3"},
		{JSON, "", "line 1"},
		{JSONC, "/* a\n*/ {} /* open", "line 2"},
		{YAML, "a: 1\rb: 2", "CR alone"},
		{TOML, "a = 1\nb =", "line 2"},
		{Env, "\xFF\xFEA\x00", "UTF-16"},
		{Env, "A=1\nB=\"hunter2", "line 2: the quote of B is not closed"},
		{XML, "<a>\n<b></a>", "line 2: element <b> closed by </a>"},
		{XML, "<a/><b/>", "second root"},
		{XML, strings.Repeat("<a>", 1002), "nested over"},
		{INI, "a=1\n[b", "line 2"},
		{Properties, "a=\\u12", "line 1"},
		{Env, "hunter2", "line 1: expected NAME=value"},
	} {
		_, err := Parse(c.format, c.text)
		require.ErrorContains(t, err, c.message)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzRepair(f *testing.F) {
	f.Add("a: &x {b: 1, c: [1, 'y']} # k\nd: *x\ne: |+ # k\n  t\n\nf:\n- !t g\n-\n? h\n: [i: 1]\nj:\n  <<: *x\n", "a: {c: [2]}\nd: {z: 1}\ne: 1\nf: []\nh: [{k: 1}]\nj: {b: 2}")
	f.Add("a.b = 1\nc = { d.e = [1, 2] }\n[[f]]\nname = 'x'\n[g.h]\n", "a.z = 1\nc.d.e = []\ng.i = 1\n[[f]]\nname = 'y'")
	f.Add(`{"a": [1, {"name": "x"}], "b": {}}`, `{"a": [{"name": "x", "c": null}], "b": {"d": [2]}}`)
	f.Add("{\"a\": [1, /* k */], // k\n\"b\": {/**/}}", `{"a": [], "b": {"d": 2}, "c": 1,}`)
	f.Add("export A='1' # k\nB=\n", "A=\"$x\\n\"\nB=2\nC=3")
	f.Add("<a x='1'><bs><b>1</b></bs><c/></a>", `<a y="2"><bs><b>2</b></bs><c><d>1</d></c></a>`)
	f.Add("k\n[a]\nb = 1\n  2\nc:\n", "k=1\n[a]\nb=3\nc=\n 1\n[d]")
	f.Fuzz(func(t *testing.T, text, source string) {
		for _, format := range []string{YAML, JSON, JSONC, TOML, Env, Properties, INI, XML} {
			have, err := Parse(format, text)
			want, templateErr := Parse(format, source)
			if err != nil || templateErr != nil {
				continue
			}
			if result, err := Repair(t.Context(), have, template(t, want)); err == nil {
				require.Empty(t, compare(t, parse(t, format, result), want))
			}
		}
	})
}

func template(t require.TestingT, want *Document) *Template {
	prepared, err := NewTemplate(want, Rules{})
	require.NoError(t, err)
	return prepared
}

func compare(t require.TestingT, have, want *Document) []Difference {
	differences, err := Compare(have, template(t, want))
	require.NoError(t, err)
	return differences
}

func TestTOMLMayHaveManyKeysInSmallTables(t *testing.T) {
	const tables = 10_001
	d := parse(t, TOML, strings.Repeat("[[package]]\nname = 'a'\n", tables))
	assert.Len(t, d.Root.Members[0].Get("package").Members, tables)
}
