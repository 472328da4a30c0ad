package pgvector_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/tool/search/pgvector"
)

// This needs PostgreSQL with pgvector, and Ollama with all-minilm.
func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, "postgres://localhost/docs")
	if err != nil {
		panic(err)
	}
	defer pool.Close()
	embedder, err := ollama.NewEmbedder(provider.Config{Model: "all-minilm"})
	if err != nil {
		panic(err)
	}
	index, err := pgvector.New(pool, pgvector.Options{Table: "runbooks", Embedder: embedder, Model: "all-minilm"})
	if err != nil {
		panic(err)
	}
	if _, err := index.Replace(ctx, []pgvector.Document{{ID: "keys", Text: "Rotate the signing keys"}, {ID: "disk", Text: "Free disk space"}}); err != nil {
		panic(err)
	}
	fmt.Println(index.Nearest(ctx, "the volume is full", 1))
}
