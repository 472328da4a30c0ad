package runs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

// watchedStore notes, for each record, whether it was asked for a durable write.
type watchedStore struct {
	runs.Store
	durable *[]bool
}

func (s watchedStore) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	lease, err := s.Store.Acquire(ctx, id)
	return watchedLease{lease, s.durable}, err
}

type watchedLease struct {
	runs.Lease
	durable *[]bool
}

func (l watchedLease) Append(ctx context.Context, record []byte, durable bool) error {
	*l.durable = append(*l.durable, durable)
	return l.Lease.Append(ctx, record, durable)
}

func TestRecordsThatMustSurviveAPowerCutAreWrittenDurably(t *testing.T) {
	pay := func(ctx context.Context) error {
		_, err := runs.Reserve(ctx, runs.Quote{MaxInput: 10, MaxOutput: 100})
		return err
	}
	budgeted := func(ctx context.Context) error { return pay(runs.WithBudget(ctx, runs.Budget{Tokens: 1000})) }
	attach := func(ctx context.Context) error { return runs.Attach(ctx, "topic", 1) }

	// The lazy records can be lost without harm, and waiting for the disk would slow every turn.
	for name, c := range map[string]struct {
		act  func(*fixture)
		want string
	}{
		"a call that must not be repeated": {
			func(f *fixture) { require.NoError(f, f.run(f.call("a", runs.Once))) }, "start begin end finish",
		},
		"a call that may be repeated": {
			func(f *fixture) { require.NoError(f, f.run(f.call("a", runs.Idempotent))) }, "start lazy-begin end finish",
		},
		"a failure": {
			func(f *fixture) { require.Error(f, f.run(f.call("a", runs.Once, fail(errBroken)))) }, "start begin end finish",
		},
		"reservations without and with a budget, and a note": {
			func(f *fixture) { require.NoError(f, f.run(f.call("a", runs.Once, pay, budgeted, attach))) },
			"start begin lazy-reserve reserve note end finish",
		},
		"a pause and a resume": {
			func(f *fixture) {
				require.ErrorIs(f, f.run(approve("a")), runs.ErrPaused)
				require.ErrorIs(f, f.run(approve("a")), runs.ErrPaused)
			}, "start lazy-begin suspend finish resume lazy-begin suspend finish",
		},
		"a rerun": {
			func(f *fixture) {
				require.NoError(f, f.run(f.step("a", nil)))
				f.opts.RerunFrom = "a"
				require.NoError(f, f.run(f.step("a", nil)))
			}, "start lazy-begin end finish lazy-resume void lazy-begin end finish",
		},
		"a queued run": {
			func(f *fixture) { require.NoError(f, runs.Create(f.Context(), f.Manager, f.opts, "input")) }, "start",
		},
	} {
		for _, encrypted := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/encrypted=%v", name, encrypted), func(t *testing.T) {
				var durable []bool
				f := onStore(t, watchedStore{runs.NewMemoryStore(), &durable})
				if encrypted {
					var err error
					f.Store, err = runs.Encrypt(f.Store, make([]byte, 32))
					require.NoError(t, err)
				}
				c.act(f)
				var written []string
				for i, record := range f.load().Records {
					written = append(written, map[bool]string{false: "lazy-"}[durable[i]]+string(record.Type))
				}
				assert.Equal(t, c.want, strings.Join(written, " "))
			})
		}
	}
}
