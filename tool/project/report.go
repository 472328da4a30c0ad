package project

import (
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/tool/shell"
)

// A Report is how a run of a suite ended. It survives JSON.
type Report struct {
	// Result has the output as a person would see it: clipped, redacted, without colour, and with paths
	// relative to the workspace.
	shell.Result
	End End `json:"end"`
	// Tests is sorted by ID. It is empty if the command is no test runner.
	Tests    []Test        `json:"tests,omitempty"`
	Duration time.Duration `json:"duration"`
}

// End says whether a suite ran to its end.
type End string

const (
	// Finished says nothing of whether the tests passed.
	Finished End = "finished"
	// TimedOut comes with the exit code -1, and with the tests that were reported in time.
	TimedOut End = "timed_out"
	// NotStarted means that a program or a dependency is missing, or that the disk is full.
	NotStarted End = "not_started"
)

// Status is how one test ended.
type Status string

// An expected failure counts as Skipped.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Test is the result of one test, subtest or set of parameters.
type Test struct {
	// ID is unique in its report, and the same in every run and copy.
	ID string `json:"id"`
	// Name is the ID without a subtest, parameters or a doctest's line number.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Output says why the test failed.
	Output string `json:"output,omitempty"`
	// Broken marks a package, file or crate that did not build, load or finish. Its Status is Failed.
	Broken bool `json:"broken,omitempty"`
	// Path is the test's file or, in Go, its folder, from the top of the workspace. It is empty if not known.
	Path string `json:"path,omitempty"`
	// Selector is what the runner selects the test by: its function, or its class in Java.
	Selector string `json:"selector,omitempty"`
}

func broken(id, path, output string) Test {
	return Test{ID: id, Name: id, Status: Failed, Broken: true, Path: path, Output: output}
}

// numbered tells apart the tests of one report that have the same ID.
func numbered(tests []Test) []Test {
	seen := map[string]int{}
	for i, test := range tests {
		if seen[test.ID]++; seen[test.ID] > 1 {
			tests[i].ID = fmt.Sprintf("%s #%d", test.ID, seen[test.ID])
		}
	}
	return tests
}

// merged gives a test that ran several times its worst result.
func merged(tests []Test) (once []Test) {
	rank := func(t Test) int { return slices.Index([]Status{Skipped, Passed, Failed}, t.Status) }
	at := map[string]int{}
	for _, test := range tests {
		if i, seen := at[test.ID]; !seen {
			at[test.ID], once = len(once), append(once, test)
		} else if rank(test) > rank(once[i]) {
			once[i] = test
		}
	}
	return once
}
