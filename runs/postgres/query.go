package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tenon-go/tenon/runs"
)

const (
	firstRetry = 10 * time.Millisecond
	maxRetry   = 500 * time.Millisecond
)

func (s *Store) sql(text string) string { return strings.ReplaceAll(text, "{schema}", s.schema) }

// query returns the rows of one statement, which must be safe to repeat. There are no transactions of
// several, in which a frozen process could hold a lock.
func query[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], text string, args ...any) ([]T, error) {
	text = s.sql(text)
	patient, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	var first error
	for wait := firstRetry; ; wait = min(2*wait, maxRetry) {
		rows, _ := s.pool.Query(patient, text, args...) // CollectRows returns the error.
		values, err := pgx.CollectRows(rows, scan)
		if err == nil {
			return values, nil
		}
		if patient.Err() == nil && !transient(err) {
			return nil, fmt.Errorf("%w: PostgreSQL: %w", runs.ErrStore, err)
		}
		if first == nil {
			first = err
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-patient.Done():
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			return nil, fmt.Errorf("%w: PostgreSQL gave no answer in %v: %w", runs.ErrStore, s.patience, first)
		}
	}
}

// transient reports a broken connection, a server that is restarting, full or not yet promoted, or a
// conflict between transactions.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "57P01", "57P02", "57P03", "57P05", "53300", "25006", "40001", "40P01":
			return true
		}
		return strings.HasPrefix(refusal.Code, "08")
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// queryRun is query for a statement about the run with the id $1, which has no rows only if that is missing.
func queryRun[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], text, id string, args ...any) ([]T, error) {
	if err := runs.CheckID(id); err != nil {
		return nil, err
	}
	values, err := query(ctx, s, scan, text, append([]any{id}, args...)...)
	if err == nil && len(values) == 0 {
		err = runError(id, runs.ErrNotFound)
	}
	return values, err
}

func runError(id string, err error) error { return fmt.Errorf("run %s: %w", id, err) }

// notNull keeps empty data from being sent as NULL, which stands for a row that an outer join did not find.
func notNull(data []byte) []byte {
	if data == nil {
		return []byte{}
	}
	return data
}
