package pgcatalog_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
	"github.com/tenon-go/tenon/workflow/recipe/catalog/pgcatalog"
)

// This needs PostgreSQL with pgvector, and Ollama with all-minilm.
func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, "postgres://localhost/recipes")
	if err != nil {
		panic(err)
	}
	defer pool.Close()
	embedder, err := ollama.NewEmbedder(provider.Config{Model: "all-minilm"})
	if err != nil {
		panic(err)
	}
	opts := pgcatalog.Options{Embedder: embedder, Model: "all-minilm"}
	if _, err := pgcatalog.Save(ctx, pool, catalog.Builtin(), opts); err != nil {
		panic(err)
	}

	recipes, err := pgcatalog.Open(ctx, pool, opts) // In any process.
	if err != nil {
		panic(err)
	}
	fmt.Println(recipes.Search(ctx, catalog.Query{Phrasings: []string{"rename a package"}}))
}
