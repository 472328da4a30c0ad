package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/driver"
)

// history is what a journal says, brought up to date with each record, whether read or appended.
type history struct {
	start  *Record
	tenant string
	// finish is nil while an owner is at work, or if the last one crashed.
	finish *Record
	calls  map[string]*entry
	// inputs finds a call's begin record by its hash, or by a dot-separated part of that.
	inputs map[string]*Record
	notes  []driver.Note
	// budgets is what was charged to each budget inside the run.
	budgets map[string]Amount
	total   tally
	// provider and model are those of the latest paid call.
	provider, model string
	models          modelTally
	records         int
	limit           *Amount
	shared          bool
	worked          time.Duration
	last            time.Time
	// repaired is set from a repair until a resume consents. cutOnce are the calls with the effect Once that it cut.
	repaired bool
	cutOnce  []SideEffect
	// consent is that of the latest resume.
	consent bool
	// unreached are the side effects of earlier owners that this one may not have come to yet.
	unreached []*entry
	// branches are the goroutines of this owner's calls of [Parallel], by position.
	branches map[string]branchState
}

// entry is the state of one position.
type entry struct {
	// begin is nil once the call has been voided.
	begin, end *Record
	// order is the number of its first begin record, and ended that of its end record.
	order, ended int
	// inDoubt is set while the call may have acted and has no outcome.
	inDoubt bool
	// retry is set when end is a failure that ended the run.
	retry bool
	// aftermath is set if it followed such a failure, as a clean-up does. It need not come again.
	aftermath bool
	// revisable is set if it followed a call that [Redo] has made again. It need not come again either.
	revisable bool
	// consented is set if it began in a resume that could repeat side effects.
	consented bool
	// generation is the number of the record that last voided it.
	generation int
	pauseID    string
	held       *Hold
	// model is the one that its first attempt went to.
	model string
	// models is what its attempts cost at each model.
	models modelTally
	// spent is what all attempts at this position cost.
	spent   Spend
	visited bool
}

func readHistory(records []Record) (*history, error) {
	h := &history{calls: map[string]*entry{}, inputs: map[string]*Record{}, budgets: map[string]Amount{}}
	for i := range records {
		if err := h.apply(&records[i]); err != nil {
			return nil, fmt.Errorf("%w: record %d: %w", ErrCorrupt, i+1, err)
		}
	}
	return h, nil
}

func (h *history) apply(r *Record) error {
	h.records++
	if r.Type != RecordStart && r.Type != RecordResume && r.Type != RecordRepair {
		h.worked += max(0, r.Time.Sub(h.last))
	}
	h.last, h.tenant = r.Time, cmp.Or(h.tenant, r.Tenant)
	switch r.Type {
	case RecordStart:
		h.start, h.limit, h.shared = r, r.Limit, r.Shared
	case RecordResume:
		h.finish, h.limit, h.shared = nil, r.Limit, r.Shared
		h.chargeLostAttempts()
		if h.consent = r.Consent; r.Consent {
			h.repaired, h.cutOnce = false, nil
		}
	case RecordBegin:
		return h.applyBegin(r)
	case RecordReserve, RecordEnd, RecordSuspend:
		return h.applyToCall(r)
	case RecordNote:
		h.notes = append(h.notes, driver.Note{Topic: r.Name, Position: r.Position, Data: r.Input})
	case RecordVoid:
		h.applyVoid(r)
	case RecordRepair:
		return h.applyRepair(r)
	case RecordFinish:
		h.applyFinish(r)
	default:
		return fmt.Errorf("unknown type %q", r.Type)
	}
	return nil
}

