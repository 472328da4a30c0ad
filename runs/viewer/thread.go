package viewer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

// A thread is a run of this name whose files hold the conversation. Each reply is made by a run of its own.
const (
	threadName   = "thread"
	turnName     = "thread-turn"
	threadFile   = "results/thread.json"
	threadFormat = 1
	turnsPerPage = 20
)

// threadHead is the file threadFile.
type threadHead struct {
	Format, Turns int
	Key           string
	// Segment is the number of the last file of turns, of which only Bytes count.
	Segment, Bytes int
	Queue          []struct {
		ID   string
		Slot int
	}
}

type turn struct {
	Number     int
	Time       time.Time
	Agent, Run string
	Messages   json.RawMessage
	Stopped    bool
	Error      *struct{ Message string }
	Usage      metrics.Usage
	Cost       metrics.Cost

	Pane pane `json:"-"`
}

// turnInput is the input of the run that makes a reply.
type turnInput struct {
	Thread string
	Turn   int
}

func turnOf(name string, input []byte) (turnInput, bool) {
	if name != turnName {
		return turnInput{}, false
	}
	in, ok := decode[turnInput](input)
	return in, ok && in.Thread != ""
}

// loadThread takes a thread's status and totals from its state file, since its journal has neither.
func (t *trace) loadThread(ctx context.Context) error {
	if t.Name != threadName || !slices.Contains(t.files, threadFile) {
		return nil
	}
	head, headErr := t.readFile(ctx, threadFile)
	saved, stateErr := t.readFile(ctx, "state.json")
	if err := errors.Join(headErr, stateErr); err != nil {
		return err
	}
	thread, ok := decode[threadHead](head)
	if !ok || thread.Format != threadFormat || linesum.Check(head) != nil {
		t.Error = fmt.Sprintf("%s is damaged, or does not have format %d, so the thread cannot be shown.", threadFile, threadFormat)
		return nil
	}
	if state, ok := decode[runs.State](saved); ok && state.Status != "" {
		t.Status, t.Outcome, t.Summary, t.elapsed = state.Status, state.Outcome, state.Summary, state.Summary.Duration
	}
	t.thread = &thread
	return nil
}

// readTurns returns those numbered from first to last. It reads backwards, as the latest are wanted most.
func (t *trace) readTurns(ctx context.Context, first, last int) ([]*turn, error) {
	var turns []*turn
	for segment, earliest := t.thread.Segment, t.thread.Turns+1; segment > 0 && earliest > first; segment-- {
		name := fmt.Sprintf("results/turns-%d.jsonl", segment)
		if segment == t.thread.Segment && t.thread.Bytes <= 0 {
			continue
		}
		data, err := t.store.ReadFile(ctx, t.ID, name)
		if err != nil {
			return nil, err
		}
		if segment == t.thread.Segment {
			data = data[:min(len(data), t.thread.Bytes)]
		}
		var found []*turn
		for line := range bytes.Lines(data) {
			var entry struct{ Turn *turn }
			if err := errors.Join(json.Unmarshal(line, &entry), linesum.Check(line)); err != nil {
				return nil, fmt.Errorf("%w: %s: %w", runs.ErrCorrupt, name, err)
			} else if entry.Turn == nil {
				continue
			}
			if earliest = min(earliest, entry.Turn.Number); first <= entry.Turn.Number && entry.Turn.Number <= last {
				found = append(found, entry.Turn)
			}
		}
		turns = append(found, turns...)
	}
	return turns, nil
}

// threadView is a page of a conversation.
type threadView struct {
	Turns []*turn
	Pager pager
	// Next is the message to be answered, SoFar the start of its reply, and Later the other messages that wait.
	Next, SoFar, Later pane
	// Replying is the run that makes that reply, if it has begun.
	Replying *listed
}

func (t *trace) threadView(ctx context.Context, at address) (view *threadView, err error) {
	if at.Page == 0 {
		at.Page = lastPage
	}
	view = &threadView{}
	first, last := 1, t.thread.Turns
	if !at.Static {
		view.Pager = pagerOf(t.thread.Turns, at, turnsPerPage)
		first, last = view.Pager.First, view.Pager.Last
	}
	if view.Turns, err = t.readTurns(ctx, first, last); err != nil {
		return nil, err
	}
	for _, turn := range view.Turns {
		messages, _ := decode[[]message](turn.Messages)
		for _, m := range messages {
			class := "reply"
			if m.Role != "assistant" {
				class = ""
			}
			for _, b := range m.blocks(m.Role, class, address{Run: t.ID, Turn: turn.Number, Static: at.Static}) {
				b.Folded = b.Folded || m.Role == "tool" && b.Image == "" && b.Class != "failed"
				turn.Pane.add(b)
			}
		}
	}
	if view.Pager.Next != "" {
		return view, nil
	}
	return view, t.addWaiting(ctx, view, at)
}

// readQueued returns the message that waits to become a turn of that number, or nil.
func (t *trace) readQueued(ctx context.Context, number int) ([]byte, error) {
	i := number - t.thread.Turns - 1
	if i < 0 || i >= len(t.thread.Queue) {
		return nil, nil
	}
	return t.readFile(ctx, fmt.Sprintf("temp/message-%d.json", t.thread.Queue[i].Slot))
}

func (t *trace) addWaiting(ctx context.Context, view *threadView, at address) error {
	for i, queued := range t.thread.Queue {
		source := address{Run: t.ID, Turn: t.thread.Turns + 1 + i, Static: at.Static}
		data, err := t.readQueued(ctx, source.Turn)
		if err != nil {
			return err
		}
		m, _ := decode[struct{ ID, Text string }](data)
		if m.ID != queued.ID { // It has been answered meanwhile, and another has its slot.
			continue
		}
		blocks := append(attachmentBlocks("user", data, source), textBlock("user · has no reply yet", m.Text))
		if i > 0 {
			view.Later.add(blocks...)
			continue
		}
		view.Next.add(blocks...)
		if err := t.addReplySoFar(ctx, view); err != nil {
			return err
		}
	}
	return nil
}

func (t *trace) addReplySoFar(ctx context.Context, view *threadView) error {
	run, err := t.manager.Load(ctx, fmt.Sprintf("%s.%s-%d", t.ID, t.thread.Key, t.thread.Turns+1))
	if errors.Is(err, runs.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	view.Replying = &listed{State: run.State, Answered: allAnswered(run)}
	data, _ := t.store.ReadFile(ctx, run.ID, "temp/partial.json") // It comes and goes with the reply.
	partial, _ := decode[struct{ Text string }](data)
	view.SoFar.add(textBlock("assistant · so far", partial.Text).as("reply"))
	return nil
}
