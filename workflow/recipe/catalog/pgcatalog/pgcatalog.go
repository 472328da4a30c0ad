// Package pgcatalog keeps a recipe catalogue in PostgreSQL with pgvector, so that it is ingested and
// embedded once for any number of processes.
//
// One process calls [Save], and each of the others [Open], with the same embedding model:
//
//	opts := pgcatalog.Options{Embedder: embedder, Model: "all-minilm"}
//	_, err := pgcatalog.Save(ctx, pool, catalog.Builtin(), opts)
//	recipes, err := pgcatalog.Open(ctx, pool, opts) // a *catalog.Catalog
package pgcatalog

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/search/pgvector"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// Options say where a catalogue is, and how it is embedded. They are as in [pgvector.Options].
type Options struct {
	// Table defaults to "tenon_recipes".
	Table    string
	Embedder search.Embedder
	Model    string
}

func (o Options) index(pool *pgxpool.Pool) (*pgvector.Index, error) {
	if o.Table == "" {
		o.Table = "tenon_recipes"
	}
	return pgvector.New(pool, pgvector.Options(o))
}

// Save replaces the catalogue with the recipes, as [pgvector.Index.Replace] does, and returns how many
// texts it had to embed. It needs an Embedder.
func Save(ctx context.Context, pool *pgxpool.Pool, recipes []catalog.Recipe, opts Options) (embedded int, err error) {
	index, err := opts.index(pool)
	if err != nil {
		return 0, err
	}
	documents := make([]pgvector.Document, len(recipes))
	for i, recipe := range recipes {
		if err := recipe.Check(); err != nil {
			return 0, fmt.Errorf("pgcatalog: %w", err)
		}
		data, err := json.Marshal(recipe)
		if err != nil {
			return 0, err
		}
		documents[i] = pgvector.Document{ID: recipe.ID, Text: recipe.Summary(), Data: data}
	}
	return index.Replace(ctx, documents)
}

// Open reads the recipes and indexes their words in memory. With an Embedder, each search also asks the
// database for the nearest vectors, so keep the pool open. Recipes saved later show at the next Open.
// If none were ever saved, the error matches [pgvector.ErrEmpty].
func Open(ctx context.Context, pool *pgxpool.Pool, opts Options) (*catalog.Catalog, error) {
	index, err := opts.index(pool)
	if err != nil {
		return nil, err
	}
	rows, err := index.Data(ctx)
	if err != nil {
		return nil, err
	}
	recipes := make([]catalog.Recipe, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &recipes[i]); err != nil {
			return nil, fmt.Errorf("pgcatalog: row %d is not a recipe: %w", i+1, err)
		}
	}
	if opts.Embedder == nil {
		return catalog.New(recipes, catalog.Options{})
	}
	return catalog.New(recipes, catalog.Options{Vectors: index})
}
