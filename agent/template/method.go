package template

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"
)

var (
	mappingMethods = []string{"get", "items", "keys", "values"}
	listMethods    = []string{"count", "index"}
	gonjaMethods   = strings.Fields(`capitalize isalnum isalpha isdigit islower isspace isupper lower
		partition removeprefix removesuffix rpartition splitlines title upper`)
	textMethods = strings.Fields(`center count endswith find format join ljust lstrip replace rjust rsplit rstrip split
		startswith strip zfill`)
)

func (r *renderer) method(owner any, a arguments) any {
	var known []string
	switch v := owner.(type) {
	case string:
		r.spendOn(v)
		if slices.Contains(gonjaMethods, a.callee) {
			return r.gonjaMethod(v, a)
		}
		if slices.Contains(textMethods, a.callee) {
			return r.textMethod(v, a)
		}
		known = slices.Concat(gonjaMethods, textMethods)
	case nil, *dict:
		if known = mappingMethods; slices.Contains(known, a.callee) {
			return r.mappingMethod(r.mapping(v, a.callee), a)
		}
	case []any, tuple:
		if known = listMethods; slices.Contains(known, a.callee) {
			return r.listMethod(r.items(v), a)
		}
	}
	if slices.Contains([]string{"append", "extend", "pop", "update"}, a.callee) {
		r.failf("values cannot be changed, so there is no %s: use a namespace(), as in {%% set ns.found = ns.found + [item] %%}", a.callee)
	}
	r.failUnknown("method of "+describe(owner), a.callee, slices.Clone(known))
	return nil
}

func (r *renderer) mappingMethod(d *dict, a arguments) any {
	if a.callee == "get" {
		p := r.parameters(a, "key", "default")
		if value, ok := d.get(p.required("key")); ok {
			return value
		}
		return p.given["default"]
	}
	r.parameters(a)
	r.spendOn(d)
	switch a.callee {
	case "keys":
		return d.keys
	case "values":
		return each(d.keys, func(key any) any { return d.values[key] })
	}
	return d.pairs()
}

func (r *renderer) listMethod(items []any, a arguments) int {
	wanted := r.parameters(a, "value").required("value")
	count := 0
	for i, item := range items {
		if r.equal(item, wanted) {
			if a.callee == "index" {
				return i
			}
			count++
		}
	}
	if a.callee == "index" {
		r.failf("index: the value is not in the list")
	}
	return count
}

func (r *renderer) gonjaMethod(text string, a arguments) any {
	if a.callee == "splitlines" {
		r.spend(strings.Count(text, "\n"))
	}
	fn, _ := builtins.Methods.Str.Get(a.callee)
	result, err := fn(text, exec.AsValue(text), r.forGonja(a))
	if err != nil {
		r.failf("%s: %w", a.callee, err)
	}
	return r.fromGonja(a.callee, exec.AsValue(result))
}

func (r *renderer) textMethod(text string, a arguments) any {
	switch a.callee {
	case "join":
		return r.join(r.pass(r.parameters(a, "items").required("items")), text)
	case "replace":
		return r.replace(text, a)
	case "split", "rsplit":
		return r.split(text, r.parameters(a, "sep", "maxsplit"))
	case "center", "ljust", "rjust":
		p := r.parameters(a, "width", "fillchar")
		return r.pad(text, a.callee, p.integer("width", 0), p.text("fillchar", " "))
	case "zfill":
		return r.zeroFill(text, r.parameters(a, "width").integer("width", 0))
	case "format":
		return r.formatBraces(text, a)
	case "strip", "lstrip", "rstrip":
		cut := unicode.IsSpace
		if p := r.parameters(a, "chars"); p.get("chars") != nil {
			chars := p.text("chars", "")
			cut = func(c rune) bool { r.spendOn(chars); return strings.ContainsRune(chars, c) }
		}
		if a.callee != "rstrip" {
			text = strings.TrimLeftFunc(text, cut)
		}
		if a.callee != "lstrip" {
			text = strings.TrimRightFunc(text, cut)
		}
		return text
	}
	p := r.parameters(a, "text")
	wanted := p.required("text")
	switch a.callee {
	case "count":
		return strings.Count(text, p.text("text", ""))
	case "find":
		if before, _, found := strings.Cut(text, p.text("text", "")); found {
			return utf8.RuneCountInString(before)
		}
		return -1
	}
	has := strings.HasPrefix
	if a.callee == "endswith" {
		has = strings.HasSuffix
	}
	if options, ok := asList(wanted); ok {
		return slices.ContainsFunc(r.pass(options), func(option any) bool { return has(text, r.text(option)) })
	}
	return has(text, p.text("text", ""))
}

var spaces = regexp.MustCompile(`[\s\v\x{85}\p{Z}]+`)

func (r *renderer) split(text string, p parameters) []any {
	separator, limit := p.text("sep", " "), p.integer("maxsplit", -1)
	if separator == "" {
		r.failf("the separator of %s cannot be empty", p.callee)
	}
	var gaps [][]int
	if p.get("sep") == nil {
		if text = strings.TrimSpace(text); text == "" {
			return nil
		}
		gaps = spaces.FindAllStringIndex(text, maxItems+1)
	} else {
		for at := 0; len(gaps) <= maxItems; at += len(separator) {
			next := strings.Index(text[at:], separator)
			if next < 0 {
				break
			}
			at += next
			gaps = append(gaps, []int{at, at + len(separator)})
		}
	}
	r.allowItems(len(gaps)+1, 1)
	if limit >= 0 && limit < len(gaps) {
		if p.callee == "rsplit" {
			gaps = gaps[len(gaps)-limit:]
		}
		gaps = gaps[:limit]
	}
	var parts []any
	start := 0
	for _, gap := range gaps {
		parts, start = append(parts, text[start:gap[0]]), gap[1]
	}
	return append(parts, text[start:])
}
