package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
)

// threadHead is where a thread of package agent/thread stands. Its journal ends when it is created.
type threadHead struct {
	Key                   string
	Turns, Segment, Bytes int
	Spent                 metrics.Summary
	Queue                 []struct{}
	Repairing             bool
}

func damagedThread(id, file string) error {
	return fmt.Errorf("%w: thread %s: %s is damaged; %s", ErrCorrupt, id, file, threadfile.Advice(id))
}

// readThread returns nil for a run that is not a thread.
func (m *Manager) readThread(ctx context.Context, run *Run) (*threadHead, error) {
	if run.Name != threadfile.RunName {
		return nil, nil
	}
	data, err := m.Store.ReadFile(ctx, run.ID, threadfile.Head)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := m.Store.ReadFile(ctx, run.ID, threadfile.Segment(1)); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	} else if err != nil && !errors.Is(err, ErrCorrupt) {
		return nil, err
	}
	head, ok := parseThreadHead(data)
	if !ok || head.Repairing {
		return nil, damagedThread(run.ID, threadfile.Head)
	}
	return head, nil
}

func parseThreadHead(data []byte) (head *threadHead, ok bool) {
	data, head = threadfile.AsWritten(data), new(threadHead)
	return head, linesum.Check(data) == nil && json.Unmarshal(data, head) == nil
}

// deleteReplies does nothing for a run that is not a thread, or one too damaged to name its replies.
func (m *Manager) deleteReplies(ctx context.Context, id string) error {
	data, _ := m.Store.ReadFile(ctx, id, threadfile.Head)
	head, ok := parseThreadHead(data)
	for number := head.Turns + 1; ok && number > 0; number-- {
		if err := m.Store.Delete(ctx, threadfile.TurnRunID(id, head.Key, number)); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// followThread gives a thread the status and the totals that its messages have led to.
func (m *Manager) followThread(ctx context.Context, run *Run, saved State) error {
	switch head, err := m.readThread(ctx, run); {
	case errors.Is(err, ErrCorrupt):
		run.Status, run.Error = Failed, err.Error()
	case head == nil:
		return err
	default:
		if run.Status, run.Summary = Done, head.Spent; len(head.Queue) > 0 {
			run.Status = Queued
		}
		if saved.Updated.After(run.Updated) {
			run.Updated = saved.Updated
		}
	}
	return nil
}

// chargeTurns charges each reply as the holder that it was while it ran, so it counts once even if its run is still there.
func (m *Manager) chargeTurns(ctx context.Context, id string, head *threadHead, ledger Ledger) error {
	var spends []Spend
	for segment := 1; segment <= head.Segment && head.Turns > 0; segment++ {
		name := threadfile.Segment(segment)
		data, err := m.Store.ReadFile(ctx, id, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if data = threadfile.AsWritten(data); segment == head.Segment {
			data = data[:min(len(data), max(head.Bytes, 0))]
		}
		for line := range bytes.Lines(data) {
			var record struct{ Turn *Spend }
			if linesum.Check(line) != nil || json.Unmarshal(line, &record) != nil {
				return damagedThread(id, name)
			} else if record.Turn != nil {
				spends = append(spends, *record.Turn)
			}
		}
	}
	if len(spends) != head.Turns {
		return damagedThread(id, "its log")
	}
	for i, spend := range spends {
		if err := ledger.Restore(ctx, threadfile.TurnRunID(id, head.Key, i+1), spend.amount()); err != nil {
			return err
		}
	}
	return nil
}
