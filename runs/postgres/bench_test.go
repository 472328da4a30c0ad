package postgres_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
)

// benchStore is in a schema of its own. The server of the tests would not do, since it never syncs.
func benchStore(b *testing.B) runs.Store {
	url := os.Getenv("TENON_BENCH_POSTGRES")
	if url == "" {
		b.Skip("set TENON_BENCH_POSTGRES to the URL of a database")
	}
	pool, schema := must(pgxpool.New(context.Background(), url))(b), newSchema()
	b.Cleanup(func() {
		defer pool.Close()
		must(pool.Exec(context.Background(), "DROP SCHEMA "+schema+" CASCADE"))(b)
	})
	return must(postgres.Open(b.Context(), pool, postgres.Options{Schema: schema}))(b)
}

// measure has each of n goroutines repeat its work for a while, and reports the rate of them all.
func measure(b *testing.B, n int, unit string, prepare func(id string) func() error) {
	const window = 5 * time.Second
	work := make([]func() error, n)
	for i := range work {
		work[i] = prepare(fmt.Sprint("r", i))
	}
	var done atomic.Int64
	for b.Loop() {
		var group sync.WaitGroup
		end := time.Now().Add(window)
		for _, one := range work {
			group.Go(func() {
				for time.Now().Before(end) && assert.NoError(b, one()) {
					done.Add(1)
				}
			})
		}
		group.Wait()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(done.Load())/b.Elapsed().Seconds(), unit)
}

// BenchmarkAppend makes durable appends of 1 KiB that does not compress.
func BenchmarkAppend(b *testing.B) {
	random := make([]byte, 768)
	rand.Read(random)
	record := base64.StdEncoding.AppendEncode(nil, random)
	for _, store := range []struct {
		name string
		open func(*testing.B) runs.Store
		runs []int
	}{
		{"file", func(b *testing.B) runs.Store { return runs.NewFileStore(b.TempDir()) }, []int{1, 64}},
		{"postgres", benchStore, []int{1, 64, 10_000}},
	} {
		for _, n := range store.runs {
			b.Run(fmt.Sprintf("%s/runs=%d", store.name, n), func(b *testing.B) {
				opened := store.open(b)
				measure(b, n, "appends/s", func(id string) func() error {
					lease := acquire(b, opened, id)
					return func() error { return lease.Append(b.Context(), record, true) }
				})
			})
		}
	}
	// Seconds of these would fill the memory, so each run is deleted after a thousand.
	for _, n := range []int{1, 64} {
		b.Run(fmt.Sprintf("memory/runs=%d", n), func(b *testing.B) {
			store := runs.NewMemoryStore()
			measure(b, n, "kappends/s", func(id string) func() error {
				return func() error {
					lease := must(store.Acquire(b.Context(), id))(b)
					for range 1000 {
						if err := lease.Append(b.Context(), record, true); err != nil {
							return err
						}
					}
					require.NoError(b, lease.Release(b.Context()))
					return store.Delete(b.Context(), id)
				}
			})
		})
	}
}

// BenchmarkLedger has 64 runs reserve and settle, as each model call does.
func BenchmarkLedger(b *testing.B) {
	for _, shared := range []bool{true, false} {
		b.Run(fmt.Sprint("shared=", shared), func(b *testing.B) {
			store, amount := benchStore(b).(*postgres.Store), runs.Amount{USD: 1, Tokens: 1}
			measure(b, 64, "calls/s", func(id string) func() error {
				name := id
				if shared {
					name = "all"
				}
				require.NoError(b, store.SetLimit(b.Context(), name, runs.Amount{}))
				ledger := store.Ledger(name)
				return func() error {
					if _, err := ledger.Reserve(b.Context(), id, amount); err != nil {
						return err
					}
					return ledger.Settle(b.Context(), id, amount, amount)
				}
			})
		})
	}
}

// BenchmarkTenThousandRuns holds that many runs inside a call at once, and then lets them finish.
func BenchmarkTenThousandRuns(b *testing.B) {
	const n = 10_000
	manager := &runs.Manager{Store: benchStore(b)}
	for b.Loop() {
		var arrived, finished sync.WaitGroup
		arrived.Add(n)
		reply := make(chan struct{})
		for range n {
			arrive := sync.OnceFunc(arrived.Done)
			finished.Go(func() {
				defer arrive()
				assert.NoError(b, errOf(runs.Execute(b.Context(), manager, runs.Options{Name: "wait"}, 0, func(ctx context.Context, _ int) (int, error) {
					return runs.Do(ctx, runs.Call{Name: "call"}, func(context.Context) (int, error) {
						arrive()
						<-reply
						return 1, nil
					})
				})))
			})
		}
		arrived.Wait()
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc+memory.StackInuse)/n/1024, "KiB/run")
		close(reply)
		finished.Wait()
	}
	b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "runs/s")
}
