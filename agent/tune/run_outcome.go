package tune

import (
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/runs"
)

// RunOutcome is passed if the prompt is better beyond chance on the test cases, and holds none of their
// answers. Otherwise no gain has been shown, and it is not checked.
func (r *Report) RunOutcome() runs.Outcome {
	if r.Complete && r.Gain != nil && r.Gain.Verdict == eval.Better && len(r.Leaked) == 0 {
		return runs.OutcomePassed
	}
	return runs.OutcomeNotChecked
}
