package temporal_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/internal/testkit/fleettest"
	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
	"github.com/tenon-go/tenon/workflow/temporal"
)

const patience = 3 * time.Minute

// A site says where a cluster is. It passes to worker processes as JSON.
type site struct {
	Temporal, Database, Queue string
	// Dir is for what workers tell the test.
	Dir string
	// Silence is both the heartbeat timeout and the lifetime of a lease.
	Silence time.Duration
}

type servers struct {
	temporal string
	postgres *pgtest.Server
}

func startServers(t testing.TB) servers {
	return servers{postgres: pgtest.Start(t), temporal: fleettest.StartTemporal(t)}
}

// site has a queue and a schema of its own.
func (s servers) site(t testing.TB, silence time.Duration) site {
	return site{s.temporal, s.postgres.URL, "q" + strings.ToLower(rand.Text()), t.TempDir(), silence}
}

type fleet struct {
	*temporal.Cluster
	store *postgres.Store
	pool  *pgxpool.Pool
}

func (s site) connect(ctx context.Context) (f fleet, err error) {
	if f.pool, err = pgxpool.New(ctx, s.Database); err != nil {
		return f, err
	}
	if f.store, err = postgres.Open(ctx, f.pool, postgres.Options{Schema: s.Queue, LeaseTTL: s.Silence}); err != nil {
		return f, err
	}
	c, err := client.DialContext(ctx, client.Options{HostPort: s.Temporal, Identity: "test", Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	f.Cluster = &temporal.Cluster{Client: c, Queue: s.Queue, Runs: &runs.Manager{Store: f.store}, Ledgers: f.store, Heartbeat: s.Silence}
	return f, err
}

func (s site) open(t testing.TB) fleet {
	f := must(s.connect(context.Background()))(t)
	t.Cleanup(func() {
		f.Client.Close()
		f.pool.Close()
	})
	return f
}

// serve starts a worker in this process.
func serve[In, Out any](t testing.TB, f fleet, run func(context.Context, In) (Out, error)) (temporal.Job[In, Out], worker.Worker) {
	job, w := temporal.Job[In, Out]{Cluster: f.Cluster, Name: "job"}, f.NewWorker(worker.Options{})
	job.Register(w, run)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return job, w
}

func (f fleet) reaches(t testing.TB, id string, status runs.Status) (run *runs.Run) {
	t.Helper()
	eventually(t, id+" to be "+string(status), func() bool {
		run = must(f.Runs.Load(t.Context(), id))(t)
		return run.Status == status
	})
	return run
}

func (f fleet) history(t testing.TB, id string) *historypb.History {
	history := &historypb.History{}
	for events := f.Client.GetWorkflowHistory(t.Context(), "tenon:"+id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		history.Events = append(history.Events, must(events.Next())(t))
	}
	return history
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }
