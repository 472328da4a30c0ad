package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// originalPrefix starts the names under which Repair keeps damaged journals.
const originalPrefix = "journal.damaged-"

// A Cutter is a [Lease] that can shorten its journal, which [Manager.Repair] needs.
type Cutter interface {
	// Cut durably puts record in place of all of the journal but its first lines. A crash must leave
	// either the old journal or the new one. Append goes on from there.
	Cut(ctx context.Context, lines int, record []byte) error
}

// Repaired says what [Manager.Repair] did.
type Repaired struct {
	// Kept counts the good records, and Cut the lines after them. Cut is 0 if the journal had no damage.
	Kept int `json:"kept"`
	Cut  int `json:"cut"`
	// Original names the run's file that has the journal as it was stored.
	Original string `json:"original,omitempty"`
	// Forgotten are the positions of the calls with the effect [Once] that began in the lines which were cut,
	// as far as those can be read. Check what they did before you let the run go on.
	Forgotten []string `json:"forgotten,omitempty"`
}

// Repair cuts a damaged journal back to its last good record, so that the run can be loaded and resumed from
// there. It first saves the whole journal as a file of the run. Answers to pauses are kept, and so is what the cut
// work cost. The run then stops with a [*RepeatError] before its next side effect, until a resume consents.
//
// It changes nothing if the journal has no damage, if the run has an owner ([ErrBusy]), if the first record is
// damaged or a later release wrote the journal ([ErrCorrupt]), or if the store's lease is no [Cutter]
// (errors.ErrUnsupported).
func (m *Manager) Repair(ctx context.Context, id string) (done Repaired, err error) {
	if err := errors.Join(m.check(), CheckID(id)); err != nil {
		return done, err
	}
	if _, err := m.Store.Owned(ctx, id); err != nil { // Acquiring would create it.
		return done, err
	}
	lease, err := m.Store.Acquire(ctx, id)
	if err != nil {
		return done, err
	}
	r := &run{id: id, store: m.Store, lease: lease, background: context.WithoutCancel(ctx)}
	defer func() { err = errors.Join(err, r.write(lease.Release)) }()
	stored, plain, err := readDamaged(ctx, m.Store, id)
	if err != nil {
		return done, err
	}
	plain = exposeBlankedEnd(ctx, m.Store, id, plain)
	records, damage := goodRecords(plain)
	switch {
	case damage == nil:
		return Repaired{Kept: len(records)}, nil
	case !damage.repairable() || len(records) == 0:
		return done, fmt.Errorf("run %s cannot be repaired: %w", id, damage)
	}
	if done, err = r.repair(ctx, stored, plain, damage.line-1); err != nil {
		return Repaired{}, fmt.Errorf("repairing run %s: %w", id, err)
	}
	return done, nil
}

// repair keeps that many lines.
func (r *run) repair(ctx context.Context, stored, plain []byte, lines int) (done Repaired, err error) {
	good := firstLines(plain, lines)
	records, _, err := r.lines.parse(good)
	if err == nil {
		r.history, err = readHistory(records)
	}
	if err != nil {
		return done, err
	}
	cut := slices.Collect(bytes.Lines(plain[len(good):]))
	saved := savedState(ctx, r.store, r.id).Summary
	record, work := r.history.workOf(readCut(&r.lines, cut), Spend{Usage: saved.Usage, Cost: saved.Cost})
	if record.Input, err = encode(work); err != nil {
		return done, err
	}
	done = Repaired{Kept: len(records), Cut: len(cut), Original: originalPrefix + hashOf(stored)[:8] + ".jsonl"}
	for _, call := range work.Once {
		done.Forgotten = append(done.Forgotten, call.Position)
	}
	return done, r.cutBack(ctx, lines, record, done.Original, stored)
}

// exposeBlankedEnd makes a line, and so damage, of zero bytes at a journal's end if the run is known to have got
// further. Otherwise they are a torn record, as a power cut leaves one.
func exposeBlankedEnd(ctx context.Context, store Store, id string, journal []byte) []byte {
	whole := bytes.LastIndexByte(journal, '\n') + 1
	if bytes.IndexByte(journal[whole:], 0) < 0 {
		return journal
	}
	lines := bytes.TrimSpace(journal[:whole])
	var last struct{ Time time.Time }
	_ = json.Unmarshal(lines[bytes.LastIndexByte(lines, '\n')+1:], &last) // Without a time, any state is later.
	if savedState(ctx, store, id).Updated.After(last.Time) {
		return append(slices.Clip(journal), '\n')
	}
	return journal
}

// savedState is what state.json says, or nothing much if that cannot be read.
func savedState(ctx context.Context, store Store, id string) State {
	data, _ := store.ReadFile(ctx, id, stateFile)
	return parseState(id, data)
}

// readDamaged returns a journal as it is stored, and as text with the same number of lines.
func readDamaged(ctx context.Context, store Store, id string) (stored, plain []byte, err error) {
	if encrypted, ok := store.(*encryptedStore); ok {
		return encrypted.SalvageFile(ctx, id, journalFile)
	}
	stored, err = store.Read(ctx, id)
	return stored, stored, err
}

// goodRecords returns the records before the first line that cannot be used, and what is wrong with that.
func goodRecords(data []byte) ([]Record, *lineError) {
	var codec lineCodec
	records, _, err := codec.parse(data)
	h, _ := readHistory(nil)
	for i := range records {
		if err := h.apply(&records[i]); err != nil {
			return records[:i], &lineError{records[i].line, !codec.formatOne, err}
		}
	}
	damage, _ := errors.AsType[*lineError](err)
	return records, damage
}

// readCut returns what can be read of the lines that follow those which codec has parsed.
func readCut(codec *lineCodec, lines [][]byte) (cut []cutRecord) {
	chain := codec.chain.Clone()
	for _, line := range lines {
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		record := cutRecord{sound: codec.formatOne || chain.Check(line)}
		if json.Unmarshal(line, &record.Record) == nil {
			cut = append(cut, record)
		}
	}
	return cut
}

// cutBack cuts last, so that after a failure the damage is still seen and the repair can be made again.
func (r *run) cutBack(ctx context.Context, lines int, record *Record, name string, original []byte) error {
	cutter, ok := r.lease.(Cutter)
	if !ok {
		return fmt.Errorf("%w: the lease %T is no runs.Cutter", errors.ErrUnsupported, r.lease)
	}
	record.Time = time.Now().UTC()
	line, err := r.lines.encode(record)
	if err != nil {
		return err
	}
	if err := r.history.apply(record); err != nil {
		return err
	}
	state, err := indented(r.history.state(r.id))
	if err != nil {
		return err
	}
	if err := r.lease.WriteFile(ctx, name, original); err != nil {
		return err
	}
	if err := r.lease.WriteFile(ctx, stateFile, state); err != nil {
		return err
	}
	if err := cutter.Cut(ctx, lines, line); err != nil {
		return err
	}
	_, _, err = (&Manager{Store: r.store}).read(ctx, r.id)
	return err
}

// firstLines returns the first n whole lines of data.
func firstLines(data []byte, n int) []byte {
	end := 0
	for range n {
		end += bytes.IndexByte(data[end:], '\n') + 1
	}
	return data[:end]
}
