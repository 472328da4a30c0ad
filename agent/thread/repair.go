package thread

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/tenon-go/tenon/internal/linesum"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const (
	journalFile = "journal.jsonl"
	// lostText stands for a message in the transcript. No model is shown it.
	lostText = "[This message was lost to damage in storage.]"
)

// Repaired says what [Thread.Repair] did.
type Repaired struct {
	// Damaged names what was damaged. It is empty if nothing was.
	Damaged []string `json:"damaged,omitempty"`
	// Originals names the files of the thread's run that have the damaged ones as they were stored.
	Originals []string `json:"originals,omitempty"`
	// Kept counts the turns that are as they were, and LostTurns has the numbers of the others.
	Kept      int   `json:"kept"`
	LostTurns []int `json:"lost_turns,omitempty"`
	// LostMessages has the ids of the waiting messages that were damaged.
	LostMessages []string `json:"lost_messages,omitempty"`
	// Ended is the id of the message whose unfinished reply could not go on. Its tool calls are not undone.
	Ended string `json:"ended,omitempty"`
}

// Repair makes a damaged thread work again. It keeps every good turn and waiting message, what was spent, and a
// copy of each damaged file. A lost turn or message becomes a turn whose error is runs.ErrCorrupt. Repair calls no
// model and needs no Agent. If it is interrupted, call it again.
//
// It changes nothing if there is no damage. A run that is not a thread is runs.ErrNotFound, and a reply at work that
// the repair would have to end is runs.ErrBusy. Give an encrypted store every key that the thread was written under.
func (t *Thread) Repair(ctx context.Context) (Repaired, error) {
	h, err := t.readAnyHead(ctx)
	if err != nil && (!errors.Is(err, runs.ErrCorrupt) || errors.Is(err, errLaterFormat)) {
		return Repaired{}, err
	}
	r := &repair{thread: t}
	if r.state, err = r.mendJournal(ctx, h); h == nil && err != nil { // Nothing says that it is a thread, or whose.
		return Repaired{}, err
	}
	journalErr := err
	if err := t.checkTenant(ctx, r.state.Tenant); h == nil && err != nil {
		return Repaired{}, err
	}
	if err := t.hold(ctx, r.mend); err != nil {
		return Repaired{}, err
	}
	if h = r.head; len(h.Queue) > 0 && h.Queue[0].Void {
		if _, err := t.reply(ctx, h, &outlet{}); err != nil && !errors.Is(err, errMovedOn) {
			return r.done, err
		}
	}
	return r.done, journalErr
}

// repair is one call of Repair.
type repair struct {
	thread *Thread
	// state is what the thread's run says of it.
	state runs.State
	// head is what the thread's will be.
	head *head
	// originals are written before any of replacements is.
	originals, replacements []file
	done                    Repaired
}

type file struct {
	name string
	data []byte
}

// mend plans the whole repair, and then writes it.
func (r *repair) mend(ctx context.Context, lease runs.Lease) (err error) {
	t := r.thread
	if r.head, err = t.readAnyHead(ctx); errors.Is(err, runs.ErrCorrupt) {
		err = r.rebuildHead(ctx)
	}
	if err != nil {
		return err
	}
	historyChanged, err := r.mendLog(ctx)
	if err != nil {
		return err
	}
	if err := r.mendQueue(ctx, historyChanged); err != nil {
		return err
	}
	if _, sound := t.savedState(ctx); !sound && len(r.done.Damaged) == 0 {
		if _, err := r.setAside(ctx, stateFile); err != nil {
			return err
		}
	}
	if len(r.done.Damaged) == 0 {
		return nil
	}
	return r.write(ctx, lease)
}

func (r *repair) write(ctx context.Context, lease runs.Lease) error {
	if err := writeFiles(ctx, lease, r.originals); err != nil {
		return err
	}
	if r.head.Repairing { // It keeps everyone out until the log fits the head again.
		if err := writeJSON(ctx, lease, threadfile.Head, r.head); err != nil {
			return err
		}
	}
	if err := writeFiles(ctx, lease, r.replacements); err != nil {
		return err
	}
	r.head.Repairing = false
	if err := writeJSON(ctx, lease, threadfile.Head, r.head); err != nil {
		return err
	}
	return r.thread.saveState(ctx, lease, r.head, "")
}

