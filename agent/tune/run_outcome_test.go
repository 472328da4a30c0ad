package tune_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/tune"
	"github.com/tenon-go/tenon/runs"
)

func TestRunOutcome(t *testing.T) {
	better := &eval.Comparison{Verdict: eval.Better}
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			&tune.Report{Complete: true, Gain: better},
		},
		runs.OutcomeNotChecked: {
			&tune.Report{}, &tune.Report{Complete: true, Gain: better, Leaked: []string{"a"}},
			&tune.Report{Complete: true, Gain: &eval.Comparison{Verdict: eval.Noise}},
			&tune.Report{Complete: true, Gain: &eval.Comparison{Verdict: eval.Worse}},
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
