package tune

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/metrics"
)

// Report is the outcome of a tuning. It survives JSON.
type Report struct {
	// Label is that of the tuner's Eval.
	Label string `json:"label,omitempty"`
	// Prompt is the best on validation, and is Baseline if no candidate was kept.
	Prompt   string `json:"prompt"`
	Baseline string `json:"baseline"`
	// Complete says that the search ended and the test was run. Stopped says why the tuning ended.
	Complete bool   `json:"complete"`
	Stopped  string `json:"stopped"`
	// Split has the ids of the cases in each part.
	Split      map[eval.Split][]string `json:"split"`
	Candidates []Candidate             `json:"candidates"`
	// Validation chose the prompt, and so flatters it. Test did not.
	Validation Pair `json:"validation"`
	Test       Pair `json:"test"`
	// Gain compares the two reports of Test. It is nil unless the tuning is Complete, and may be a loss.
	Gain *eval.Comparison `json:"gain"`
	// Leaked names the test cases whose expected answers Prompt seems to hold. They took no part in choosing it.
	Leaked  []string        `json:"leaked,omitempty"`
	Summary metrics.Summary `json:"summary"`
}

// Pair is the baseline and the best prompt on the same cases. Both are nil until they have been measured.
type Pair struct {
	Before *eval.Report `json:"before"`
	After  *eval.Report `json:"after"`
}

// Outcome is what became of a candidate.
type Outcome string

// The outcomes.
const (
	Kept Outcome = "kept" // it became the best prompt
	// Reverted is one that was tried and was no better. If it is the best on some validation case, it
	// may still be a parent.
	Reverted Outcome = "reverted"
	Refused  Outcome = "refused" // it was not tried
)

// Candidate is one proposed prompt.
type Candidate struct {
	// Number counts from 1. A Parent of 0 is the baseline.
	Number  int     `json:"number"`
	Parent  int     `json:"parent"`
	Prompt  string  `json:"prompt"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Validation is its mean there, if it came so far.
	Validation *float64 `json:"validation,omitempty"`
}

func (r *Report) promptOf(number int) string {
	if number == 0 {
		return r.Baseline
	}
	return r.Candidates[number-1].Prompt
}

func (r *Report) leakNotice() string {
	return "the prompt seems to hold expected answers of these test cases, so the gain may be overstated: " + strings.Join(r.Leaked, ", ")
}

// Markdown returns the gain, the figures before and after, each candidate's fate and the change to the prompt.
func (r *Report) Markdown() string {
	var page strings.Builder
	page.WriteString("# Tuning\n\n")
	switch {
	case r.Gain == nil:
		page.WriteString("**Incomplete:** the test was not finished, so no gain is claimed.\n")
	case r.Prompt == r.Baseline:
		fmt.Fprintf(&page, "No candidate was better, so the prompt is unchanged. Its mean on the test cases is %.3f.\n", r.Gain.Before)
	default:
		page.WriteString("On test cases that the proposer never saw:\n\n" + r.Gain.Markdown())
	}
	notes := fmt.Sprintf("Cases: %d train, %d validation, %d test\nStopped: %s\nWork: %v\n",
		len(r.Split[eval.Train]), len(r.Split[eval.Validation]), len(r.Split[eval.Test]), r.Stopped, r.Summary)
	if r.Label != "" {
		notes += "Measured: " + r.Label + "\n"
	}
	if first := r.Validation.Before; first != nil && first.Labels != "" {
		notes += "Expected answers: " + first.Labels + "\n"
	}
	if r.Leaked != nil {
		notes += "Warning: " + r.leakNotice() + "\n"
	}
	page.WriteString("\n" + markdown.Block("text", notes))
	r.Test.write(&page, "Test")
	r.Validation.write(&page, "Validation")
	if len(r.Candidates) > 0 {
		var fates strings.Builder
		for _, c := range r.Candidates {
			fmt.Fprintf(&fates, "%d, from %v: %s: %s\n", c.Number, &contender{number: c.Parent}, c.Outcome, c.Reason)
		}
		page.WriteString("\n## Candidates\n\n" + markdown.Block("text", fates.String()))
	}
	if r.Prompt != r.Baseline {
		page.WriteString("\n## The change\n\n" + markdown.Block("diff", udiff.Unified("baseline", "tuned", r.Baseline, r.Prompt)))
	}
	return page.String()
}

func (p Pair) write(page *strings.Builder, heading string) {
	if p.Before == nil {
		return
	}
	reports := []*eval.Report{p.Before}
	if p.After.Label != p.Before.Label {
		reports = append(reports, p.After)
	}
	page.WriteString("\n## " + heading + "\n\n" + eval.History(reports...))
}
