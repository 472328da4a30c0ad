package runs

import (
	"context"
	"strings"
)

// Repin is [Pin] for a value whose change need not stop the run. If the recorded value is another, the steps
// that began in the section or call of ctx are entered again, finished or not. The other calls inside them are
// still answered from the journal, and one whose input has changed still gives [ErrDiverged].
func Repin(ctx context.Context, name string, value any) error {
	r, around := runOf(ctx), scopeOf(ctx)
	if r == nil || r.replay {
		return Pin(ctx, name, value)
	}
	pin := &callScope{}
	pin.init(ctx, around, name)
	around.mu.Lock()
	pin.position = around.numbered(name, int(around.counter(name).count)+1)
	around.mu.Unlock()
	input, err := pin.encodeInput(&Call{Input: value})
	if err != nil {
		return err
	}
	record := &Record{Type: RecordVoid, Name: name}
	r.mu.Lock()
	if past := r.history.calls[pin.position]; past != nil && past.begin != nil && past.begin.Hash != hashOf(input) {
		for _, e := range r.history.begun(func(e *entry) bool {
			return e == past || e.isStep() && e.begin.Effect == Composite && strings.HasPrefix(e.begin.Position, around.inner(""))
		}) {
			record.Reopen = append(record.Reopen, e.begin.Position)
		}
	}
	r.mu.Unlock()
	if record.Reopen != nil {
		if err := r.append(record, true); err != nil {
			return err
		}
	}
	return Pin(ctx, name, value)
}
