package edit

import (
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
)

// Evidence is what code found out about a change. None of it comes from the model.
type Evidence struct {
	// Command is the check that ran. From names the manifest that it was taken from, if nobody gave it.
	Command string `json:"command,omitempty"`
	From    string `json:"from,omitempty"`
	// Failure says why the check failed, and Withheld why a change that passed it was not applied.
	Failure  string `json:"failure,omitempty"`
	Withheld string `json:"withheld,omitempty"`

	// Passed counts the tests that pass with the change. The lists below are empty, and this is 0, for a
	// check whose results cannot be read test by test.
	Passed int `json:"passed"`
	// Fixed failed before and pass now. StillFailing fail with and without the change, and Failing only with it.
	Fixed        []string `json:"fixed,omitempty"`
	StillFailing []string `json:"still_failing,omitempty"`
	Failing      []string `json:"failing,omitempty"`
	// Rewritten failed before and pass now, but the change edits their file, so that shows nothing.
	Rewritten []string `json:"rewritten,omitempty"`
	// Flaky failed once, and passed when they were run again on the same files.
	Flaky []string `json:"flaky,omitempty"`
	// Added are the new tests, and NoLongerRun those that ran before and are now skipped, renamed or gone.
	Added       []AddedTest `json:"added,omitempty"`
	NoLongerRun []string    `json:"no_longer_run,omitempty"`
	// TestFilesChanged has the existing tests, and the check's configuration, that the change touches.
	TestFilesChanged []string `json:"test_files_changed,omitempty"`

	// NotChecked says what the check did not cover, or why there was none.
	NotChecked []string `json:"not_checked,omitempty"`
	// LeftOut has the files that the model made and that are no part of the change, such as build products
	// and protected files.
	LeftOut []string `json:"left_out,omitempty"`
}

// An AddedTest is a new test that passes with the change.
type AddedTest struct {
	Name    string  `json:"name"`
	Without Without `json:"without_change"`
}

// Without says what an added test does when it is run without the rest of the change.
type Without string

// Only a test that fails without the change shows that the change does something.
const (
	FailsWithout  Without = "fails"
	PassesWithout Without = "passes"
	// CannotRunWithout is a test that does not build or load, as when it calls a new function.
	CannotRunWithout Without = "cannot_run"
)

// String lists the evidence, a fact on each line.
func (e Evidence) String() string {
	var text strings.Builder
	list := func(label string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&text, "- %s: %s\n", label, phrase.List(names))
		}
	}
	if e.Command != "" {
		fmt.Fprintf(&text, "- Command: `%s`", e.Command)
		if e.From != "" {
			fmt.Fprintf(&text, ", from %s", e.From)
		}
		if e.Passed > 0 {
			fmt.Fprintf(&text, " (%s passed)", phrase.Count(e.Passed, "test"))
		}
		text.WriteString("\n")
	}
	added := map[Without][]string{}
	for _, test := range e.Added {
		added[test.Without] = append(added[test.Without], test.Name)
	}
	list("Fixed", e.Fixed)
	list("Failed before and pass now, but their file was edited", e.Rewritten)
	list("Added, and fail without the change", added[FailsWithout])
	list("Added, and cannot run without the change", added[CannotRunWithout])
	list("Added, but pass either way and so prove nothing", added[PassesWithout])
	list("Failing", e.Failing)
	list("Still failing, as before the change", e.StillFailing)
	list("Flaky, and passed when run again", e.Flaky)
	list("No longer run", e.NoLongerRun)
	list("Test files changed", e.TestFilesChanged)
	list("Left out of the change", e.LeftOut)
	for _, gap := range e.NotChecked {
		fmt.Fprintf(&text, "- Not checked: %s\n", gap)
	}
	return text.String()
}
