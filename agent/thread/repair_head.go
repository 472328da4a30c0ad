package thread

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/runs"
)

// rebuildHead reads where the thread stands from its other files.
func (r *repair) rebuildHead(ctx context.Context) error {
	t := r.thread
	if _, err := r.setAside(ctx, threadfile.Head); err != nil {
		return err
	}
	names, err := t.Runs.Store.Files(ctx, t.ID)
	if err != nil {
		return err
	}
	h := &head{Format: format, Tenant: r.state.Tenant, Segment: 1, Appending: true}
	for number := 2; number <= len(names); number++ {
		if slices.Contains(names, threadfile.Segment(number)) {
			h.Segment = number
		}
	}
	good, err := t.salvageLog(ctx, h.Segment)
	if err != nil {
		return err
	}
	answered := map[string]bool{}
	for _, s := range good {
		if h.Key, h.Turns = s.Key, s.turns(); s.Turn != nil {
			h.Agent, h.KeptRun, answered[s.Turn.ID] = s.Turn.Agent, s.Turn.Run != "", true
		}
	}
	_, last, err := t.salvage(ctx, t.ID, threadfile.Segment(h.Segment))
	if err != nil {
		return err
	}
	h.Bytes, r.head = len(last), h
	h.Spent, h.Messages = totals(good)
	switch state, sound := t.savedState(ctx); {
	case sound && state.Messages >= h.Messages:
		if h.Spent = state.Summary; state.Messages > h.Messages && len(answered) >= h.Turns {
			h.Turns++ // The last turn is lost too.
		}
	case len(answered) < h.Turns:
		h.Spent.Cost.Unknown = true
	}
	return r.rebuildQueue(ctx, names, answered)
}

// rebuildQueue orders the messages as they were queued: the one being answered, those that steer, and the others.
func (r *repair) rebuildQueue(ctx context.Context, names []string, answered map[string]bool) error {
	t, h := r.thread, r.head
	arrivals := map[string]int{}
	for slot := range maxWaiting {
		if !slices.Contains(names, threadfile.Slot(slot)) {
			continue
		}
		_, data, err := t.salvage(ctx, t.ID, threadfile.Slot(slot))
		if err != nil {
			return err
		}
		switch m, err := parse[waitingMessage](data); {
		case string(bytes.TrimSpace(data)) == threadfile.EmptySlot, err == nil && answered[m.ID]:
		case err != nil:
			h.Queue = append(h.Queue, entry{ID: fmt.Sprintf("lost-%d-%d", h.Turns, slot), Slot: slot})
		default:
			h.Key, arrivals[m.ID] = cmp.Or(h.Key, m.Key), m.Arrival
			h.Queue = append(h.Queue, entry{ID: m.ID, Digest: m.Digest, Slot: slot, Steer: m.Steer, Void: m.Lost})
		}
	}
	h.Key = cmp.Or(h.Key, newKey())

	var begun assignment
	run, err := t.Runs.Load(ctx, t.runID(h, h.Turns+1))
	if err == nil {
		err = json.Unmarshal(run.Input, &begun)
	}
	if err != nil && !errors.Is(err, runs.ErrNotFound) && !errors.Is(err, runs.ErrCorrupt) {
		return err
	}
	rank := func(e entry) int {
		switch {
		case e.ID == begun.Message:
			return 0
		case e.Steer:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(h.Queue, func(a, b entry) int { return cmp.Or(rank(a)-rank(b), arrivals[a.ID]-arrivals[b.ID]) })
	if begun.Message != "" && len(h.Queue) > 0 {
		if at := slices.IndexFunc(h.Queue, func(e entry) bool { _, good := arrivals[e.ID]; return !good }); h.Queue[0].ID != begun.Message && at >= 0 {
			damaged := entry{ID: begun.Message, Slot: h.Queue[at].Slot} // Its message is damaged too.
			h.Queue = slices.Insert(slices.Delete(h.Queue, at, at+1), 0, damaged)
		}
		h.Queue[0].Stop = len(h.Queue) > 1 && h.Queue[1].Steer
	}
	return nil
}
