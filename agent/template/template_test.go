package template_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/template"
)

type vars = map[string]any

func parse(t testing.TB, source string, files map[string]string) *template.Template {
	parsed, err := template.Parse("t.md", source, withFiles(files))
	require.NoError(t, err, source)
	return parsed
}

func assertRenders(t *testing.T, want, source string, values any) {
	t.Helper()
	got, err := render(t, source, nil, values)
	if assert.NoError(t, err, source) {
		assert.Equal(t, want, got, source)
	}
}

func TestFreshAndResumedValuesRenderAlike(t *testing.T) {
	fresh := struct {
		Size  int     `json:"size"`
		ID    int64   `json:"id"`
		Most  uint64  `json:"most"`
		Bytes float64 `json:"bytes"`
	}{1500000, 9007199254740995, math.MaxUint64, 1500000}
	saved, err := json.Marshal(fresh)
	require.NoError(t, err)
	var generic any
	decoder := json.NewDecoder(strings.NewReader(string(saved)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&generic))
	for _, value := range []any{fresh, &fresh, json.RawMessage(saved), generic} {
		assertRenders(t, "1500000 9007199254740995 bytes=1500000 id=9007199254740995 most=18446744073709551615 size=1500000",
			"{{ v.size }} {{ v.id }}{% for k, x in v|items %} {{ k }}={{ x }}{% endfor %}", vars{"v": value})
	}
}

func TestEmptyGoValuesAreUsable(t *testing.T) {
	values := vars{"p": plan{}, "ts": []task{{}}}
	assertRenders(t, "0 empty", "{{ p.tasks|length }} {% for t in p.tasks %}{% else %}empty{% endfor %}{% for k in p.by_name.items() %}{% endfor %}", values)
	assertRenders(t, "[] False -", "[{% if ts[0].note %}x{% endif %}{{ ts[0].note }}] {{ ts[0].note is defined }} {{ ts[0].note|default('-') }}", values)
	assertRenders(t, "a[]", "{{ title }}[{{ note }}]", task{Title: "a"})
	assertRenders(t, "[1] 2", "{{ d.items }} {{ d.items()|length }}", vars{"d": vars{"items": []int{1}, "b": 1}})
}

func TestValuesWithNoJSONForm(t *testing.T) {
	values := vars{"f": func() {}, "n": 1}
	assertRenders(t, "1", "{{ n }}", values)
	_, err := render(t, "{{ f }}", nil, values)
	require.ErrorContains(t, err, "f has no JSON form")
	_, err = render(t, "", nil, []int{1})
	require.ErrorContains(t, err, "must be a map or a struct")
	_, err = render(t, "{{ v }}", nil, vars{"v": panicky{}})
	require.ErrorContains(t, err, "broken marshaler")
}

type panicky struct{}

func (panicky) MarshalJSON() ([]byte, error) { panic("broken marshaler") }

func TestValuesAreNeverRendered(t *testing.T) {
	const code = "os: ${{ matrix.os }} {% include 'x' %} {# {{ 7*7 }}\r\n"
	got, err := render(t, "{% macro m(x) %}{{ x }}{% endmacro %}{% set s %}{{ m(v) }}{% endset %}{% include 'i' %}",
		map[string]string{"i": "{{ s }}"}, vars{"v": code})
	require.NoError(t, err)
	assert.Equal(t, code, got)
}

func TestCodeSurvivesAsText(t *testing.T) {
	for _, code := range []string{
		`{"a": {"b": {"c": 1}}}`, `func f() { if x { g() }}`,
		`[]T{{1, 2}}`, `[]T{{1}}`, `[]T{{"a"}, {"b"}}`, `[]*pkg.T{{Name: "x"}}`, `[][]T{{{1, 2}}}`, `[]T{{a, b}}`, `[]T{{}}`,
		"[...]T{{\n\tA: &x,\n}}", `map[string][]T{"a": {{1, 2}}}`, `int m[2][2] = {{1,2},{3,4}};`, `style={{ color: 'red' }}`,
		`${#arr[@]} ${#name} ${#} ${#@} ${x#y}`, `## Title {#anchor}`, `printf("{%d}")`,
		`${{ matrix.os }}`, `${{ !cancelled() && github.ref == 'main' }}`, `${{ hashFiles('**/go.sum') }}`, `${{ steps.my-step.outputs.x }}`,
	} {
		assertRenders(t, code+" 1 ", code+" {{ n }} {# note #}", vars{"n": 1})
		assert.NoError(t, parse(t, code, nil).Check(nil), code)
	}
}

