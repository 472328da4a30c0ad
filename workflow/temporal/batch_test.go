package temporal_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/temporal"
)

var recordHistories = flag.String("record", "", "save Temporal histories in testdata, under this prefix")

func statuses[Out any](report *temporal.Report[Out]) (all []runs.Status) {
	for _, run := range report.Runs {
		all = append(all, run.Status)
	}
	return all
}

func batch(t *testing.T, f fleet) {
	ctx, errBroken := bounded(t), errors.New("broken")
	var atWork, most atomic.Int32
	job, _ := serve(t, f, func(ctx context.Context, suffix string) (string, error) {
		if n := atWork.Add(1); n > most.Load() {
			most.Store(n)
		}
		defer atWork.Add(-1)
		eventually(t, "two runs at once", func() bool { return most.Load() > 1 })
		time.Sleep(100 * time.Millisecond) // Room for a third.
		switch repository := temporal.Repository(ctx); repository {
		case "asks", "asks too":
			return approval(ctx, 0)
		case "broken":
			return "", errBroken
		default:
			return repository + suffix, nil
		}
	})
	b := temporal.Batch{ID: "mixed", Repositories: []string{"asks", "asks too", "broken", "a", "b"}, Concurrency: 2}
	must(job.StartBatch(ctx, b, "!"))(t)
	must(job.StartBatch(ctx, b, "!"))(t)
	assert.ErrorIs(t, errOf(job.StartBatch(ctx, b, "?")), runs.ErrDiverged)

	var report *temporal.Report[string]
	eventually(t, "the runs behind the pauses", func() bool {
		report = must(job.Report(ctx, "mixed"))(t)
		return assert.ObjectsAreEqual([]runs.Status{runs.Paused, runs.Paused, runs.Failed, runs.Done, runs.Done}, statuses(report))
	})
	assert.True(t, report.Active)
	assert.EqualValues(t, 2, most.Load())
	for _, run := range report.Runs[:2] {
		require.NoError(t, f.Answer(ctx, run.ID, run.Pauses[0].ID, runs.Decision{Approved: true}))
	}
	report = must(job.AwaitBatch(ctx, "mixed"))(t)
	assert.False(t, report.Active)
	assert.Equal(t, "sent", report.Runs[0].Output)
	assert.ErrorIs(t, report.Runs[2].Failure, errBroken)
	assert.Equal(t, "b!", report.Runs[4].Output)

	require.NoError(t, f.Runs.Delete(ctx, report.Runs[3].ID))
	assert.ErrorIs(t, must(job.Report(ctx, "mixed"))(t).Runs[3].Failure, runs.ErrNotFound)
	if *recordHistories != "" {
		for name, id := range map[string]string{"batch": "mixed", "paused": "mixed.0001", "failed": "mixed.0003"} {
			data := must(temporalproto.CustomJSONMarshalOptions{}.Marshal(f.history(t, id)))(t)
			require.NoError(t, os.WriteFile(filepath.Join("testdata", *recordHistories+"-"+name+".json"), data, 0o644))
		}
	}
}

func batchBudget(t *testing.T, f fleet) {
	ctx := bounded(t)
	var calls atomic.Int32
	job, _ := serve(t, f, func(ctx context.Context, _ int) (int32, error) {
		return runs.Do(ctx, runs.Call{Name: "model", Effect: runs.Idempotent}, func(ctx context.Context) (int32, error) {
			reservation, err := runs.Reserve(ctx, runs.Quote{MaxInput: 50, MaxOutput: 50})
			if err != nil {
				return 0, err
			}
			reservation.Settle(ctx, runs.Spend{Usage: metrics.Usage{Input: 50, Output: 50}})
			return calls.Add(1), nil
		})
	})
	b := temporal.Batch{ID: "thrifty", Repositories: []string{"a", "b", "c"}, Limit: runs.Amount{Tokens: 200}}
	report := must(job.AwaitBatch(ctx, must(job.StartBatch(ctx, b, 0))(t)))(t)
	assert.ElementsMatch(t, []runs.Status{runs.Done, runs.Done, runs.Failed}, statuses(report))
	assert.Equal(t, 200, report.Summary.Usage.Total())
	for _, run := range report.Runs {
		assert.True(t, run.Status == runs.Done || errors.Is(run.Failure, runs.ErrBudget))
	}

	b.Limit = runs.Amount{}
	report = must(job.AwaitBatch(ctx, must(job.StartBatch(ctx, b, 0))(t)))(t)
	assert.Equal(t, 200, report.Summary.Usage.Total(), "a start without a limit keeps the budget")

	b.Limit.Tokens = 300
	report = must(job.AwaitBatch(ctx, must(job.StartBatch(ctx, b, 0))(t)))(t)
	assert.Equal(t, []runs.Status{runs.Done, runs.Done, runs.Done}, statuses(report))
	assert.EqualValues(t, 3, calls.Load())
}

func batchCancelled(t *testing.T, f fleet) {
	ctx := bounded(t)
	job, _ := serve(t, f, func(ctx context.Context, _ int) (int, error) {
		<-ctx.Done()
		return 0, ctx.Err()
	})
	id := must(job.StartBatch(ctx, temporal.Batch{Repositories: []string{"a", "b"}, Concurrency: 1}, 0))(t)
	f.reaches(t, id+".0001", runs.Running)
	require.NoError(t, f.Cancel(ctx, id))
	report := must(job.AwaitBatch(ctx, id))(t)
	assert.Equal(t, []runs.Status{runs.Interrupted, runs.Queued}, statuses(report))
	assert.ErrorIs(t, report.Runs[0].Failure, context.Canceled)
	assert.ErrorIs(t, report.Runs[1].Failure, temporal.ErrNotScheduled)
}

// replayRegistry takes a job's workflows, and leaves out its activity.
type replayRegistry struct {
	worker.WorkflowReplayer
	unusedRegistry
}

type unusedRegistry struct{ worker.Registry }

func (replayRegistry) RegisterActivityWithOptions(any, activity.RegisterOptions) {}

// A run that was scheduled by an earlier release must go on under this one.
func TestRecordedHistoriesReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	temporal.Job[int, string]{Name: "job"}.Register(replayRegistry{WorkflowReplayer: replayer}, approval)
	files := must(filepath.Glob("testdata/*.json"))(t)
	require.NotEmpty(t, files)
	for _, file := range files {
		assert.NoError(t, replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file), file)
	}
}

// BenchmarkLargestBatch has runs that do nothing, and so measures their scheduling.
func BenchmarkLargestBatch(b *testing.B) {
	const largestBatch = 1000
	f := startServers(b).site(b, 0).open(b)
	job, _ := serve(b, f, func(_ context.Context, n int) (int, error) { return n, nil })
	largest := temporal.Batch{Concurrency: temporal.DefaultWorkerRuns}
	for n := range largestBatch {
		largest.Repositories = append(largest.Repositories, strconv.Itoa(n))
	}
	var report *temporal.Report[int]
	for b.Loop() {
		report = must(job.AwaitBatch(b.Context(), must(job.StartBatch(b.Context(), largest, 1))(b)))(b)
		require.Equal(b, []runs.Status{runs.Done}, slices.Compact(statuses(report)))
	}
	b.ReportMetric(float64(b.N*largestBatch)/b.Elapsed().Seconds(), "runs/s")
	b.ReportMetric(float64(len(f.history(b, report.ID).Events)), "batch-events")
	b.ReportMetric(float64(len(f.history(b, report.Runs[0].ID).Events)), "run-events")
}
