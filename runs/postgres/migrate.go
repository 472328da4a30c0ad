package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// migrations are applied in the order of their names. One that has been released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate changes nothing in a schema that is current, and so needs no right to.
func (s *Store) migrate(ctx context.Context, tx pgx.Tx) error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	// The timeout frees the lock of a process that freezes here.
	if _, err := tx.Exec(ctx, `SELECT set_config('idle_in_transaction_session_timeout', '30s', true), pg_advisory_xact_lock(hashtext($1))`, s.schema); err != nil {
		return err
	}
	var hasSchema, hasTable bool
	if err := tx.QueryRow(ctx, `SELECT to_regnamespace($1) IS NOT NULL, to_regclass($1 || '.tenon_migrations') IS NOT NULL`, s.schema).Scan(&hasSchema, &hasTable); err != nil {
		return err
	}
	var script []byte
	if !hasSchema {
		script = append(script, `CREATE SCHEMA {schema};`...)
	}
	version := 0
	if !hasTable {
		script = append(script, `CREATE TABLE {schema}.tenon_migrations (version int PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());`...)
	} else if err := tx.QueryRow(ctx, s.sql(`SELECT coalesce(max(version), 0) FROM {schema}.tenon_migrations`)).Scan(&version); err != nil {
		return err
	}
	if version > len(names) {
		return fmt.Errorf("it has version %d, and this release knows up to %d", version, len(names))
	}
	if version == len(names) {
		return nil
	}
	for i, name := range names[version:] {
		text, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		script = fmt.Appendf(script, "%s INSERT INTO {schema}.tenon_migrations VALUES (%d);\n", text, version+i+1)
	}
	_, err = tx.Exec(ctx, s.sql(string(script)))
	return err
}
