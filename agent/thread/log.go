package thread

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/agent/internal/pieces"
	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	// A segment is closed once it has minSegmentBytes, and is segmentRatio times the history that it leads to.
	// A reply therefore reads no more than that, and snapshots add at most a third to the log.
	minSegmentBytes = 128 << 10
	segmentRatio    = 4
	// rememberedTurns is how far back a message's id is looked for.
	rememberedTurns = 256
)

// record is one line of the log: a turn, or the snapshot that starts a later segment.
type record struct {
	Turn *Turn `json:"turn,omitempty"`
	// Key and Spent let a repair make the head again.
	Key   string          `json:"key"`
	Spent metrics.Summary `json:"spent,omitzero"`
	// After is the number of the turn that a snapshot follows.
	After int `json:"after,omitempty"`
	// Lost marks the stand-in for a turn that was damaged.
	Lost bool `json:"lost,omitempty"`
	// Digest is that of a message whose sender chose its id.
	Digest string `json:"digest,omitempty"`
	// Rewritten says that the history is now History. Otherwise it has only gained the turn's messages.
	Rewritten bool           `json:"rewritten,omitempty"`
	History   []pieces.Piece `json:"history,omitempty"`
}

// apply returns what the record makes of the history.
func (r *record) apply(history []provider.Message) ([]provider.Message, error) {
	if r.Turn != nil {
		history = append(history, r.Turn.Messages...)
	}
	if r.Rewritten {
		return pieces.Assemble(history, r.History)
	}
	return history, nil
}

// readSegment returns the part of a segment that counts.
func (t *Thread) readSegment(ctx context.Context, h *head, number int) ([]byte, error) {
	if number == h.Segment && h.Bytes == 0 {
		return nil, nil
	}
	name := threadfile.Segment(number)
	data, err := t.readFile(ctx, name)
	if err != nil || number < h.Segment {
		return data, err
	}
	if len(data) < h.Bytes {
		return nil, t.corrupt(name, fmt.Errorf("it has %d bytes of %d", len(data), h.Bytes))
	}
	return data[:h.Bytes:h.Bytes], nil
}

func (t *Thread) readRecords(ctx context.Context, h *head, number int) (records []record, err error) {
	data, err := t.readSegment(ctx, h, number)
	if err != nil {
		return nil, err
	}
	previous := 0
	for line := range bytes.Lines(data) {
		r, err := parse[record](line)
		if err == nil && r.Key != h.Key {
			err = errors.New("it is of another thread")
		} else if err == nil && r.Turn != nil {
			if previous > 0 && r.Turn.Number != previous+1 {
				err = fmt.Errorf("turn %d follows turn %d", r.Turn.Number, previous)
			}
			previous = r.Turn.Number
		}
		if err != nil {
			return nil, t.corrupt(threadfile.Segment(number), fmt.Errorf("line %d: %w", len(records)+1, err))
		}
		records = append(records, r)
	}
	return records, nil
}

// readTurns returns them all.
func (t *Thread) readTurns(ctx context.Context, h *head) ([]*Turn, error) {
	turns := []*Turn{}
	for number := 1; number <= h.Segment; number++ {
		records, err := t.readRecords(ctx, h, number)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if r.Turn != nil {
				turns = append(turns, r.Turn)
			}
		}
	}
	if len(turns) != h.Turns {
		return nil, t.corrupt(threadfile.Head, fmt.Errorf("it counts %d turns, and the log has %d", h.Turns, len(turns)))
	}
	return turns, nil
}

// readHistory returns what the next reply goes on from.
func (t *Thread) readHistory(ctx context.Context, h *head) (history []provider.Message, err error) {
	records, err := t.readRecords(ctx, h, h.Segment)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if history, err = r.apply(history); err != nil {
			return nil, t.corrupt(threadfile.Segment(h.Segment), err)
		}
	}
	return slices.Clip(history), nil
}

// find returns the record of a recent message.
func (t *Thread) find(ctx context.Context, h *head, id string) (record, error) {
	for number, seen := h.Segment, 0; number > 0 && seen < rememberedTurns; number-- {
		data, err := t.readSegment(ctx, h, number)
		if err != nil {
			return record{}, err
		}
		for line := range bytes.Lines(data) {
			if err := linesum.Check(line); err != nil { // Or a message whose id is damaged would be answered again.
				return record{}, t.corrupt(threadfile.Segment(number), err)
			}
			// The id comes early in its line, and needs no escapes, so no other line need be decoded.
			if !bytes.HasPrefix(line, []byte(`{"turn":`)) {
				continue
			}
			seen++
			if _, rest, _ := bytes.Cut(line, []byte(`,"id":"`)); bytes.HasPrefix(rest, []byte(id+`"`)) {
				r, err := parse[record](line)
				if err != nil {
					return r, t.corrupt(threadfile.Segment(number), err)
				}
				return r, nil
			}
		}
	}
	return record{}, fmt.Errorf("message %s of thread %s: %w", id, t.ID, runs.ErrNotFound)
}

