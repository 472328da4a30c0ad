package runs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-go/tenon/metrics"
)

// cutWork is what the lines that a repair removed had done, as far as they can be read. It is the input of a
// repair record.
type cutWork struct {
	// Once are the calls with that effect which began there.
	Once []SideEffect `json:"once,omitempty"`
	// Paid are the attempts that were reserved there, each at what it cost, or else at its reservation.
	Paid []Hold `json:"paid,omitempty"`
}

// A cutRecord was read from a line after the damage. It is sound if its own checksum is right. If not, its amounts
// count only where they are higher than what is known, and its limits where they are lower.
type cutRecord struct {
	Record
	sound bool
}

// workOf returns the record that stands for the cut ones. least is a total that the run is known to have reached.
func (h *history) workOf(cut []cutRecord, least Spend) (*Record, cutWork) {
	record := &Record{Type: RecordRepair, Limit: h.limit, Shared: h.shared}
	var work cutWork
	open, begun := map[string]*Hold{}, map[string]bool{}
	for _, r := range cut {
		record.Tenant = cmp.Or(record.Tenant, r.Tenant)
		switch r.Type {
		case RecordBegin:
			if !begun[r.Position] && r.Effect == Once {
				work.Once = append(work.Once, SideEffect{Position: r.Position, Name: r.Name, Unknown: true})
			}
			begun[r.Position] = true
		case RecordResume, RecordRepair:
			if !r.sound && r.Limit != nil && record.Limit != nil {
				r.Limit = &Amount{lowerLimit(r.Limit.USD, record.Limit.USD), lowerLimit(r.Limit.Tokens, record.Limit.Tokens)}
			}
			record.Limit, record.Shared = cmp.Or(r.Limit, record.Limit), r.Shared || record.Shared
			var earlier cutWork
			if json.Unmarshal(r.Input, &earlier) == nil {
				work.Once, work.Paid = append(work.Once, earlier.Once...), append(work.Paid, earlier.Paid...)
			}
		case RecordFinish:
			if r.sound && r.Summary != nil {
				least = higher(least, Spend{Usage: r.Summary.Usage, Cost: r.Summary.Cost})
			}
		case RecordReserve, RecordEnd, RecordSuspend:
			if paid := h.settled(open[r.Position], &r); paid != nil {
				work.Paid = append(work.Paid, *paid)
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
	if unseen := h.unseen(work.Paid, least); unseen.USD > 0 || unseen.Tokens > 0 {
		usage := metrics.Usage{Input: max(unseen.Tokens, 0), Estimated: true}
		work.Paid = append(work.Paid, Hold{Spend: Spend{Usage: usage, Cost: metrics.Cost{USD: max(unseen.USD, 0)}}, Provider: h.provider, Model: h.model})
	}
	record.Spent = &Spend{}
	for _, paid := range work.Paid {
		record.Spent.Usage, record.Spent.Cost = record.Spent.Usage.Add(paid.Usage), record.Spent.Cost.Add(paid.Cost)
	}
	return record, work
}

// settled returns the attempt that r pays for, if the kept records do not have it.
func (h *history) settled(hold *Hold, r *cutRecord) *Hold {
	if kept := h.calls[r.Position]; hold == nil && r.Spent != nil && (kept == nil || kept.held == nil) {
		hold = &Hold{Provider: h.provider, Model: h.model} // Its reservation was damaged.
	}
	switch {
	case hold == nil, r.Reserved != nil && r.Reserved.Revised:
		return nil
	case r.Spent != nil && r.sound:
		hold.Spend = *r.Spent
	case r.Spent != nil:
		hold.Spend = higher(hold.Spend, *r.Spent)
	}
	return hold
}

// lowerLimit takes zero for no limit.
func lowerLimit[T int | metrics.USD](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func higher(a, b Spend) Spend {
	if b.Cost.USD > a.Cost.USD || b.Cost.USD == a.Cost.USD && b.Usage.Total() > a.Usage.Total() {
		return b
	}
	return a
}

// unseen is how much of a total neither the kept records nor paid explain.
func (h *history) unseen(paid []Hold, total Spend) Amount {
	const rounding = 1e-9
	left := total.amount().minus(Spend{Usage: h.total.usage, Cost: h.total.cost}.amount())
	for _, e := range h.begun(func(e *entry) bool { return e.held != nil }) {
		left = left.minus(e.held.amount())
	}
	for _, hold := range paid {
		left = left.minus(hold.amount())
	}
	if left.USD < rounding {
		left.USD = 0
	}
	return left
}

func (h *history) applyRepair(r *Record) error {
	var work cutWork
	if err := json.Unmarshal(r.Input, &work); err != nil {
		return fmt.Errorf("a repair cannot be read: %w", err)
	}
	h.limit, h.shared = r.Limit, r.Shared
	h.chargeLostAttempts()
	for _, paid := range work.Paid {
		h.charge(&entry{held: &paid}, paid.Spend)
	}
	h.repaired, h.cutOnce = true, append(h.cutOnce, work.Once...)
	return nil
}
