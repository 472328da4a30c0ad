package thread_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

// chargeAll does what a service does when it starts, and returns the tokens that the ledger then has.
func chargeAll(t *testing.T, manager *runs.Manager, ledger *runs.MemoryLedger) int {
	t.Helper()
	states, err := manager.List(t.Context())
	require.NoError(t, err)
	for _, state := range states {
		if err := manager.Charge(t.Context(), state.ID, ledger); !errors.Is(err, runs.ErrNotFound) {
			require.NoError(t, err)
		}
	}
	return ledger.Balance().Spent.Tokens
}

func newLedger() *runs.MemoryLedger { return runs.NewMemoryLedger(runs.Amount{}) }

// dying is a store whose process dies after one of its writes: no later write or delete reaches it.
type dying struct {
	runs.Store
	left atomic.Int64
}

var errDead = errors.New("the process is dead")

func dieAfter(store runs.Store, writes int64) *dying {
	d := &dying{Store: store}
	d.left.Store(writes)
	return d
}

func (d *dying) died() bool { return d.left.Load() < 0 }

func (d *dying) write(change func() error) error {
	if d.left.Add(-1) < 0 {
		return errDead
	}
	return change()
}

func (d *dying) Delete(ctx context.Context, id string) error {
	return d.write(func() error { return d.Store.Delete(ctx, id) })
}

func (d *dying) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	if d.died() {
		return nil, errDead
	}
	lease, err := d.Store.Acquire(ctx, id)
	return dyingLease{lease, d}, err
}

type dyingLease struct {
	runs.Lease
	store *dying
}

func (l dyingLease) Append(ctx context.Context, record []byte, durable bool) error {
	return l.store.write(func() error { return l.Lease.Append(ctx, record, durable) })
}

func (l dyingLease) WriteFile(ctx context.Context, name string, data []byte) error {
	return l.store.write(func() error { return l.Lease.WriteFile(ctx, name, data) })
}

func (l dyingLease) AppendFile(ctx context.Context, name string, data []byte) error {
	return l.store.write(func() error { return l.Lease.AppendFile(ctx, name, data) })
}

func TestAKillAfterAnyWriteChargesEachReplyOnce(t *testing.T) {
	for _, keep := range []bool{false, true} {
		for writes, died := int64(0), true; died; writes++ {
			store, calls := runs.NewMemoryStore(), new(atomic.Int32)
			model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
				if req.Messages[len(req.Messages)-1].Text() == "b" {
					return providertest.Call("mail", "{}")(ctx, req)
				}
				return echo(ctx, req)
			})
			converse := func(store runs.Store, ledger runs.Ledger) (chat *thread.Thread, err error) {
				chat = open(store, model, counting("mail", calls))
				chat.KeepRuns, chat.Budget = keep, runs.Budget{Tokens: 1_000_000, Parent: ledger}
				for _, text := range []string{"a", "b", "c"} {
					if _, err := chat.Send(t.Context(), thread.Message{ID: text, Text: text}, nil); err != nil {
						return chat, err
					}
				}
				_, err = chat.Resume(t.Context(), nil)
				return chat, err
			}
			mortal := dieAfter(store, writes)
			_, _ = converse(mortal, newLedger()) // It fails wherever it is killed.
			died = mortal.died()

			manager, restarted := &runs.Manager{Store: store}, newLedger()
			chargeAll(t, manager, restarted)
			chat, err := converse(store, restarted)
			require.NoError(t, err, "write %d", writes)
			require.Equal(t, []string{"a", "re a", "b", "", "", "re ", "c", "re c"}, transcript(t, chat), "write %d", writes)
			require.LessOrEqual(t, calls.Load(), int32(1), "write %d", writes)
			require.LessOrEqual(t, len(model.Requests()), 5, "only a call that was in flight is made again")

			loaded, err := chat.Load(t.Context())
			require.NoError(t, err)
			spent := loaded.Summary.Usage.Total()
			require.Equal(t, spent, restarted.Balance().Spent.Tokens, "write %d", writes)
			require.Equal(t, spent, chargeAll(t, manager, restarted), "charged again, after write %d", writes)
			require.Equal(t, spent, chargeAll(t, manager, newLedger()), "in a new ledger, after write %d", writes)
			states, err := manager.List(t.Context())
			require.NoError(t, err)
			require.Len(t, states, map[bool]int{false: 1, true: 4}[keep], "write %d", writes)
		}
	}
}
