package edit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Status says how a request ended.
type Status string

// Only Applied has changed any file.
const (
	Applied  Status = "applied"
	Proposed Status = "proposed"
	// Unchanged is a model that saw nothing to change. A check, if there is one, passed.
	Unchanged Status = "unchanged"
	// NeedsInput is a model that has questions.
	NeedsInput Status = "needs_input"
	// Answered is the status of [Session.Ask].
	Answered Status = "answered"
	// Failed goes with an error.
	Failed Status = "failed"
)

func (s Status) outcome() string {
	switch s {
	case Applied:
		return "Your last changes were applied."
	case Proposed, Failed:
		return "Your last changes were not applied."
	}
	return ""
}

// Result is the outcome of one request.
type Result struct {
	Status Status `json:"status"`
	// Outcome is what the check found, and Evidence the facts behind that.
	Outcome  runs.Outcome `json:"outcome,omitempty"`
	Evidence Evidence     `json:"evidence,omitzero"`
	// Analysis, Summary and Questions are the model's words, which nothing has checked.
	Analysis   string                `json:"analysis,omitempty"`
	Operations []workspace.Operation `json:"operations"`
	Summary    string                `json:"summary,omitempty"`
	Questions  []string              `json:"questions"`
	// Diff has the patch and its base commit.
	workspace.Diff
	// Check is how the check command ended on this change, or nil if none ran. A detected check may exit
	// with an error for tests that failed before, and still pass.
	Check *shell.Result `json:"check,omitempty"`
	// Attempts counts the changes that were tried.
	Attempts int             `json:"attempts,omitempty"`
	Metrics  metrics.Summary `json:"metrics"`
}

func newResult() *Result {
	return &Result{Status: Failed, Outcome: runs.OutcomeFailed, Operations: []workspace.Operation{}, Questions: []string{}}
}

func (r *Result) apply(ctx context.Context, ws *workspace.Workspace) error {
	if r.Status != Proposed {
		return nil
	}
	if _, err := ws.ApplyDiff(ctx, r.Diff); err != nil {
		r.Status, r.Outcome = Failed, runs.OutcomeFailed
		return err
	}
	r.Status = Applied
	return nil
}

// RunOutcome makes the outcome that of a run which returns r.
func (r *Result) RunOutcome() runs.Outcome {
	if r.Outcome == "" && (r.Status == Failed || r.Status == NeedsInput) { // A stored result may have none.
		return runs.OutcomeFailed
	}
	return r.Outcome
}

func (r *Result) brief() string {
	return cmp.Or(strings.TrimSpace(r.Summary+"\n"+strings.Join(r.Questions, "\n")), string(r.Status))
}

// Terminal returns the model's summary, what the program did and checked, and the patch.
func (r *Result) Terminal() string { return paragraphs(r.report(), r.Patch) }

// Markdown is Terminal with the patch in a fence.
func (r *Result) Markdown() string {
	if r.Patch == "" {
		return r.Terminal()
	}
	return paragraphs(r.report(), markdown.Fence("diff", r.Patch))
}

func (r *Result) report() string {
	files := strings.Join(r.Paths(), ", ")
	var did, checked string
	switch r.Status {
	case Answered:
		return r.Summary
	case NeedsInput:
		return paragraphs(r.Summary, "Nothing was changed. These questions are open:\n- "+strings.Join(r.Questions, "\n- "))
	case Applied:
		did = "Changed " + files + "."
	case Proposed:
		did = "Proposed, and not applied, a change to " + files + "."
	default:
		did = "Nothing was changed."
	}
	switch {
	case r.Check == nil:
		checked = "No check ran."
	case r.Evidence.Withheld != "":
		checked = "The check cannot be trusted: " + r.Evidence.Withheld + "."
	case r.Check.ExitCode > 0 && r.Evidence.From == "":
		checked = fmt.Sprintf("The check failed with exit code %d:\n%s", r.Check.ExitCode, r.Check.Output)
	case r.Evidence.Failure != "" || r.Check.ExitCode != 0 && r.Evidence.From == "":
		checked = fmt.Sprintf("The check failed: %s.\n%s", cmp.Or(r.Evidence.Failure, "it was stopped"), r.Check.Output)
	case r.Outcome == runs.OutcomeNotChecked:
		checked = "The change was not checked."
	case len(r.Evidence.StillFailing) > 0:
		checked = "The check passed in that no test newly fails. It has " + phrase.Count(len(r.Evidence.StillFailing), "failing test") + " as before."
	default:
		checked = "The check passed."
	}
	var nested, tried string
	if r.Status == Failed && r.Patch != "" {
		tried = "This was tried:"
	} else if len(r.Submodules) > 0 {
		nested = "Changes in these submodules need commits of their own: " + strings.Join(r.Submodules, ", ")
	}
	return paragraphs(r.Summary, did+" "+checked, r.Evidence.String(), nested, tried)
}

// ExportFormats returns the extensions that [Result.Export] takes.
func (*Result) ExportFormats() []string { return []string{".patch", ".diff"} }

// Export writes the patch, byte for byte.
func (r *Result) Export(w io.Writer, _ string) error {
	_, err := io.WriteString(w, r.Patch)
	return err
}

// paragraphs joins the parts that are not empty, each ending in a newline.
func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if strings.TrimSpace(part) != "" {
			kept = append(kept, strings.TrimSuffix(part, "\n")+"\n")
		}
	}
	return strings.Join(kept, "\n")
}
