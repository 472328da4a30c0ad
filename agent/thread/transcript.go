package thread

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// Transcript is all that a thread holds. Compaction takes nothing out of it.
type Transcript struct {
	Turns []*Turn `json:"turns"`
	// Waiting has the messages without a turn, in the order in which they will be answered.
	Waiting []Message `json:"waiting,omitempty"`
	// Replying says that a process is at work on the first of those, and Partial is its latest text, up to a second old.
	Replying bool   `json:"replying,omitempty"`
	Partial  string `json:"partial,omitempty"`
	// Pauses are those that its reply waits at.
	Pauses []runs.Pause `json:"pauses,omitempty"`
	// Summary totals the turns.
	Summary metrics.Summary `json:"summary"`
}

// Load reads the whole thread, which may be at work meanwhile. One that has had no message is runs.ErrNotFound.
func (t *Thread) Load(ctx context.Context) (*Transcript, error) {
	for range maxWaiting {
		if transcript, err := t.load(ctx); !errors.Is(err, errMovedOn) {
			return transcript, err
		}
	}
	return nil, fmt.Errorf("thread %s kept changing while it was read: %w", t.ID, runs.ErrBusy)
}

func (t *Thread) load(ctx context.Context) (*Transcript, error) {
	h, err := t.readHead(ctx)
	if err != nil {
		return nil, err
	}
	transcript := &Transcript{Summary: h.Spent}
	for _, waiting := range h.Queue {
		message, err := t.readMessage(ctx, waiting)
		if err != nil {
			return nil, err
		}
		transcript.Waiting = append(transcript.Waiting, message.Message)
	}
	if len(h.Queue) > 0 && !h.Queue[0].Void {
		switch run, err := t.Runs.Load(ctx, t.runID(h, h.Turns+1)); {
		case err == nil:
			transcript.Replying, transcript.Pauses, transcript.Partial = run.Status == runs.Running, run.Pauses, t.readPartial(ctx, run.ID).Text
		case !errors.Is(err, runs.ErrNotFound):
			return nil, err
		}
	}
	if transcript.Turns, err = t.readTurns(ctx, h); err != nil {
		return nil, err
	}
	return transcript, nil
}
