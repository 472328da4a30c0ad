package pgvector

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tenon-go/tenon/internal/clip"
)

const (
	embedBatch   = 64
	closeTimeout = 5 * time.Second
)

// A Document is one row of an [Index].
type Document struct {
	// ID is unique in the index.
	ID string
	// Text is embedded, up to 2,000 bytes of it, and not stored.
	Text string
	// Data, if any, is stored for [Index.Data].
	Data json.RawMessage
}

// Replace makes the documents the index's whole content, and returns how many texts it had to embed.
// It creates the extension and the tables if they are missing.
//
// It embeds only texts that the database has no vector of, and keeps each batch as it comes, so a call that
// fails or is killed loses little. Readers see the old content until the new is complete; they wait while
// the HNSW index is built. Calls for one table take turns, across processes too.
func (x *Index) Replace(ctx context.Context, documents []Document) (embedded int, err error) {
	defer x.explain(&err)
	if x.opts.Embedder == nil {
		return 0, errNoEmbedder
	}
	rows, err := x.columnsOf(documents)
	if err != nil {
		return 0, err
	}
	pooled, err := x.pool.Acquire(ctx)
	if err != nil {
		return 0, err
	}
	conn := pooled.Hijack() // Closing it releases the lock, whatever happens.
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		_ = conn.Close(ctx) // The work is committed, or has failed already.
	}()
	if err := x.prepare(ctx, conn); err != nil {
		return 0, err
	}
	missing, err := x.missing(ctx, conn, rows)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(missing, embedBatch) {
		if err := x.stage(ctx, conn, rows, batch); err != nil {
			return embedded, err
		}
		embedded += len(batch)
	}
	return embedded, pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return x.publish(ctx, tx, rows) })
}

// columns hold the documents as the arrays that unnest takes. A key is the hash of the model and the text.
type columns struct {
	ids, texts, keys []string
	data             []*string
}

func (x *Index) columnsOf(documents []Document) (columns, error) {
	var c columns
	if len(documents) == 0 {
		return c, errors.New("there are no documents")
	}
	seen := map[string]bool{}
	for _, doc := range documents {
		switch {
		case doc.ID == "" || doc.Text == "":
			return c, fmt.Errorf("document %q needs an ID and a text", doc.ID)
		case seen[doc.ID]:
			return c, fmt.Errorf("two documents have the ID %q", doc.ID)
		case len(doc.Data) > 0 && !json.Valid(doc.Data):
			return c, fmt.Errorf("the data of document %q is not JSON", doc.ID)
		}
		seen[doc.ID] = true
		var data *string
		if len(doc.Data) > 0 {
			data = new(string(doc.Data))
		}
		text := clip.Start(doc.Text, maxTextSize)
		c.ids, c.texts, c.data = append(c.ids, doc.ID), append(c.texts, text), append(c.data, data)
		c.keys = append(c.keys, fmt.Sprintf("%x", sha256.Sum256([]byte(x.opts.Model+"\x00"+text))))
	}
	return c, nil
}

func (x *Index) prepare(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock(hashtext('tenon pgvector'), hashtext($1))", x.opts.Table); err != nil {
		return err
	}
	// IF NOT EXISTS does not keep two sessions from creating the extension at once.
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('tenon pgvector')); CREATE EXTENSION IF NOT EXISTS vector"); err != nil {
		return fmt.Errorf("install pgvector on the server, and have a superuser run CREATE EXTENSION vector: %w", err)
	}
	_, err := conn.Exec(ctx, x.sql(`
		CREATE TABLE IF NOT EXISTS {table} (
			id text PRIMARY KEY, position integer NOT NULL, data json,
			model text NOT NULL, text_hash text NOT NULL, embedding vector NOT NULL);
		CREATE TABLE IF NOT EXISTS {staged} (text_hash text PRIMARY KEY, embedding vector NOT NULL)`))
	return err
}

// missing returns the places of the texts that have no vector, each text once.
func (x *Index) missing(ctx context.Context, conn *pgx.Conn, c columns) ([]int, error) {
	rows, _ := conn.Query(ctx, x.sql("SELECT text_hash FROM {table} UNION SELECT text_hash FROM {staged}")) // ForEachRow has the error.
	known := map[string]bool{}
	var key string
	if _, err := pgx.ForEachRow(rows, []any{&key}, func() error { known[key] = true; return nil }); err != nil {
		return nil, err
	}
	var missing []int
	for i, key := range c.keys {
		if !known[key] {
			known[key], missing = true, append(missing, i)
		}
	}
	return missing, nil
}

func (x *Index) stage(ctx context.Context, conn *pgx.Conn, c columns, batch []int) error {
	var texts, keys []string
	for _, i := range batch {
		texts, keys = append(texts, c.texts[i]), append(keys, c.keys[i])
	}
	vectors, err := x.opts.Embedder.EmbedDocuments(ctx, texts)
	if err != nil {
		return fmt.Errorf("embed: %w", err)
	}
	if len(vectors) != len(texts) {
		return fmt.Errorf("the embedder gave %d vectors for %d texts", len(vectors), len(texts))
	}
	literals := make([]string, len(vectors))
	for i, vector := range vectors {
		if literals[i], err = literal(vector); err != nil {
			return fmt.Errorf("document %q: %w", c.ids[batch[i]], err)
		}
	}
	_, err = conn.Exec(ctx, x.sql("INSERT INTO {staged} SELECT key, v::vector FROM unnest($1::text[], $2::text[]) AS t(key, v)"), keys, literals)
	return err
}

// publish refills the table in place, so that what was granted on it stays.
func (x *Index) publish(ctx context.Context, tx pgx.Tx, c columns) error {
	if _, err := tx.Exec(ctx, x.sql("INSERT INTO {staged} SELECT text_hash, embedding FROM {table} ON CONFLICT DO NOTHING")); err != nil {
		return err
	}
	var fewest, most int
	err := tx.QueryRow(ctx, x.sql("SELECT min(vector_dims(embedding)), max(vector_dims(embedding)) FROM {staged} WHERE text_hash = ANY($1)"), c.keys).Scan(&fewest, &most)
	if err != nil {
		return err
	}
	if fewest != most {
		return fmt.Errorf("the model %q gave vectors of both %d and %d numbers: give a new model a new name", x.opts.Model, fewest, most)
	}
	// MAIN keeps a vector in its row, where a scan needs no second lookup to read it.
	_, err = tx.Exec(ctx, x.sql(fmt.Sprintf(`
		TRUNCATE {table}; DROP INDEX IF EXISTS {hnsw};
		ALTER TABLE {table} ALTER embedding TYPE vector(%d); ALTER TABLE {table} ALTER embedding SET STORAGE MAIN`, most)))
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, x.sql(`
		INSERT INTO {table} (id, position, data, model, text_hash, embedding)
		SELECT id, position, data::json, $4, text_hash, embedding
		FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS t(id, data, text_hash, position) JOIN {staged} USING (text_hash)`),
		c.ids, c.data, c.keys, x.opts.Model)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, x.sql("CREATE INDEX {hnsw} ON {table} USING hnsw (embedding vector_cosine_ops); TRUNCATE {staged}; ANALYZE {table}"))
	return err
}