func TestTagsAmongBraces(t *testing.T) {
	for source, want := range map[string]string{
		`${{ n }}`: `$1`, `${{ job.cost }}`: `$2`, `{{{ n }}}`: `{1}`, `[]T{{ n }}`: `[]T1`,
		`[]T{{Name: "{{ n }}"}}`: `[]T{{Name: "1"}}`, `[]int{{{ n }}, 2}`: `[]int{1, 2}`, `${# note #}`: `$`,
		`{% raw %}{{ .Name }}{% endraw %}`: `{{ .Name }}`,
	} {
		assertRenders(t, want, source, vars{"n": 1, "job": vars{"cost": 2}})
	}
}

func TestAmbiguousBracesPointToRaw(t *testing.T) {
	for _, code := range []string{`{{ .Name }}`, `{{#each xs}}`, `[]T{{x}}`, `${{ other.os }}`, `${#x:-1}`, `{% comment %}`, `a {{ b`, `{%{a: 1}}`, `{{ n | }}`} {
		_, err := render(t, "\n"+code, nil, nil)
		assert.ErrorContains(t, err, "{% raw %}", code)
		assert.ErrorContains(t, err, "t.md:2:", code)
	}
}

func TestUndefinedGivesPlaceAndNearestName(t *testing.T) {
	files := map[string]string{"part.md": "{# a\nb #}\n{{ p.tasks[0].titel }}"}
	for source, want := range map[string][4]any{
		"a\r\n{{ plan_outptu }}":                   {"t.md", 2, "plan_outptu", "plan_output"},
		"{{ plan }}":                               {"t.md", 1, "plan", "plan_output"},
		"{{ p.Tasks }}":                            {"t.md", 1, "p.Tasks", "p.tasks"},
		"{% include 'part.md' %}":                  {"part.md", 3, "p.tasks[0].titel", "p.tasks[0].title"},
		"{{ p.tasks|map(attribute='titl')|join }}": {"t.md", 1, "item.titl", "item.title"},
		"{{ p.tasks[4] }}":                         {"t.md", 1, "p.tasks[4]", ""},
		"{{ unrelated }}":                          {"t.md", 1, "unrelated", ""},
	} {
		_, err := render(t, source, files, vars{"plan_output": 1, "p": plan{Tasks: []task{{}}}})
		var got *template.UndefinedError
		require.ErrorAs(t, err, &got, source)
		assert.ErrorIs(t, err, template.ErrUndefined)
		assert.Equal(t, want, [4]any{got.Template, got.Line, got.Name, got.Nearest})
	}
}

