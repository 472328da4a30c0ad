package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxTraceSteps = 100
	maxStepBytes  = 300
)

// Step is one thing that a subject did: a tool call or, if Tool is empty, a warning. Its texts are cut
// at 300 bytes and end in "…" then; the journal has them whole.
type Step struct {
	Tool string `json:"tool,omitempty"`
	// Arguments is empty for a call that was made before a resume.
	Arguments string `json:"arguments,omitempty"`
	// Text is the result, the error or the warning.
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// String returns the step on one line.
func (s Step) String() string {
	switch {
	case s.Tool == "":
		return "warning: " + phrase.OneLine(s.Text)
	case s.Failed:
		return phrase.OneLine(s.Tool + " " + s.Arguments + " failed: " + s.Text)
	}
	return phrase.OneLine(s.Tool + " " + s.Arguments + " gave: " + s.Text)
}

type tracer struct {
	mu        sync.Mutex
	steps     []Step
	left      int
	arguments map[string]string
	hurried   bool
}

func (t *tracer) Observe(ctx context.Context, e metrics.Event) {
	if e.Kind != metrics.ToolStart && e.Kind != metrics.ToolEnd && e.Kind != metrics.Warning {
		return
	}
	call := runs.IdempotencyKey(ctx) // Unlike a position, a call has one outside a run too.
	t.mu.Lock()
	defer t.mu.Unlock()
	step := Step{Text: clip.Short(e.Text, maxStepBytes)}
	switch e.Kind {
	case metrics.ToolStart:
		if t.arguments == nil {
			t.arguments = map[string]string{}
		}
		t.arguments[call] = step.Text
		return
	case metrics.ToolEnd:
		step.Tool, step.Arguments = e.Name, t.arguments[call]
		delete(t.arguments, call)
		if e.Err != nil {
			step.Text, step.Failed = clip.Short(e.Err.Error(), maxStepBytes), true
		}
	default:
		t.hurried = t.hurried || errors.Is(e.Err, runs.ErrBudget)
	}
	if len(t.steps) < maxTraceSteps {
		t.steps = append(t.steps, step)
	} else {
		t.left++
	}
}

func (t *tracer) finish() (steps []Step, hurried bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if steps = slices.Clone(t.steps); t.left > 0 {
		steps = append(steps, Step{Text: fmt.Sprintf("%d more steps are left out", t.left)})
	}
	return steps, t.hurried
}
