package viewer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	threadFormat = 1
	turnsPerPage = 20
)

// threadHead is the file threadfile.Head.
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
	if name != threadfile.TurnRunName {
		return turnInput{}, false
	}
	in, ok := decode[turnInput](input)
	return in, ok && in.Thread != ""
}

// loadThread relies on Manager.Load for the thread's status and totals, and to report a damaged head.
func (t *trace) loadThread(ctx context.Context) error {
	if t.Name != threadfile.RunName || t.Status == runs.Failed || !slices.Contains(t.files, threadfile.Head) {
		return nil
	}
	head, err := t.readFile(ctx, threadfile.Head)
	if err != nil {
		return err
	}
	thread, ok := decodeChecked[threadHead](head)
	if !ok || thread.Format != threadFormat {
		t.Error = fmt.Sprintf("%s is damaged, or does not have format %d, so the thread cannot be shown.", threadfile.Head, threadFormat)
		return nil
	}
	t.thread, t.elapsed = &thread, t.Summary.Duration
	return nil
}

// decodeChecked reads a line of a thread's files, unless it is damaged.
func decodeChecked[T any](line []byte) (value T, ok bool) {
	if line = threadfile.AsWritten(line); linesum.Check(line) != nil {
		return value, false
	}
	return decode[T](line)
}

func (t *trace) damaged(what string) error {
	return fmt.Errorf("%w: %s is damaged; %s", runs.ErrCorrupt, what, threadfile.Advice(t.ID))
}

// readTurns returns those numbered from first to last. It reads backwards, as the latest are wanted most.
func (t *trace) readTurns(ctx context.Context, first, last int) ([]*turn, error) {
	var turns []*turn
	for segment, earliest := t.thread.Segment, t.thread.Turns+1; segment > 0 && earliest > first; segment-- {
		name := threadfile.Segment(segment)
		if segment == t.thread.Segment && t.thread.Bytes <= 0 {
			continue
		}
		data, err := t.store.ReadFile(ctx, t.ID, name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, t.damaged(name)
		} else if err != nil {
			return nil, err
		}
		if data = threadfile.AsWritten(data); segment == t.thread.Segment {
			data = data[:min(len(data), t.thread.Bytes)]
		}
		var found []*turn
		for line := range bytes.Lines(data) {
			entry, ok := decodeChecked[struct{ Turn *turn }](line)
			if !ok {
				return nil, t.damaged(name)
			} else if entry.Turn == nil {
				continue
			}
			if earliest = min(earliest, entry.Turn.Number); first <= entry.Turn.Number && entry.Turn.Number <= last {
				found = append(found, entry.Turn)
			}
		}
		turns = append(found, turns...)
	}
	if len(turns) <= min(last, t.thread.Turns)-max(first, 1) {
		return nil, t.damaged("the log of turns")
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
			turn.Pane.add(m.changeBlocks()...)
		}
	}
	if view.Pager.Next != "" {
		return view, nil
	}
	return view, t.addWaiting(ctx, view, at)
}

// changeBlocks shows the evidence and the patch of each edit that a message reports as a tool's data.
func (m message) changeBlocks() (blocks []block) {
	for _, part := range m.Parts {
		if part.Result == nil {
			continue
		}
		if change, ok := resultPatch(part.Result.Data); ok {
			change.title = "Change"
			blocks = append(append(blocks, evidenceBlocks(part.Result.Data)...), change.block())
		}
	}
	return blocks
}

// readQueued returns the message that waits to become a turn of that number, or nil.
func (t *trace) readQueued(ctx context.Context, number int) ([]byte, error) {
	i := number - t.thread.Turns - 1
	if i < 0 || i >= len(t.thread.Queue) {
		return nil, nil
	}
	return t.readFile(ctx, threadfile.Slot(t.thread.Queue[i].Slot))
}

func (t *trace) addWaiting(ctx context.Context, view *threadView, at address) error {
	for i, queued := range t.thread.Queue {
		source := address{Run: t.ID, Turn: t.thread.Turns + 1 + i, Static: at.Static}
		data, err := t.readQueued(ctx, source.Turn)
		if err != nil {
			return err
		}
		m, ok := decodeChecked[struct{ ID, Text string }](data)
		if !ok && string(data) != threadfile.EmptySlot {
			return t.damaged("a waiting message")
		} else if m.ID != queued.ID { // It has been answered meanwhile.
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
	run, err := t.manager.Load(ctx, threadfile.TurnRunID(t.ID, t.thread.Key, t.thread.Turns+1))
	if errors.Is(err, runs.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	view.Replying = &listed{State: run.State, Answered: allAnswered(run)}
	data, _ := t.store.ReadFile(ctx, run.ID, threadfile.Partial) // It comes and goes with the reply.
	partial, _ := decodeChecked[struct{ Text string }](data)
	view.SoFar.add(textBlock("assistant · so far", partial.Text).as("reply"))
	return nil
}