// commit adds a turn to the thread and takes its message off the queue, unless another process has.
func (t *Thread) commit(ctx context.Context, key string, done outcome) error {
	return t.change(context.WithoutCancel(ctx), func(ctx context.Context, lease runs.Lease, h *head) error {
		turn := done.Record.Turn
		if h.Key != key {
			return fmt.Errorf("thread %s was deleted during the reply: %w", t.ID, runs.ErrNotFound)
		}
		if h.Turns+1 != turn.Number || h.place(turn.ID) != 0 {
			if err := t.saveState(ctx, lease, h, ""); err != nil || !done.abandoned {
				return err
			}
			return errMovedOn
		}
		if h.Queue[0].Void && !done.abandoned { // A repair has just changed the history that the reply was made on.
			return runs.ErrBusy
		}
		if err := t.appendRecord(ctx, lease, h, &done.Record); err != nil {
			return err
		}
		if h.Bytes > max(minSegmentBytes, segmentRatio*done.HistoryBytes) {
			if err := t.startSegment(ctx, lease, h); err != nil {
				return err
			}
		}
		slot := h.Queue[0].Slot
		h.Turns, h.Messages, h.Agent, h.Spent, h.Queue = turn.Number, h.Messages+len(turn.Messages), turn.Agent, h.Spent.Add(done.Record.Spent), h.Queue[1:]
		h.KeptRun = turn.Run != ""
		if err := writeJSON(ctx, lease, threadfile.Head, h); err != nil {
			return err
		}
		return errors.Join(t.saveState(ctx, lease, h, ""), storeError(lease.WriteFile(ctx, threadfile.Slot(slot), []byte(threadfile.EmptySlot))))
	})
}

// appendRecord writes r after the bytes that count. It counts once the caller has saved h.
func (t *Thread) appendRecord(ctx context.Context, lease runs.Lease, h *head, r *record) error {
	line, err := linesum.Line(r)
	if err != nil {
		return err
	}
	name := threadfile.Segment(h.Segment)
	if h.Appending || h.Bytes == 0 { // Replacing the file drops what a dead process left at its end.
		data, err := t.readSegment(ctx, h, h.Segment)
		if err != nil {
			return err
		}
		h.Appending, h.Bytes = false, h.Bytes+len(line)
		return storeError(lease.WriteFile(ctx, name, append(data, line...)))
	}
	h.Appending = true
	if err := writeJSON(ctx, lease, threadfile.Head, h); err != nil {
		return err
	}
	h.Appending, h.Bytes = false, h.Bytes+len(line)
	return storeError(lease.AppendFile(ctx, name, line))
}

func (t *Thread) startSegment(ctx context.Context, lease runs.Lease, h *head) error {
	history, err := t.readHistory(ctx, h)
	if err != nil {
		return err
	}
	line, err := linesum.Line(snapshotOf(h, h.Turns+1, history))
	if err != nil {
		return err
	}
	h.Segment, h.Bytes = h.Segment+1, len(line)
	return storeError(lease.WriteFile(ctx, threadfile.Segment(h.Segment), line))
}

func snapshotOf(h *head, turns int, history []provider.Message) *record {
	return &record{Key: h.Key, After: turns, Rewritten: true, History: pieces.Describe(nil, history)}
}

// tidy finishes what a process left undone if it died just after a commit.
func (t *Thread) tidy(ctx context.Context, h *head) error {
	state, err := t.readState(ctx)
	if err == nil && (state.Status != h.status() || state.Messages != h.Messages) {
		err = t.change(ctx, func(ctx context.Context, lease runs.Lease, h *head) error { return t.saveState(ctx, lease, h, "") })
	}
	if err == nil && !h.KeptRun {
		t.dropRun(ctx, h, h.Turns)
	}
	return err
}

// dropRun deletes the run of a turn that is in the log. One that is busy is deleted by its owner.
func (t *Thread) dropRun(ctx context.Context, h *head, turn int) {
	if turn < 1 {
		return
	}
	id := t.runID(h, turn)
	if err := t.Runs.Delete(context.WithoutCancel(ctx), id); err != nil && !errors.Is(err, runs.ErrNotFound) && !errors.Is(err, runs.ErrBusy) {
		runs.Warnf(ctx, "run %s could not be cleaned up: %v", id, err)
	}
}
