package viewer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/runs"
)

// listed is a run in the list.
type listed struct {
	runs.State
	// Answered says that it only waits to be resumed.
	Answered bool
	Asked    string
}

// Word is the status, or "answered".
func (l listed) Word() string {
	if l.Answered {
		return "answered"
	}
	return string(l.Status)
}

// Checked is the outcome, unless it would only say that work which is still to be done was not checked.
func (l listed) Checked() runs.Outcome {
	if l.Answered || l.Outcome == runs.OutcomeNotChecked && (l.Status == runs.Queued || l.Status == runs.Paused) {
		return ""
	}
	return l.Outcome
}

// Took goes on while the run has an owner, also during a call, when nothing is saved.
func (l listed) Took() time.Duration {
	if l.Status != runs.Running || l.Updated.IsZero() {
		return l.Summary.Duration
	}
	return l.Summary.Duration + max(0, time.Since(l.Updated))
}

// Place is the end of the repository's path, which is where paths differ.
func (l listed) Place() string {
	path := strings.TrimRight(l.Repository, `/\`)
	return path[strings.LastIndexAny(path, `/\`)+1:]
}

// Last says why the run has not ended, or what it is doing.
func (l listed) Last() string {
	switch {
	case l.Status == runs.Done:
		return ""
	case l.Name == threadfile.RunName:
		return "A message has no reply yet"
	case l.Answered && l.Name == threadfile.TurnRunName:
		return "It goes on with its thread"
	case l.Answered:
		return "Resume it with --resume=" + l.ID
	}
	return cmp.Or(l.Error, l.Progress)
}

func labelsOf(labels map[string]string) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return pairs
}

// describe adds what a run's state does not say.
func (h *handler) describe(ctx context.Context, run *listed) error {
	a, err := h.asked.get(ctx, h.manager, run.State)
	run.Asked = a.line
	if err != nil || run.Status != runs.Paused {
		return err
	}
	// A run that cannot be read stays paused here. Its own page says what is wrong.
	run.Answered, _ = h.answered.get(ctx, run.ID, nil, func(ctx context.Context) (bool, error) {
		if answers, err := h.manager.Store.Answers(ctx, run.ID); err != nil || len(answers) == 0 {
			return false, err
		}
		loaded, err := h.manager.Load(ctx, run.ID)
		return err == nil && allAnswered(loaded), err
	})
	return nil
}
