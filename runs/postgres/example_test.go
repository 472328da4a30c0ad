package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
)

func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("TENON_DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	store, err := postgres.Open(ctx, pool, postgres.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := store.SetLimit(ctx, "acme", runs.Amount{USD: 50}); err != nil {
		log.Fatal(err)
	}

	// Any machine that runs this again gets the recorded result.
	opts := runs.Options{Name: "shout", ID: "webhook-4711", Budget: runs.Budget{USD: 2, Parent: store.Ledger("acme")}}
	fmt.Println(runs.Execute(ctx, &runs.Manager{Store: store}, opts, "hello",
		func(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil }))
}
