// Package pgvector keeps the vectors of a set of documents in PostgreSQL, for many processes to search.
//
// One process fills an [Index], and any may then ask it:
//
//	index, err := pgvector.New(pool, pgvector.Options{Table: "runbooks", Embedder: embedder, Model: "all-minilm"})
//	...
//	embedded, err := index.Replace(ctx, documents)
//	...
//	nearest, err := index.Nearest(ctx, "rotate the keys", 10)
//
// Nearest goes by cosine, through an HNSW index. To count words too, give its ranking and that of a
// [search.Collection] to [search.Fuse]. The server needs the extension pgvector, 0.5 or later.
package pgvector

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/search"
)

const (
	maxLimit      = 1000 // The most that an HNSW scan returns.
	maxDimensions = 2000 // The most that HNSW indexes.
	maxTextSize   = 2000 // As in package search.
	minScanWidth  = 200
)

// ErrEmpty matches the error of reading an index that was never filled.
var ErrEmpty = errors.New("the table has not been filled")

// tableName leaves room for the suffixes within PostgreSQL's 63 bytes.
var tableName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,54}$`)

// Options configure an [Index].
type Options struct {
	// Table is in the connection's search_path, and has up to 55 lower-case letters, digits and underscores.
	// The index owns it, and the table of that name with "_staged".
	Table string
	// Embedder is needed by all but [Index.Data]. Model names it, so that its vectors are never
	// compared with another's.
	Embedder search.Embedder
	Model    string
}

// An Index is a table of documents and their vectors. It is safe for concurrent use.
type Index struct {
	pool *pgxpool.Pool
	opts Options
}

// New returns an index on a pool, which stays the caller's to close. It does not touch the database.
func New(pool *pgxpool.Pool, opts Options) (*Index, error) {
	switch {
	case pool == nil:
		return nil, errors.New("pgvector: the pool is nil")
	case !tableName.MatchString(opts.Table):
		return nil, fmt.Errorf("pgvector: the table's name %q must be 1 to 55 lower-case letters, digits and underscores", opts.Table)
	case opts.Embedder != nil && opts.Model == "":
		return nil, errors.New("pgvector: an Embedder needs the name of its Model")
	}
	return &Index{pool, opts}, nil
}

// Nearest returns the IDs of up to limit documents by their cosine with the text, which is their score.
// The search is approximate. It fails if another model filled the table.
func (x *Index) Nearest(ctx context.Context, text string, limit int) (_ []search.Ranked[string], err error) {
	defer x.explain(&err)
	switch {
	case x.opts.Embedder == nil:
		return nil, errNoEmbedder
	case limit < 1 || limit > maxLimit:
		return nil, fmt.Errorf("the limit must be from 1 to %d", maxLimit)
	case strings.TrimSpace(text) == "":
		return nil, errors.New("the query is empty")
	}
	vector, err := x.opts.Embedder.EmbedQuery(ctx, clip.Start(text, maxTextSize))
	if err != nil {
		return nil, fmt.Errorf("embed the query: %w", err)
	}
	target, err := literal(vector)
	if err != nil {
		return nil, err
	}

	// A batch is one transaction, so the settings do not outlive it.
	var batch pgx.Batch
	var found []search.Ranked[string]
	batch.Queue(x.sql("SELECT model FROM {table} LIMIT 1")).QueryRow(x.checkModel)
	// The planner takes a cosine for a cheap operator, and would scan a table of thousands.
	batch.Queue("SELECT set_config('hnsw.ef_search', $1, true), set_config('enable_seqscan', 'off', true)", strconv.Itoa(max(limit, minScanWidth)))
	batch.Queue(x.sql("SELECT id, 1 - (embedding <=> $1::vector) FROM {table} ORDER BY embedding <=> $1::vector LIMIT $2"), target, limit).
		Query(func(rows pgx.Rows) (err error) {
			found, err = pgx.CollectRows(rows, pgx.RowToStructByPos[search.Ranked[string]])
			return err
		})
	if err := x.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	return found, nil
}

func (x *Index) checkModel(row pgx.Row) error {
	var model string
	if err := row.Scan(&model); err != nil {
		return err
	}
	if model != x.opts.Model {
		return fmt.Errorf("its vectors are from the model %q, not %q: use that model, or fill the table again", model, x.opts.Model)
	}
	return nil
}

// Data returns the Data of every document, in the order in which [Index.Replace] was given them.
func (x *Index) Data(ctx context.Context) (_ []json.RawMessage, err error) {
	defer x.explain(&err)
	rows, _ := x.pool.Query(ctx, x.sql("SELECT data::text FROM {table} ORDER BY position")) // CollectRows has the error.
	data, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (json.RawMessage, error) {
		var text []byte
		err := row.Scan(&text)
		return text, err
	})
	if err == nil && len(data) == 0 {
		return nil, ErrEmpty
	}
	return data, err
}

var errNoEmbedder = errors.New("the index has no embedder")

func (x *Index) explain(err *error) {
	const undefinedTable, undefinedType = "42P01", "42704"
	refusal, refused := errors.AsType[*pgconn.PgError](*err)
	if errors.Is(*err, pgx.ErrNoRows) || refused && (refusal.Code == undefinedTable || refusal.Code == undefinedType) {
		*err = fmt.Errorf("%w (%w)", ErrEmpty, *err)
	}
	if *err != nil {
		*err = fmt.Errorf("pgvector: %s: %w", x.opts.Table, *err)
	}
}

// sql puts the quoted names of the tables and the index into a statement.
func (x *Index) sql(statement string) string {
	quoted := func(suffix string) string { return pgx.Identifier{x.opts.Table + suffix}.Sanitize() }
	return strings.NewReplacer("{table}", quoted(""), "{staged}", quoted("_staged"), "{hnsw}", quoted("_hnsw")).Replace(statement)
}

// literal returns a vector in pgvector's text form.
func literal(vector []float32) (string, error) {
	notFinite := func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }
	switch {
	case len(vector) > maxDimensions:
		return "", fmt.Errorf("the embedder gave %d dimensions, and HNSW takes at most %d", len(vector), maxDimensions)
	case slices.ContainsFunc(vector, notFinite) || !slices.ContainsFunc(vector, func(x float32) bool { return x != 0 }):
		return "", errors.New("the embedder gave a vector that is empty, all zeros or not finite")
	}
	text, err := json.Marshal(vector)
	return string(text), err
}
