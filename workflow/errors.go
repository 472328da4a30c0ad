package workflow

import "github.com/tenon-go/tenon/runs"

// The errors of a workflow, for errors.Is.
var (
	// ErrInvalid is a workflow that cannot run as it is defined, or a step's helper used elsewhere.
	ErrInvalid = runs.NewError("invalid_workflow", "invalid workflow")
	// ErrTimeout is a step that failed after its [StepOptions.Timeout] had passed.
	ErrTimeout = runs.NewError("step_timeout", "the step timed out")
	// ErrRepeatLimit is a [Repeat] whose last round did not meet the condition.
	ErrRepeatLimit = runs.NewError("repeat_limit", "the rounds ran out before the condition was met")
)
