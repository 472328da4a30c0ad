package configure_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/runs"
)

func TestRunOutcome(t *testing.T) {
	with := func(file configure.Result) *configure.Report {
		return &configure.Report{Files: []configure.Result{{Status: configure.Compliant}, file}}
	}
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			with(configure.Result{Status: configure.Compliant}), with(configure.Result{Status: configure.Updated}),
		},
		runs.OutcomeFailed: {
			with(configure.Result{Status: configure.Missing}), with(configure.Result{Status: configure.Drifted, ByModel: true}),
			&configure.Report{Proposed: true, Patch: "diff", Files: []configure.Result{{Status: configure.Updated}}},
		},
		runs.OutcomeNotChecked: {
			&configure.Report{}, with(configure.Result{Status: configure.Failed}),
			with(configure.Result{Status: configure.Compliant, ByModel: true}),
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
