package recipe

import "github.com/tenon-go/tenon/runs"

// RunOutcome is passed if the best recipe reproduces the example and every holdout, and failed if it does
// not. It is not checked if it reproduces what was scored, but some files were [Report.Unscored].
func (r *Report) RunOutcome() runs.Outcome { return runOutcome(r.Found(), len(r.Unscored) == 0) }

// RunOutcome is as for a [Report]. A recipe that was run on no example is not checked.
func (v *Validation) RunOutcome() runs.Outcome {
	return runOutcome(v.Found(), len(v.Examples) > 0 && len(v.Unscored) == 0)
}

// RunOutcome is failed if the model gave no usable tree. It is never passed, because nothing checks its words.
func (t Intents) RunOutcome() runs.Outcome { return runOutcome(len(t.Failures) > 0, false) }

// RunOutcome is failed if anything needs mending.
func (c Checkup) RunOutcome() runs.Outcome { return runOutcome(c.Found(), len(c.Checks) > 0) }

func runOutcome(found, covered bool) runs.Outcome {
	switch {
	case found:
		return runs.OutcomeFailed
	case covered:
		return runs.OutcomePassed
	}
	return runs.OutcomeNotChecked
}
