package postgres

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/runs"
)

// Options configure a [Store]. The zero value works.
type Options struct {
	// Schema holds the tables, and is created if need be. It has up to 63 lower-case letters, digits and
	// underscores, and defaults to "tenon". Stores in different schemas share nothing.
	Schema string
	// LeaseTTL is how long a run stays with an owner that gives no sign of life. It defaults to 30 seconds.
	LeaseTTL time.Duration
	// Patience is how long one operation may take, retries included. It defaults to 50 seconds. Package
	// runs waits for no write longer than a minute.
	Patience time.Duration
}

// Store is a [runs.Store] in PostgreSQL. It is safe for concurrent use. It needs no closing: it works in
// the background only while it has leases.
type Store struct {
	pool *pgxpool.Pool
	// schema is quoted.
	schema        string
	ttl, patience time.Duration
	renewer       renewer
}

var schemaName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// Open returns the store in the database of pool, whose tables it creates or brings up to date. Any number
// of processes may do so at once. It refuses a schema that a later release has migrated. The pool stays
// the caller's to close.
func Open(ctx context.Context, pool *pgxpool.Pool, opts Options) (*Store, error) {
	name := cmp.Or(opts.Schema, "tenon")
	s := &Store{
		pool: pool, schema: pgx.Identifier{name}.Sanitize(),
		ttl: cmp.Or(opts.LeaseTTL, 30*time.Second), patience: cmp.Or(opts.Patience, 50*time.Second),
	}
	switch {
	case pool == nil:
		return nil, fmt.Errorf("%w: a PostgreSQL store needs a pool", runs.ErrInvalid)
	case !schemaName.MatchString(name):
		return nil, fmt.Errorf("%w: schema %.70q: use up to 63 lower-case letters, digits (not first) and underscores", runs.ErrInvalid, name)
	case s.ttl < time.Millisecond || s.patience < time.Millisecond:
		return nil, fmt.Errorf("%w: LeaseTTL and Patience must be at least a millisecond", runs.ErrInvalid)
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	err := pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return s.migrate(ctx, tx) })
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL schema %s: %w", name, err)
	}
	return s, nil
}

// Owned implements [runs.Store].
func (s *Store) Owned(ctx context.Context, id string) (bool, error) {
	owned, err := queryRun(ctx, s, pgx.RowTo[bool], `SELECT {schema}.owned(r) FROM {schema}.runs r WHERE id = $1`, id)
	return err == nil && owned[0], err
}

// Read implements [runs.Store].
func (s *Store) Read(ctx context.Context, id string) ([]byte, error) {
	records, err := queryRun(ctx, s, pgx.RowTo[[]byte],
		`SELECT data FROM {schema}.runs LEFT JOIN {schema}.records ON run = key WHERE id = $1 ORDER BY number`, id)
	if err != nil {
		return nil, err
	}
	return bytes.Join(records, nil), nil
}

type namedData struct {
	Name string
	Data []byte
}

// List implements [runs.Store].
func (s *Store) List(ctx context.Context) (map[string][]byte, error) {
	rows, err := query(ctx, s, pgx.RowToStructByPos[namedData],
		`SELECT id, data FROM {schema}.runs LEFT JOIN {schema}.files ON run = key AND name = 'state.json' ORDER BY number`)
	if err != nil {
		return nil, err
	}
	states := make(map[string][]byte, len(rows))
	for _, row := range rows {
		states[row.Name] = append(states[row.Name], row.Data...)
	}
	return states, nil
}

// Delete implements [runs.Store].
func (s *Store) Delete(ctx context.Context, id string) error {
	deleted, err := queryRun(ctx, s, pgx.RowTo[bool], `
		WITH deleted AS (DELETE FROM {schema}.runs r WHERE id = $1 AND NOT {schema}.owned(r) RETURNING key)
		SELECT EXISTS (SELECT FROM deleted) FROM {schema}.runs WHERE id = $1`, id)
	if err == nil && !deleted[0] {
		err = runError(id, runs.ErrBusy)
	}
	return err
}

// ReadFile implements [runs.Store].
func (s *Store) ReadFile(ctx context.Context, id, name string) ([]byte, error) {
	if err := checkFileName(name); err != nil {
		return nil, err
	}
	parts, err := queryRun(ctx, s, pgx.RowTo[[]byte],
		`SELECT data FROM {schema}.runs LEFT JOIN {schema}.files ON run = key AND name = $2 WHERE id = $1 ORDER BY number`, id, name)
	if err != nil {
		return nil, err
	}
	if parts[0] == nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return bytes.Join(parts, nil), nil
}

// Files implements [runs.Store].
func (s *Store) Files(ctx context.Context, id string) ([]string, error) {
	names, err := queryRun(ctx, s, pgx.RowTo[string],
		`SELECT DISTINCT coalesce(name, '') FROM {schema}.runs LEFT JOIN {schema}.files ON run = key WHERE id = $1 ORDER BY 1`, id)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

// Answer implements [runs.Store].
func (s *Store) Answer(ctx context.Context, id, pauseID string, answer []byte) error {
	// The token tells a retry from a second answer.
	won, err := queryRun(ctx, s, pgx.RowTo[bool], `
		INSERT INTO {schema}.answers AS first SELECT key, $2, $3, $4 FROM {schema}.runs WHERE id = $1
		ON CONFLICT (run, pause) DO UPDATE SET token = first.token RETURNING token = $3`, id, pauseID, rand.Text(), notNull(answer))
	if err == nil && !won[0] {
		err = runError(id, runs.ErrAnswered)
	}
	return err
}

// Answers implements [runs.Store].
func (s *Store) Answers(ctx context.Context, id string) (map[string][]byte, error) {
	rows, err := queryRun(ctx, s, pgx.RowToStructByPos[namedData],
		`SELECT coalesce(pause, ''), data FROM {schema}.runs LEFT JOIN {schema}.answers ON run = key WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	answers := map[string][]byte{}
	for _, row := range rows {
		if row.Data != nil {
			answers[row.Name] = row.Data
		}
	}
	return answers, nil
}

// maxNameBytes keeps a name within what an index can hold.
const maxNameBytes = 1024

func checkFileName(name string) error {
	if len(name) > maxNameBytes {
		return fmt.Errorf("%w: file name %.40q has more than %d bytes", runs.ErrInvalid, name, maxNameBytes)
	}
	return runs.CheckFileName(name)
}
