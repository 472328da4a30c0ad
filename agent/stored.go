package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/agent/internal/pieces"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const storedChanged = "the stored history is not the one that this run began with"

var errStoredChanged = fmt.Errorf("%w: %s", runs.ErrDiverged, storedChanged)

type storedHistoryKey struct{}

type storedHistory struct {
	runID    string
	messages []provider.Message
}

// WithStoredHistory says that history is stored outside the run of ctx, as a thread's is. The journal then
// refers to those messages, and has no copy of them. Give the same history on each resume and replay: another
// is runs.ErrDiverged. It does not set Request.History.
func WithStoredHistory(ctx context.Context, history []provider.Message) context.Context {
	return context.WithValue(ctx, storedHistoryKey{}, storedHistory{runs.ID(ctx), history})
}

func storedHistoryOf(ctx context.Context) []provider.Message {
	if stored, _ := ctx.Value(storedHistoryKey{}).(storedHistory); stored.runID == runs.ID(ctx) {
		return stored.messages
	}
	return nil
}

// storedRange puts messages of the stored history before the one at that index of a record's own.
type storedRange struct {
	Before int `json:"before"`
	From   int `json:"from"`
	To     int `json:"to"`
}

// referTo replaces the record's messages that are stored with ranges.
func (r *modelRecord) referTo(stored []provider.Message) {
	if len(stored) == 0 {
		return
	}
	var own []provider.Message
	for _, p := range pieces.Describe(stored, r.Messages) {
		if p.Message != nil {
			own = append(own, *p.Message)
		} else {
			r.Stored = append(r.Stored, storedRange{len(own), p.From, p.To})
		}
	}
	r.Messages = own
}

// whole returns the messages that the record had before referTo.
func (r *modelRecord) whole(stored []provider.Message) ([]provider.Message, error) {
	messages := slices.Clip(r.Messages)
	for _, s := range slices.Backward(r.Stored) {
		if s.Before < 0 || s.Before > len(messages) || s.From < 0 || s.From > s.To || s.To > len(stored) {
			return nil, errStoredChanged
		}
		messages = slices.Insert(messages, s.Before, stored[s.From:s.To]...)
	}
	return messages, nil
}
