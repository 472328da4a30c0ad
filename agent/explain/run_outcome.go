package explain

import (
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

// RunOutcome is failed if the answer has [Answer.Misses], and passed if it is whole and has citations.
// An answer that cites nothing, was cut off or was [Answer.Concluded] is not checked.
func (a *Answer) RunOutcome() runs.Outcome {
	switch {
	case len(a.Misses()) > 0:
		return runs.OutcomeFailed
	case len(a.Citations) == 0 || a.Concluded || strings.HasSuffix(a.Text, cutOffMark):
		return runs.OutcomeNotChecked
	}
	return runs.OutcomePassed
}

// RunOutcome is failed if any answer has failed, and passed if every answer has passed.
func (d Dialogue) RunOutcome() runs.Outcome {
	switch {
	case d.Found():
		return runs.OutcomeFailed
	case len(d) == 0 || slices.ContainsFunc(d, func(a *Answer) bool { return a.RunOutcome() != runs.OutcomePassed }):
		return runs.OutcomeNotChecked
	}
	return runs.OutcomePassed
}
