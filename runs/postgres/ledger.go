package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/tenon-go/tenon/runs"
)

const balanceColumns = `limit_usd, limit_tokens, spent_usd, spent_tokens, held_usd, held_tokens`

func scanBalance(row pgx.CollectableRow) (b runs.Balance, err error) {
	err = row.Scan(&b.Limit.USD, &b.Limit.Tokens, &b.Spent.USD, &b.Spent.Tokens, &b.Held.USD, &b.Held.Tokens)
	return b, err
}

// queryLedger runs a statement about the ledger named $1, which has no row only if that is missing.
func (s *Store) queryLedger(ctx context.Context, text, name string, args ...any) (runs.Balance, error) {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return runs.Balance{}, fmt.Errorf("%w: ledger name %.40q: use 1 to %d bytes of text", runs.ErrInvalid, name, maxNameBytes)
	}
	rows, err := query(ctx, s, scanBalance, text, append([]any{name}, args...)...)
	if err != nil {
		return runs.Balance{}, err
	}
	if len(rows) == 0 {
		return runs.Balance{}, fmt.Errorf("ledger %q has been given no limit: %w", name, runs.ErrNotFound)
	}
	return rows[0], nil
}

// SetLimit creates the ledger of that name, or changes its limit and keeps what it has spent. A field
// that is zero sets no limit.
func (s *Store) SetLimit(ctx context.Context, name string, limit runs.Amount) error {
	if !(limit.USD >= 0) || math.IsInf(float64(limit.USD), 1) || limit.Tokens < 0 {
		return fmt.Errorf("%w: a limit of %v and %d tokens", runs.ErrInvalid, limit.USD, limit.Tokens)
	}
	_, err := s.queryLedger(ctx, `
		INSERT INTO {schema}.ledgers (name, limit_usd, limit_tokens) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET limit_usd = $2, limit_tokens = $3 RETURNING `+balanceColumns, name, float64(limit.USD), limit.Tokens)
	return err
}

// Balance returns what the ledger of that name has spent and holds, or runs.ErrNotFound.
func (s *Store) Balance(ctx context.Context, name string) (runs.Balance, error) {
	return s.queryLedger(ctx, `SELECT `+balanceColumns+` FROM {schema}.ledgers WHERE name = $1`, name)
}

// DeleteLedger removes a ledger, or returns runs.ErrNotFound. Runs that use it fail at their next model call.
func (s *Store) DeleteLedger(ctx context.Context, name string) error {
	_, err := s.queryLedger(ctx, `DELETE FROM {schema}.ledgers WHERE name = $1 RETURNING `+balanceColumns, name)
	return err
}

// Ledger returns the budget that all processes share under that name, for runs.Budget.Parent. Until
// [Store.SetLimit] has created it, using it fails with runs.ErrNotFound.
//
// Once a run has been resumed with another value, this one can no longer reserve or settle for it.
// The resume has charged all that the run held.
func (s *Store) Ledger(name string) runs.Ledger {
	return &ledger{store: s, name: name, session: rand.Text()}
}

type ledger struct {
	store         *Store
	name, session string

	// mu keeps operations in the order of their numbers, by which the database knows a retry. They would
	// wait for the ledger's row anyway.
	mu         sync.Mutex
	operations int64
}

func (l *ledger) Reserve(ctx context.Context, holder string, want runs.Amount) (runs.Balance, error) {
	if err := ctx.Err(); err != nil {
		return runs.Balance{}, err
	}
	// If it were cut short, nobody would know whether to give the amount back.
	return l.charge(context.WithoutCancel(ctx), "reserve", holder, want, runs.Amount{})
}

func (l *ledger) Settle(ctx context.Context, holder string, held, spent runs.Amount) error {
	_, err := l.charge(ctx, "settle", holder, held, spent)
	return err
}

func (l *ledger) Restore(ctx context.Context, holder string, spent runs.Amount) error {
	_, err := l.charge(ctx, "restore", holder, runs.Amount{}, spent)
	return err
}

func (l *ledger) charge(ctx context.Context, action, holder string, held, spent runs.Amount) (runs.Balance, error) {
	holder = cmp.Or(holder, l.session) // Calls outside a run have none.
	if len(holder) > maxNameBytes {
		holder = fmt.Sprintf("%x", sha256.Sum256([]byte(holder)))
	}
	ctx, cancel := context.WithTimeout(ctx, l.store.patience) // It includes the wait for mu.
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.operations++
	before, err := l.store.queryLedger(ctx, `SELECT `+balanceColumns+` FROM {schema}.charge($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		l.name, holder, l.session, l.operations, action, float64(held.USD), held.Tokens, float64(spent.USD), spent.Tokens)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, runs.ErrStore):
		err = fmt.Errorf("%w: ledger %q gave no answer: %w", runs.ErrStore, l.name, err)
	case errors.Is(err, runs.ErrNotFound):
		if _, err = l.store.Balance(ctx, l.name); err == nil {
			err = fmt.Errorf("%w: ledger %q: %w", runs.ErrStore, l.name, ErrLeaseLost)
		}
	}
	return before, err
}
