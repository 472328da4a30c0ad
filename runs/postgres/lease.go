package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tenon-go/tenon/runs"
)

// ErrLeaseLost is a write by an owner whose lease has run out. The run stops, with runs.ErrStore too,
// and whoever resumes it goes on from its journal.
var ErrLeaseLost = runs.NewError("lease_lost", "the lease has run out, and the run may have another owner")

type lease struct {
	store     *Store
	id, token string
	key       int64

	mu     sync.Mutex
	writes int64
	// ended is why nothing more may be written.
	ended    error
	released bool
}

// Acquire implements [runs.Store]. The lease of a process that has died ends after [Options.LeaseTTL].
func (s *Store) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	if err := runs.CheckID(id); err != nil {
		return nil, err
	}
	l := &lease{store: s, id: id, token: rand.Text()}
	scan := func(row pgx.CollectableRow) (*lease, error) { return l, row.Scan(&l.key, &l.writes) }
	won, err := query(ctx, s, scan, `
		INSERT INTO {schema}.runs AS r (id, owner, renewed, ttl) VALUES ($1, $2, clock_timestamp(), make_interval(secs => $3))
		ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, renewed = clock_timestamp(), ttl = excluded.ttl
		WHERE r.owner = excluded.owner OR NOT {schema}.owned(r)
		RETURNING key, writes`, id, l.token, s.ttl.Seconds())
	if err != nil {
		return nil, err
	}
	if len(won) == 0 {
		return nil, runError(id, runs.ErrBusy)
	}
	s.keep(l)
	return l, nil
}

// fence starts every write. It has a row only for the owner, and only if the write before is there. Its
// lock makes a new owner wait, and so read all that was written.
const (
	fenceStart = `WITH fence AS (UPDATE {schema}.runs r SET writes = $3, renewed = clock_timestamp()`
	fenceEnd   = ` WHERE key = $1 AND owner = $2 AND writes = $3::bigint - 1 AND {schema}.owned(r) RETURNING key, writes)`
	fence      = fenceStart + fenceEnd
)

const (
	appendRecord = fence + ` INSERT INTO {schema}.records SELECT key, writes, $4 FROM fence RETURNING true`
	insertPart   = ` INSERT INTO {schema}.files SELECT key, $5, writes, $4 FROM fence RETURNING true`
	replaceParts = `, old AS (DELETE FROM {schema}.files USING fence WHERE run = key AND name = $5)` + insertPart
	appendFile   = fence + insertPart
	replaceFile  = fence + replaceParts
	replaceState = fenceStart + `, started = $6, updated = $7, status = $8, outcome = $9, tenant = $10, terms = $11` + fenceEnd + replaceParts
	cutRecords   = fence + `, cut AS (
		DELETE FROM {schema}.records USING fence
		WHERE run = key AND number >= (SELECT number FROM {schema}.records WHERE run = $1 ORDER BY number OFFSET $5 LIMIT 1)
	) INSERT INTO {schema}.records SELECT key, writes, $4 FROM fence RETURNING true`
)

func (l *lease) write(ctx context.Context, statement string, data []byte, args ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	l.writes++
	written, err := query(ctx, l.store, pgx.RowTo[bool], statement, append([]any{l.key, l.token, l.writes, notNull(data)}, args...)...)
	if err == nil && len(written) == 0 { // An earlier try may have been committed, and its reply lost.
		written, err = query(ctx, l.store, pgx.RowTo[bool],
			`SELECT true FROM {schema}.runs WHERE key = $1 AND owner = $2 AND writes = $3`, l.key, l.token, l.writes)
	}
	if err == nil && len(written) == 0 {
		err = ErrLeaseLost
	}
	if err != nil { // Whether it was written may be unknown, so none can follow it.
		l.ended = runError(l.id, err)
	}
	return l.ended
}

// Append always waits for the disk. The server can crash while the owner lives on, and a journal must not
// lose a record from its middle.
func (l *lease) Append(ctx context.Context, record []byte, _ bool) error {
	return l.write(ctx, appendRecord, slices.Concat(record, []byte{'\n'}))
}

// Cut implements [runs.Cutter]. Each line is a row.
func (l *lease) Cut(ctx context.Context, lines int, record []byte) error {
	return l.write(ctx, cutRecords, slices.Concat(record, []byte{'\n'}), lines)
}

func (l *lease) WriteFile(ctx context.Context, name string, data []byte) error {
	if name == stateFile {
		f := factsOf(l.id, data)
		return l.write(ctx, replaceState, data, name, f.Started, f.Updated, f.Status, f.Outcome, f.Tenant, f.Terms)
	}
	return l.writeFile(ctx, replaceFile, name, data)
}

func (l *lease) AppendFile(ctx context.Context, name string, data []byte) error {
	return l.writeFile(ctx, appendFile, name, data)
}

func (l *lease) writeFile(ctx context.Context, statement, name string, data []byte) error {
	if err := checkFileName(name); err != nil {
		return err
	}
	return l.write(ctx, statement, data, name)
}

func (l *lease) Release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released {
		return l.ended
	}
	l.released, l.ended = true, fmt.Errorf("the lease of run %s: %w", l.id, fs.ErrClosed)
	l.store.drop(l)
	_, err := query(ctx, l.store, pgx.RowTo[bool], `UPDATE {schema}.runs SET owner = NULL WHERE key = $1 AND owner = $2`, l.key, l.token)
	return err
}