func writeFiles(ctx context.Context, lease runs.Lease, files []file) error {
	for _, f := range files {
		if err := lease.WriteFile(ctx, f.name, f.data); err != nil {
			return storeError(err)
		}
	}
	return nil
}

// salvager is an encrypted store, whose ReadFile refuses a whole file for one damaged line.
type salvager interface {
	SalvageFile(ctx context.Context, id, name string) (stored, plain []byte, err error)
}

// salvage returns a file of a run, or its journal, as it is stored, and what can be read of it. A missing one is empty.
func (t *Thread) salvage(ctx context.Context, id, name string) (stored, plain []byte, err error) {
	if store, ok := t.Runs.Store.(salvager); ok {
		stored, plain, err = store.SalvageFile(ctx, id, name)
	} else if name == journalFile {
		stored, err = t.Runs.Store.Read(ctx, id)
		plain = stored
	} else {
		stored, err = t.Runs.Store.ReadFile(ctx, id, name)
		plain = stored
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	return stored, threadfile.AsWritten(plain), err
}

// setAside notes that a file of the thread is damaged, and returns what can be read of it.
func (r *repair) setAside(ctx context.Context, name string) ([]byte, error) {
	stored, plain, err := r.thread.salvage(ctx, r.thread.ID, name)
	r.keep(name, stored)
	return plain, err
}

func (r *repair) keep(name string, stored []byte) {
	if r.done.Damaged = append(r.done.Damaged, name); len(stored) > 0 {
		sum := sha256.Sum256(stored)
		original := fmt.Sprintf("results/damaged/%x-%s", sum[:4], path.Base(name))
		r.originals, r.done.Originals = append(r.originals, file{original, stored}), append(r.done.Originals, original)
	}
}

// mendJournal returns the state of the thread's run. h is nil if it is damaged.
func (r *repair) mendJournal(ctx context.Context, h *head) (runs.State, error) {
	t := r.thread
	notAThread := fmt.Errorf("thread %s: %w", t.ID, runs.ErrNotFound)
	if data, err := t.readFile(ctx, stateFile); h == nil && err == nil { // Another kind of run may have files of these names.
		if state, usable := runs.ParseState(t.ID, data); usable && state.Name != RunName {
			return runs.State{}, notAThread
		}
	}
	run, err := t.Runs.Load(ctx, t.ID)
	if errors.Is(err, runs.ErrCorrupt) || h != nil && errors.Is(err, runs.ErrNotFound) {
		if err = r.restartJournal(ctx, h); err == nil {
			run, err = t.Runs.Load(ctx, t.ID)
		}
	}
	if err != nil {
		return runs.State{}, err
	}
	if run.Name != RunName {
		return runs.State{}, notAThread
	}
	return run.State, nil
}

// restartJournal needs only the first record, which has the thread's name, tenant and labels. It writes that again if it must.
func (r *repair) restartJournal(ctx context.Context, h *head) error {
	t := r.thread
	var cut runs.Repaired
	err := t.whenFree(ctx, func() (err error) {
		cut, err = t.Runs.Repair(ctx, t.ID)
		return err
	})
	if err == nil && cut.Cut > 0 {
		r.done.Damaged, r.done.Originals = append(r.done.Damaged, journalFile), append(r.done.Originals, cut.Original)
		return nil
	}
	state, sound := t.savedState(ctx)
	if err != nil && !errors.Is(err, runs.ErrCorrupt) || h == nil || !sound {
		return err
	}
	scratch := &runs.Manager{Store: runs.NewMemoryStore()}
	if err := runs.Create(metrics.WithTenant(ctx, h.Tenant), scratch, runs.Options{Name: RunName, ID: t.ID, Labels: state.Labels}, ""); err != nil {
		return err
	}
	first, err := scratch.Store.Read(ctx, t.ID)
	if err != nil {
		return err
	}
	return t.hold(ctx, func(ctx context.Context, lease runs.Lease) error {
		cutter, ok := lease.(runs.Cutter)
		if !ok {
			return fmt.Errorf("%w: the journal of thread %s is still damaged, since the lease %T is no runs.Cutter", errors.ErrUnsupported, t.ID, lease)
		}
		if _, err := r.setAside(ctx, journalFile); err != nil {
			return err
		}
		if err := writeFiles(ctx, lease, r.originals); err != nil {
			return err
		}
		r.originals = nil
		return storeError(cutter.Cut(ctx, 0, bytes.TrimSpace(first)))
	})
}

// mendQueue gives each damaged message a stand-in, and voids the unfinished reply if it has lost what it builds on.
func (r *repair) mendQueue(ctx context.Context, historyChanged bool) error {
	t, h := r.thread, r.head
	if len(h.Queue) == 0 {
		return nil
	}
	first := &h.Queue[0]
	for i := range h.Queue {
		if _, err := t.readMessage(ctx, h.Queue[i]); errors.Is(err, runs.ErrCorrupt) {
			if err := r.replaceMessage(ctx, &h.Queue[i]); err != nil {
				return err
			}
		} else if err != nil {
			return err
		}
	}
	id := t.runID(h, h.Turns+1)
	run, err := t.Runs.Load(ctx, id)
	switch {
	case errors.Is(err, runs.ErrNotFound):
		return nil
	case errors.Is(err, runs.ErrCorrupt):
		first.Void, r.done.Ended = true, first.ID
		return r.mendReply(ctx, id)
	case err != nil:
		return err
	case !first.Void && !historyChanged:
		return nil
	case run.Status == runs.Running:
		return fmt.Errorf("a reply of thread %s is at work: %w", t.ID, runs.ErrBusy)
	case run.Status == runs.Done: // It has the message and the reply, which are kept.
		first.Void = true
		r.done.LostMessages = slices.DeleteFunc(r.done.LostMessages, func(id string) bool { return id == first.ID })
	case slices.ContainsFunc(run.Records, func(record runs.Record) bool { return record.Type == runs.RecordBegin }):
		first.Void, r.done.Ended = true, first.ID
	}
	return nil
}

func (r *repair) replaceMessage(ctx context.Context, waiting *entry) error {
	name := threadfile.Slot(waiting.Slot)
	if _, err := r.setAside(ctx, name); err != nil {
		return err
	}
	waiting.Digest, waiting.Void = "", true
	r.done.LostMessages = append(r.done.LostMessages, waiting.ID)
	data, err := linesum.Line(&waitingMessage{
		Message: Message{ID: waiting.ID, Text: lostText, Steer: waiting.Steer}, Key: r.head.Key, Arrival: r.head.Turns + r.head.place(waiting.ID), Lost: true,
	})
	r.replacements = append(r.replacements, file{name, data})
	return err
}

// mendReply keeps the damaged journal of a reply with the thread, and cuts it back so that it says what was spent.
func (r *repair) mendReply(ctx context.Context, id string) error {
	stored, _, err := r.thread.salvage(ctx, id, journalFile)
	if err != nil {
		return err
	}
	r.keep(path.Join(id, journalFile), stored)
	if _, err := r.thread.Runs.Repair(ctx, id); !errors.Is(err, runs.ErrCorrupt) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// voidDamagedMessage is the part of a repair that lets the first message be stopped.
func (t *Thread) voidDamagedMessage(ctx context.Context, id string) (void bool, err error) {
	err = t.change(ctx, func(ctx context.Context, lease runs.Lease, h *head) error {
		if h.place(id) != 0 {
			return errMovedOn
		}
		if _, err := t.readMessage(ctx, h.Queue[0]); !errors.Is(err, runs.ErrCorrupt) {
			void = h.Queue[0].Void
			return err
		}
		r := &repair{thread: t, head: h}
		if err := r.replaceMessage(ctx, &h.Queue[0]); err != nil {
			return err
		}
		void = true
		return r.write(ctx, lease)
	})
	return void, err
}
