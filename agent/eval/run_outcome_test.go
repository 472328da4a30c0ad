package eval_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/runs"
)

func TestRunOutcome(t *testing.T) {
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			&eval.Report{Complete: true, PassRate: 1}, &eval.Comparison{Verdict: eval.Better}, &eval.Comparison{Verdict: eval.Same},
		},
		runs.OutcomeFailed: {
			&eval.Comparison{Verdict: eval.Worse, Unpaired: []string{"a"}},
		},
		runs.OutcomeNotChecked: {
			&eval.Report{PassRate: 1}, &eval.Report{Complete: true, PassRate: 0.9},
			&eval.Comparison{Verdict: eval.Noise}, &eval.Comparison{Verdict: eval.Same, Unpaired: []string{"a"}},
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