func (h *history) applyBegin(r *Record) error {
	if strings.Contains("/"+r.Position+"/", "//") {
		return fmt.Errorf("%q is no position", r.Position)
	}
	e := h.calls[r.Position]
	if e == nil {
		e = &entry{}
		h.calls[r.Position] = e
	}
	if e.begin == nil || e.aftermath {
		e.order = h.records
	} else {
		h.applyRedo(e, r)
	}
	e.begin, e.end, e.inDoubt, e.retry, e.aftermath = r, nil, true, false, false
	e.model, e.consented = "", e.consented || h.consent
	for part := range strings.SplitSeq(r.Hash, ".") {
		if _, known := h.inputs[part]; !known {
			h.inputs[part] = r
		}
	}
	return nil
}

func (h *history) applyToCall(r *Record) error {
	e := h.calls[r.Position]
	if e == nil || e.begin == nil {
		return fmt.Errorf("%s of %s, which never began", r.Type, r.Position)
	}
	switch {
	case r.Reserved != nil && r.Reserved.Revised:
	case r.Spent != nil:
		h.charge(e, *r.Spent)
	case e.held != nil:
		h.charge(e, e.held.Spend)
	}
	switch {
	case r.Type == RecordEnd:
		e.end, e.ended, e.inDoubt = r, h.records, false
		h.total.count(e.begin.Kind, e.begin.Name, r.Error != nil, r.Spent != nil)
	case r.Reserved != nil:
		e.held, h.provider, h.model = r.Reserved, r.Reserved.Provider, r.Reserved.Model
		e.model = cmp.Or(e.model, r.Reserved.Model)
	case r.Status == Paused:
		e.inDoubt, e.pauseID = false, r.Key
	}
	return nil
}

func (h *history) applyFinish(r *Record) {
	h.finish = r
	if r.Error == nil {
		return
	}
	for _, position := range r.Error.Causes {
		e := h.calls[position]
		if e == nil || e.end == nil || e.end.Error == nil || e.begin.Effect == Once && e.end.Error.Is(ErrOutcomeUnknown) {
			continue
		}
		e.retry = true
		for other, later := range h.calls {
			if later.order > e.ended && !h.concurrent(position, other) {
				later.aftermath = true
			}
		}
	}
}

// concurrent reports whether two positions are in different goroutines or different steps.
func (h *history) concurrent(a, b string) bool { return h.branchBeside(a, b) != "" }

// branchBeside returns the goroutine or the step in which b runs beside a, if there is one.
func (h *history) branchBeside(a, b string) string {
	for scope, own := range levels(a) {
		if !strings.HasPrefix(b, scope) {
			break
		}
		if other := childOf(scope, b); other != own {
			first, second := h.calls[own], h.calls[other]
			if isGoroutine(scope, own) && isGoroutine(scope, other) || first.isStep() && second.isStep() && first.begin.Name != second.begin.Name {
				return other
			}
			break
		}
	}
	return ""
}

func (h *history) charge(e *entry, spend Spend) {
	if e.held != nil {
		h.models.charge(e.held, spend)
		e.models.charge(e.held, spend)
		h.model = cmp.Or(spend.ChargedTo, h.model)
		for _, id := range e.held.Budgets {
			h.budgets[id] = h.budgets[id].plus(spend.amount())
		}
	}
	e.held = nil
	e.spent.Usage, e.spent.Cost = e.spent.Usage.Add(spend.Usage), e.spent.Cost.Add(spend.Cost)
	h.total.charge(spend)
}

// chargeLostAttempts counts the calls that were in flight at a crash at their reservations.
func (h *history) chargeLostAttempts() {
	for _, e := range h.begun(func(e *entry) bool { return e.held != nil }) {
		h.charge(e, e.held.Spend)
	}
}

// begun returns the calls that keep accepts, in the order in which they began.
func (h *history) begun(keep func(*entry) bool) []*entry {
	var entries []*entry
	for _, e := range h.calls {
		if e.begin != nil && keep(e) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return a.order - b.order })
	return entries
}

func (h *history) summary() metrics.Summary {
	summary := h.total.summary()
	summary.Duration = h.worked
	return summary
}

func (h *history) done() bool { return h.finish != nil && h.finish.Status == Done }
