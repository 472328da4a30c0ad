package configure

import (
	"slices"

	"github.com/tenon-go/tenon/runs"
)

// RunOutcome is failed if a file is left missing or drifted, and passed if code found or made every file
// compliant. With a file that gave an error, or that only a model judged, it is not checked.
func (r *Report) RunOutcome() runs.Outcome {
	switch {
	case r.Found():
		return runs.OutcomeFailed
	case r == nil || len(r.Files) == 0 || slices.ContainsFunc(r.Files, func(f Result) bool { return f.Status == Failed || f.ByModel }):
		return runs.OutcomeNotChecked
	}
	return runs.OutcomePassed
}
