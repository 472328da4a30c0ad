package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/audit"
)

func TestRunOutcome(t *testing.T) {
	files, medium := []string{"a.go"}, []audit.Finding{{Severity: "medium"}}
	for want, results := range map[runs.Outcome][]runs.OutcomeReporter{
		runs.OutcomePassed: {
			audit.Report{Detector: "review", Files: files},
			audit.Report{Detector: "review", Files: files, Findings: medium, FailOn: "high"},
		},
		runs.OutcomeFailed: {
			audit.Report{Detector: "review", Files: files, Findings: medium, FailOn: "medium"},
			audit.Report{Detector: "review", Files: files, Unread: []audit.Gap{{File: "a.go"}}},
			audit.Report{Detector: "review", Files: files, Stopped: "budget"},
		},
		runs.OutcomeNotChecked: {
			audit.Report{Detector: "review"},
			audit.Report{Detector: "review", Files: files, Findings: medium},
		},
	} {
		for _, result := range results {
			assert.Equal(t, want, result.RunOutcome(), "%#v", result)
		}
	}
}
