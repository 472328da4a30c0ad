package eval

import "github.com/tenon-go/tenon/runs"

// RunOutcome is passed if the evaluation is complete and every trial passed. Otherwise it is not checked: a
// score alone sets no bar to fail. To hold it against an earlier one, use [Compare].
func (r *Report) RunOutcome() runs.Outcome {
	if r != nil && r.Complete && r.PassRate == 1 {
		return runs.OutcomePassed
	}
	return runs.OutcomeNotChecked
}

// RunOutcome is failed for [Worse], and passed for [Better] or [Same] if every case was paired. [Noise] shows
// nothing either way, and is not checked.
func (c *Comparison) RunOutcome() runs.Outcome {
	switch {
	case c == nil:
	case c.Verdict == Worse:
		return runs.OutcomeFailed
	case (c.Verdict == Better || c.Verdict == Same) && len(c.Unpaired) == 0:
		return runs.OutcomePassed
	}
	return runs.OutcomeNotChecked
}
