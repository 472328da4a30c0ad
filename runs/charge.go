package runs

import "context"

// Charge tells a ledger what run id has spent, as a resume with that Budget.Parent would. Use it when a
// process starts, to fill a [MemoryLedger] before any run goes on. A run that is charged again, or is then
// resumed, still counts once, as does a reply that both a thread and its own run have. A run that has an owner
// gives [ErrBusy].
func (m *Manager) Charge(ctx context.Context, id string, ledger Ledger) error {
	loaded, err := m.Load(ctx, id)
	if err != nil {
		return err
	}
	if head, err := m.readThread(ctx, loaded); err != nil {
		return err
	} else if head != nil {
		return m.chargeTurns(ctx, id, head, ledger)
	}
	if loaded.Status == Running {
		return busy(id)
	}
	r := &run{id: id, history: &history{start: &loaded.Records[0]}}
	return ledger.Restore(ctx, r.holder(), Spend{Usage: loaded.Summary.Usage, Cost: loaded.Summary.Cost}.amount())
}
