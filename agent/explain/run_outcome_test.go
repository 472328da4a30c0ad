package explain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/runs"
)

func TestRunOutcome(t *testing.T) {
	verified := []explain.Citation{{Verified: true}}
	good, bad := &explain.Answer{Text: "Yes.", Citations: verified}, &explain.Answer{Text: "Yes.", Citations: []explain.Citation{{Verified: true}, {}}}
	uncited := &explain.Answer{Text: "Yes."}
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			good, explain.Dialogue{good, good},
		},
		runs.OutcomeFailed: {
			bad, explain.Dialogue{bad, uncited, good},
		},
		runs.OutcomeNotChecked: {
			uncited, explain.Dialogue{}, explain.Dialogue{uncited, good}, &explain.Answer{NoModel: true},
			&explain.Answer{Text: "Yes.\n\n[cut off]", Citations: verified},
			&explain.Answer{Text: "Yes.", Citations: verified, Concluded: true},
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
