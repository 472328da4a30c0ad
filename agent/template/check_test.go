package template_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/template"
)

type stamp struct {
	At time.Time `json:"at"`
}

type task struct {
	stamp
	Title  string `json:"title"`
	Note   string `json:"note,omitempty"`
	Secret string `json:"-"`
	Next   *task  `json:"next"`
	Plain  int
}

type plan struct {
	Tasks  []task           `json:"tasks"`
	ByName map[string]*task `json:"by_name"`
	Extra  any              `json:"extra"`
	Raw    json.RawMessage  `json:"raw"`
}

var (
	known      = map[string]reflect.Type{"p": reflect.TypeFor[*plan](), "loose": nil}
	checkFiles = map[string]string{
		"good": "{{ t.title }}", "bad": "{{ t.titel }}", "lib": "{% macro show(t) %}{{ t.title }}{% endmacro %}",
		"base": "{% block b %}{{ replaced }}{% endblock %}{{ heading }}",
	}
)

func TestCheckFindsTypos(t *testing.T) {
	for source, want := range map[string][2]string{
		"{{ p.taks }}":            {"p.taks", "p.tasks"},
		"{{ lose }}":              {"lose", "loose"},
		"{{ p['taks'] }}":         {"p.taks", "p.tasks"},
		"{{ p.tasks.title }}":     {"p.tasks.title", ""},
		"{{ p.tasks[0].Secret }}": {"p.tasks[0].Secret", ""},
		"{% if false %}{{ p.tasks[0].next.next.Title }}{% endif %}":                   {"p.tasks[0].next.next.Title", "p.tasks[0].next.next.title"},
		"{% for t in p.tasks %}{{ t.titel }}{% endfor %}":                             {"t.titel", "t.title"},
		"{% for t in p.tasks[1:]|sort(attribute='title') %}{{ t.titel }}{% endfor %}": {"t.titel", "t.title"},
		"{% for k, t in p.by_name.items() %}{{ t.titel }}{% endfor %}":                {"t.titel", "t.title"},
		"{% for k, ts in p.tasks|groupby('title') %}{{ ts[0].titel }}{% endfor %}":    {"ts[0].titel", "ts[0].title"},
		"{% for t in p.tasks %}{% include 'bad' %}{% endfor %}":                       {"t.titel", "t.title"},
		"{% for t in p.tasks %}{{ loop.indx }}{% endfor %}":                           {"loop.indx", "loop.index"},
		"{% for item in p.tasks %}{% endfor %}{{ item }}":                             {"item", ""},
		"{% set t = p.tasks|first %}{{ t.titel }}":                                    {"t.titel", "t.title"},
		"{% macro m(t) %}{{ t.titel }}{% endmacro %}{{ m(p.by_name.any) }}":           {"t.titel", "t.title"},
		"{% import 'lib' as lib %}{{ lib.shw(1) }}":                                   {"lib.shw", "lib.show"},
		"{{ p.tasks|map(attribute='next.titel')|join }}":                              {"item.next.titel", "item.next.title"},
		"{{ p.tasks[0].title.uper() }}":                                               {"p.tasks[0].title.uper", "p.tasks[0].title.upper"},
		"{% if hint is defined %}{{ lose }}{% endif %}":                               {"lose", "loose"},
		"{% if hint is defined %}{% endif %}{{ hint }}":                               {"hint", ""},
		"{{ hint|default(lose) }}":                                                    {"lose", "loose"},
	} {
		var got *template.UndefinedError
		if assert.ErrorAs(t, parse(t, source, checkFiles).Check(known), &got, source) {
			assert.Equal(t, want, [2]string{got.Name, got.Nearest}, source)
		}
	}
}

func TestCheckRaisesNoFalseAlarm(t *testing.T) {
	for _, source := range []string{
		"{{ loose.a.b[0].c }} {{ p.extra.a }} {{ p.raw.a }} {{ p.by_name.any.title }} {{ p.tasks[0].at }} {{ p.tasks[0].Plain }}",
		"{% for t in p.tasks if t.note %}{{ loop.index }}{% include 'good' %}{% endfor %}",
		"{% for k in p.by_name %}{{ k.upper() }}{{ p.by_name[k].title }}{% endfor %}",
		"{% for g in p.tasks|groupby('title') %}{{ g.grouper }}{{ g.list[0].title }}{{ g[1][0].title }}{% endfor %}",
		"{% for pair in p.by_name|items %}{{ pair[0].upper() }}{{ pair[1].title }}{% endfor %}",
		"{% if hint is defined and hint.a %}{{ hint.b }}{% endif %}{{ hint if hint is defined }}{{ hint is defined and hint }}",
		"{% if p.x is not defined %}{% else %}{{ p.x }}{% endif %}{% if 'y' in p %}{{ p.y }}{% endif %}{% if p.get('z') %}{{ p.z }}{% endif %}",
		"{{ hint|default('') }}{{ p.x.y|d(1) }}{{ a|default(b)|default(1) }}{% if hint|default(false) %}{{ hint }}{% endif %}",
		"{% if hint is undefined %}{% set hint = 1 %}{% endif %}{{ hint }}",
		"{% if loose %}{% set v = p %}{% else %}{% set v = p.tasks[0] %}{% endif %}{{ v.title }}",
		"{% set p = {'a': 1} %}{{ p.a }}{% set a, b = 1, 2 %}{{ b }}{% set s %}x{% endset %}{{ s }}{% with w = 1 %}{{ w }}{% endwith %}",
		"{% macro a() %}{{ b() }}{{ later }}{% endmacro %}{% macro b() %}{% endmacro %}{% set later = 1 %}{{ a() }}",
		"{% macro m(x) %}{{ caller(x) }}{% endmacro %}{% call(y) m(1) %}{{ y.z }}{% endcall %}",
		"{% macro m(t) %}{{ t.title if t is mapping else t }}{% endmacro %}{{ m(p.tasks[0].title) }}",
		"{% macro m() %}{{ v }}{% endmacro %}{% if loose %}{% set v = 1 %}{{ m() }}{% endif %}",
		"{% from 'lib' import show %}{{ show(p.tasks[0]) }}{{ range(3) }}{% set ns = namespace(n=1) %}{% set ns.n = ns.n %}",
		"{% extends 'base' %}{% set heading = 1 %}{% block b %}{% endblock %}",
		"{{ p.tasks|selectattr('x', 'defined')|map(attribute='x') }}{{ p.tasks|map(attribute='x', default=1) }}",
	} {
		assert.NoError(t, parse(t, source, checkFiles).Check(known), source)
	}
}

func TestCheckReportsEveryFindingOnce(t *testing.T) {
	err := parse(t, "{% macro m() %}{{ lose }}{% endmacro %}{{ m() }}{{ m() }}\n{{ p.taks }}", nil).Check(known)
	require.EqualError(t, err, `t.md:1: "lose" is undefined (did you mean "loose"?)`+"\n"+`t.md:2: "p.taks" is undefined (did you mean "p.tasks"?)`)
}

func TestNames(t *testing.T) {
	source := "{% set a = z %}{{ a }}{% for x in xs %}{{ loop.index }}{% include 'good' %}{% endfor %}{{ hint|default(range(2)) }}" +
		"{% if a %}{% set maybe = 1 %}{% endif %}{{ maybe }}"
	assert.Equal(t, []string{"hint", "maybe", "t", "xs", "z"}, parse(t, source, checkFiles).Names())
}
