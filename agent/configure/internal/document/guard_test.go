package document

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each result complies with its template, and is what a matcher that guesses would give.
func TestTheGuardRefusesAResultThatLostAValue(t *testing.T) {
	const staging = "kind: A\nmetadata: {name: n, namespace: staging}\n"
	const prod = "kind: A\nmetadata: {name: n, namespace: prod}\n"
	for before, result := range map[string]string{
		"updates: [{package-ecosystem: gomod, directory: /}]": "updates: [{package-ecosystem: docker, directory: /}]",
		"volumeMounts: [{name: c, mountPath: /a}]":            "volumeMounts: [{name: c, mountPath: /b}]",
		"l: [{host: a, port: 1}]":                             "l: [{host: b, port: 1}]",
		staging:                                               prod,
		"tolerations: [{key: k, operator: Exists}]":           "tolerations: [{key: k, operator: Equal}]",
		"runs: {steps: [{run: r, working-directory: a}]}":     "runs: {steps: [{run: r, working-directory: b}]}",
		"taints: [{key: k, effect: NoSchedule}]":              "taints: [{key: k, effect: NoExecute}]",
		"port: 80":                                            "port: 443\nspring.profiles: prod",
		"select: [E, F]":                                      "select: [S]",
		"e: [USER=me]":                                        "e: [TZ=UTC]",
		"on: push":                                            "on: {pull_request: }",
		"a: 1\nb: 1":                                          "a: 1",
		"l: [a, b]":                                           "l: [b, a]",
	} {
		after := parse(t, YAML, result)
		assert.ErrorContains(t, checkNothingLost(parse(t, YAML, before), after, template(t, after)), "would also change", before)
	}
}
