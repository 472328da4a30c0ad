package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// cutWork is what the lines that a repair removed had done, as far as they can be read. It is the input of a
// repair record.
type cutWork struct {
	// Once are the calls with that effect which began there.
	Once []SideEffect `json:"once,omitempty"`
	// Paid are the attempts that were reserved there, each at what it cost, or else at its reservation.
	Paid []Hold `json:"paid,omitempty"`

	tenant string
}

// A cutRecord was read from a line after the damage. It is sound if its own checksum is right.
type cutRecord struct {
	Record
	sound bool
}

// workOf takes amounts only from sound records. A doubtful record may still name a side effect.
func (h *history) workOf(cut []cutRecord) (work cutWork) {
	open, begun := map[string]*Hold{}, map[string]bool{}
	for _, r := range cut {
		if r.Type == RecordBegin {
			if !begun[r.Position] && r.Effect == Once {
				work.Once = append(work.Once, SideEffect{Position: r.Position, Name: r.Name, Unknown: true})
			}
			begun[r.Position] = true
		}
		if !r.sound {
			continue
		}
		work.tenant = cmp.Or(work.tenant, r.Tenant)
		switch r.Type {
		case RecordRepair:
			var earlier cutWork
			if json.Unmarshal(r.Input, &earlier) == nil {
				work.Once, work.Paid = append(work.Once, earlier.Once...), append(work.Paid, earlier.Paid...)
			}
		case RecordReserve, RecordEnd, RecordSuspend:
			hold := open[r.Position]
			if kept := h.calls[r.Position]; hold == nil && r.Spent != nil && (kept == nil || kept.held == nil) {
				hold = &Hold{Provider: h.provider, Model: h.model} // Its reservation was damaged.
			}
			if hold != nil && (r.Reserved == nil || !r.Reserved.Revised) {
				hold.Spend = *cmp.Or(r.Spent, &hold.Spend)
				work.Paid = append(work.Paid, *hold)
			}
			open[r.Position] = r.Reserved
		}
	}
	for _, position := range slices.Sorted(maps.Keys(open)) {
		if hold := open[position]; hold != nil {
			work.Paid = append(work.Paid, *hold)
		}
	}
	// As in a rerun, a step that starts afresh has its own limit afresh.
	afresh := func(budget string) bool {
		for _, around := range levels(budget) {
			if begun[around] && h.calls[around] == nil {
				return true
			}
		}
		return false
	}
	for i := range work.Paid {
		work.Paid[i].Budgets = slices.DeleteFunc(work.Paid[i].Budgets, afresh)
	}
	return work
}

func (h *history) applyRepair(r *Record) error {
	var work cutWork
	if err := json.Unmarshal(r.Input, &work); err != nil {
		return fmt.Errorf("a repair cannot be read: %w", err)
	}
	h.chargeLostAttempts()
	for _, paid := range work.Paid {
		h.charge(&entry{held: &paid}, paid.Spend)
	}
	h.repaired, h.cutOnce = true, append(h.cutOnce, work.Once...)
	return nil
}

// mayAct stops a repaired run before a call with the effect [Once], unless its owner consents. Any such call may
// have been made already: a damaged line need not show it, and a model that is asked again may move it.
func (s *callScope) mayAct(call *Call) error {
	r := s.run
	if call.Effect != Once || r.repeatSideEffects {
		return nil
	}
	r.mu.Lock()
	repaired, known := r.history.repaired, r.history.cutOnce
	r.mu.Unlock()
	if !repaired {
		return nil
	}
	return s.stopHere(&RepeatError{Before: s.position, Calls: known})
}
