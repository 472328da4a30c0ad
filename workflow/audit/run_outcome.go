package audit

import "github.com/tenon-go/tenon/runs"

// RunOutcome is failed if [Report.Found] is true, which includes an incomplete audit. It is not checked in a
// dry run, if no file was in scope, or if there are findings and no [Request.FailOn] to judge them by. Otherwise it is passed.
func (r Report) RunOutcome() runs.Outcome {
	switch {
	case r.Found():
		return runs.OutcomeFailed
	case r.Estimate != nil || len(r.Files) == 0 || r.FailOn == "" && len(r.Findings) > 0:
		return runs.OutcomeNotChecked
	}
	return runs.OutcomePassed
}