func TestParseRefuses(t *testing.T) {
	files := map[string]string{"a": "{% include 'b' %}", "b": "{% if x %}{% import './a' as a %}{% endif %}", "self": "{% extends 'self' %}", "leaf": ""}
	for source, want := range map[string]string{
		"{% include 'a' %}":                      "cycle: a -> b -> a",
		"{% extends 'self' %}":                   "cycle: self -> self",
		"{% include '../a' %}":                   "outside Options.FS",
		"{% include '/a' %}":                     "outside Options.FS",
		"{% include name %}":                     "one quoted path",
		"x{% extends 'leaf' %}":                  "must come first",
		"{% if 0 %}{{ x|uper }}":                 `unknown filter "uper" (did you mean "upper"?)`,
		"{{ xs|random }}":                        "unknown filter",
		"{{ x is defnied }}":                     `did you mean "defined"`,
		"\n{% for x in y %}":                     "t.md:2: {% for %} has no {% endfor %}",
		"{% raw %}":                              "has no {% endraw %}",
		"{% if x %}{% else if y %}":              `unexpected "if" after else`,
		"{% macro m() %}{{ m() }}{% endmacro %}": "cycle: m -> m",
		"{% macro a() %}{{ b() }}{% endmacro %}{% macro b() %}{{ a() }}{% endmacro %}":  "cycle: a -> b -> a",
		"{% macro m(f) %}{{ f(f) }}{% endmacro %}{{ m(m) }}":                            "cycle: m -> m",
		"{% if x %}{% macro m() %}{% call m() %}{% endcall %}{% endmacro %}{% endif %}": "cycle: m -> m",
	} {
		_, err := template.Parse("t.md", source, withFiles(files))
		assert.ErrorContains(t, err, want, source)
	}
	_, err := template.Parse("t.md", "{% include 'template.go' %}", template.Options{})
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLimits(t *testing.T) {
	files := map[string]string{"40": "x"}
	for i := range 40 {
		files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("{%% include '%d' %%}", i+1), 2)
	}
	const grow = "{%% set ns = namespace(v=%s) %%}{%% for i in range(200) %%}{%% set ns.v = %s %%}{%% endfor %%}{{ %s }}"
	for _, source := range []string{
		"{{ range(10 ** 12) }}", "{{ 'ab' * 10 ** 12 }}", "{{ [0] * 10 ** 12 }}", "{{ 9 ** (9 ** 9) }}",
		"{{ 'a'|center(10 ** 12) }}", "{{ 'a'|indent(10 ** 12) }}", "{{ [1]|batch(10 ** 12, 0) }}", "{{ '{:999999999}'.format(1) }}",
		"{{ ('a' * 100000)|replace('a', 'b' * 100000) }}", "{{ range(100000)|join('b' * 100000) }}",
		"{% for i in range(100000) %}{{ 'a' * 1000 }}{% endfor %}",
		"{% set r = range(100000) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}",
		"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
		"{% macro m(fs) %}{{ fs[0](fs) }}{% endmacro %}{{ m([m]) }}",
		fmt.Sprintf(grow, "'a'", "ns.v ~ ns.v", "1"), fmt.Sprintf(grow, "3", "ns.v * ns.v", "1"),
		fmt.Sprintf(grow, "[]", "[ns.v, ns.v]", "ns.v"), fmt.Sprintf(grow, "[]", "[ns.v, ns.v]", "ns.v == ns.v"),
		"{% include '0' %}", strings.Repeat("a", 2<<20), strings.Repeat("{% if 1 %}", 200), "{{ " + strings.Repeat("(", 5000),
	} {
		_, err := render(t, source, files, nil)
		assert.ErrorIs(t, err, template.ErrLimit, source[:min(len(source), 120)])
	}
}

func TestRenderHonoursItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := parse(t, "a", nil).Render(ctx, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestLineEndsAndBOMDoNotCount(t *testing.T) {
	const source, part = "a\n{% if true -%}\n{% include 'p' %}\n{% endif %}{% raw %}\n{% endraw %}{{ 'x\ny' }}\n", "b\nc\n"
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	clean, saved := parse(t, source, map[string]string{"p": part}), parse(t, windows(source), map[string]string{"p": windows(part)})
	for _, parsed := range []*template.Template{clean, saved} {
		got, err := parsed.Render(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, "a\nb\nc\n\nx\ny", got)
	}
	assert.Equal(t, clean.Fingerprint(), saved.Fingerprint())
	assert.NotEqual(t, clean.Fingerprint(), parse(t, source, map[string]string{"p": "other"}).Fingerprint())
	assert.NotEqual(t, clean.Fingerprint(), parse(t, source+".", map[string]string{"p": part}).Fingerprint())
}

func TestKeepTrailingNewline(t *testing.T) {
	parsed, err := template.Parse("app.env", "PORT={{ port }}\r\n", template.Options{KeepTrailingNewline: true})
	require.NoError(t, err)
	got, err := parsed.Render(t.Context(), map[string]int{"port": 80})
	require.NoError(t, err)
	assert.Equal(t, "PORT=80\n", got)
}

func TestConcurrentRenders(t *testing.T) {
	parsed := parse(t, "{% set ns = namespace(n=0) %}{% for i in range(n) %}{% set ns.n = ns.n + 1 %}{% endfor %}{{ ns.n|upper }}", nil)
	var wg sync.WaitGroup
	for n := range 32 {
		wg.Go(func() {
			got, err := parsed.Render(t.Context(), vars{"n": n})
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprint(n), got)
			assert.Error(t, parsed.Check(nil))
		})
	}
	wg.Wait()
}

func FuzzTemplate(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.Template, "{{ x }}")
	}
	f.Fuzz(func(t *testing.T, source, value string) {
		files := map[string]string{"item.j2": "{{ s }}", "base.j2": "{% block a %}{% endblock %}"}
		values := vars{"s": value, "n": 7, "xs": []string{"b", value}, "d": vars{"a": 1}, "ts": []task{{Title: value}}}
		first, err := render(t, source, files, values)
		if err != nil {
			require.NotRegexp(t, `^[\w.]+:\d+: panic: `, err.Error())
		}
		second, again := render(t, source, files, values)
		require.Equal(t, first, second)
		require.Equal(t, fmt.Sprint(err), fmt.Sprint(again))
	})
}
