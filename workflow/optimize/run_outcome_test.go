package optimize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/optimize"
)

func TestRunOutcome(t *testing.T) {
	var partial optimize.Summary
	partial.Behaviour.Failure = "no answer"
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			&optimize.Report{Outcome: optimize.Faster},
		},
		runs.OutcomeFailed: {
			&optimize.Report{Outcome: optimize.NoPatch, Trials: []optimize.Trial{{}}}, partial,
		},
		runs.OutcomeNotChecked: {
			&optimize.Report{Outcome: optimize.Unmeasured}, &optimize.Report{Outcome: optimize.NoPatch}, optimize.Summary{},
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
