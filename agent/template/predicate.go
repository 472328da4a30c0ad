package template

import (
	"maps"
	"slices"
	"strings"
)

// comparisonTests maps the tests that take one argument to their operators.
var comparisonTests = map[string]string{
	"eq": "==", "equalto": "==", "==": "==", "ne": "!=", "!=": "!=",
	"lt": "<", "lessthan": "<", "<": "<", "le": "<=", "<=": "<=",
	"gt": ">", "greaterthan": ">", ">": ">", "ge": ">=", ">=": ">=", "in": "in",
	"sameas": "==", "divisibleby": "%",
}

// kindTests maps tests to the kinds of value, as describe names them, that pass.
var kindTests = map[string][]string{
	"none": {"none"}, "boolean": {"a boolean"}, "integer": {"an integer"}, "float": {"a float"},
	"number": {"a boolean", "an integer", "a float"}, "string": {"a string"}, "mapping": {"a mapping"},
	"callable": {"a macro"}, "iterable": {"a string", "a list", "a mapping"}, "sequence": {"a string", "a list", "a mapping"},
}

var otherTests = []string{"defined", "undefined", "true", "false", "even", "odd", "lower", "upper"}

// test fails unless a test has this name.
func (p position) test(name string) {
	if comparisonTests[name] == "" && kindTests[name] == nil && !slices.Contains(otherTests, name) {
		p.failUnknown("test", name, slices.Concat(otherTests, slices.Collect(maps.Keys(comparisonTests)), slices.Collect(maps.Keys(kindTests))))
	}
}

func testsPresence(test string) bool { return test == "defined" || test == "undefined" }

func (r *renderer) applyTest(in any, a arguments) bool {
	r.test(a.callee)
	if operator := comparisonTests[a.callee]; operator != "" {
		in, other := defined(in), r.parameters(a, "other").required("other")
		if a.callee == "sameas" && describe(in) != describe(other) {
			return false
		}
		return truthy(r.operate(operator, in, other)) != (operator == "%")
	}
	r.parameters(a)
	if testsPresence(a.callee) {
		_, missing := in.(*undefined)
		return missing == (a.callee == "undefined")
	}
	switch in = defined(in); a.callee {
	case "true", "false":
		flag, ok := in.(bool)
		return ok && flag == (a.callee == "true")
	case "even", "odd":
		return truthy(r.operate("%", in, 2)) == (a.callee == "odd")
	case "lower", "upper":
		text := r.text(in)
		r.spendOn(text)
		isLower, isUpper := text == strings.ToLower(text), text == strings.ToUpper(text)
		return isLower != isUpper && isLower == (a.callee == "lower")
	}
	return slices.Contains(kindTests[a.callee], describe(in))
}
