package temporal_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/temporal"
)

// One process is both worker and client here.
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
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	cluster := &temporal.Cluster{Client: c, Runs: &runs.Manager{Store: store}, Ledgers: store}
	measure := temporal.Job[string, int]{Cluster: cluster, Name: "measure"}

	w := cluster.NewWorker(worker.Options{})
	measure.RegisterOnClone(w, nil, func(_ context.Context, ws *workspace.Workspace, file string) (int, error) {
		content, err := ws.ReadFile(file)
		return len(content), err
	})
	if err := w.Start(); err != nil {
		log.Fatal(err)
	}
	defer w.Stop()

	id, err := measure.StartBatch(ctx, temporal.Batch{Repositories: os.Args[1:], Limit: runs.Amount{USD: 20}}, "README.md")
	if err != nil {
		log.Fatal(err)
	}
	report, err := measure.AwaitBatch(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range report.Runs {
		fmt.Println(run.Repository, run.Status, run.Output, run.Error)
	}
}
