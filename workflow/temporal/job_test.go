package temporal_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/temporal"
)

func TestBadRequestsSaveNothing(t *testing.T) {
	ctx, store := t.Context(), runs.NewMemoryStore()
	unused := struct{ client.Client }{}
	job := temporal.Job[int, int]{Cluster: &temporal.Cluster{Client: unused, Runs: &runs.Manager{Store: store}}, Name: "job"}
	for _, opts := range []temporal.Options{{ID: "a b"}, {Repository: "https://me:hunter2@example.com/a.git"}, {Limit: runs.Amount{USD: -1}}} {
		err := errOf(job.Start(ctx, opts, 0))
		require.ErrorIs(t, err, runs.ErrInvalid, "%+v", opts)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	one := []string{"a"}
	for _, batch := range []temporal.Batch{
		{}, {Repositories: make([]string, 1001)}, {Repositories: []string{"a", "a"}}, {Repositories: []string{"a", ""}},
		{Repositories: one, Concurrency: -1}, {Repositories: one, Limit: runs.Amount{USD: 1}}, {Repositories: one, ID: strings.Repeat("a", 124)},
	} {
		assert.ErrorIs(t, errOf(job.StartBatch(ctx, batch, 0)), runs.ErrInvalid, "%.200v", batch)
	}
	assert.ErrorIs(t, errOf(temporal.Job[int, int]{Name: "job"}.Start(ctx, temporal.Options{}, 0)), runs.ErrInvalid)
	assert.Empty(t, must(store.List(ctx))(t))
}

func TestWithServers(t *testing.T) {
	s := startServers(t)
	t.Run("InProcess", func(t *testing.T) {
		for name, check := range map[string]func(*testing.T, fleet){
			"OneRunForAnID":  oneRunForAnID,
			"Failures":       failures,
			"Cancel":         cancel,
			"Pauses":         pauses,
			"Viewer":         answeredInTheViewer,
			"LongPause":      longPause,
			"CloneIsRebuilt": cloneIsRebuilt,
			"Drain":          drain,
			"Operator":       pausedByAnOperator,
			"Batch":          batch,
			"BatchBudget":    batchBudget,
			"BatchCancelled": batchCancelled,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				check(t, s.site(t, 9*time.Second).open(t))
			})
		}
	})
	withProcesses(t, s)
}

func oneRunForAnID(t *testing.T, f fleet) {
	ctx, model := metrics.WithTenant(bounded(t), "acme"), providertest.Always(providertest.Say("customer reply"))
	job, _ := serve(t, f, func(ctx context.Context, prompt string) (string, error) {
		res, err := (&agent.Loop{Prompt: "Reply.", Provider: model}).Run(ctx, agent.Request{Prompt: prompt})
		return res.Text + " for " + metrics.TenantFrom(ctx), err
	})
	prompt, opts := strings.Repeat("customer code ", 1000), temporal.Options{ID: "once", Repository: "customer repository"}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { assert.NoError(t, errOf(job.Start(ctx, opts, prompt))) })
	}
	group.Wait()
	assert.Equal(t, "customer reply for acme", must(job.Await(ctx, "once"))(t))
	history := f.history(t, "once").String()
	assert.Contains(t, history, "acme", "payloads are readable here")
	assert.NotContains(t, history, "customer")

	assert.Equal(t, "customer reply for acme", must(job.Await(ctx, must(job.Start(ctx, opts, prompt))(t)))(t))
	assert.Len(t, model.Requests(), 1)
	assert.ErrorIs(t, errOf(job.Start(ctx, opts, "another")), runs.ErrDiverged)
	assert.ErrorIs(t, errOf(job.Await(ctx, "missing")), runs.ErrNotFound)
	assert.ErrorIs(t, f.Cancel(ctx, "once"), temporal.ErrNotScheduled)
}

func failures(t *testing.T, f fleet) {
	ctx, errFlaky := bounded(t), errors.New("flaky")
	f.MaxAttempts, f.Retry = 2, func(err error) bool { return errors.Is(err, errFlaky) }
	kinds := map[string]error{"outage": provider.ErrUnavailable, "flaky": errFlaky, "refused": agent.ErrRefused}
	job, _ := serve(t, f, func(_ context.Context, kind string) (int, error) {
		return 0, fmt.Errorf("customer code: %w", kinds[kind])
	})
	for kind := range kinds {
		must(job.Start(ctx, temporal.Options{ID: kind}, kind))(t)
	}
	for kind, attempts := range map[string]int{"outage": 2, "flaky": 2, "refused": 1} {
		err := errOf(job.Await(ctx, kind))
		assert.ErrorIs(t, err, kinds[kind])
		assert.ErrorContains(t, err, "customer code")
		assert.NotContains(t, f.history(t, kind).String(), "customer")
		assert.Equal(t, attempts, resumes(f.reaches(t, kind, runs.Failed)), kind)
	}

	must(job.Start(ctx, temporal.Options{ID: "unlimited", Ledger: "typo"}, "refused"))(t)
	assert.ErrorIs(t, errOf(job.Await(ctx, "unlimited")), runs.ErrNotFound)
	must(temporal.Job[int, int](job).Start(ctx, temporal.Options{ID: "mistyped"}, 7))(t)
	assert.ErrorIs(t, errOf(job.Await(ctx, "mistyped")), runs.ErrDiverged)
}

func resumes(run *runs.Run) (count int) {
	for _, record := range run.Records {
		if record.Type == runs.RecordResume {
			count++
		}
	}
	return count
}

func count(ctx context.Context, name string, calls *atomic.Int32) (int32, error) {
	return runs.Do(ctx, runs.Call{Name: name}, func(context.Context) (int32, error) { return calls.Add(1), nil })
}

func cancel(t *testing.T, f fleet) {
	ctx, waiting := bounded(t), make(chan struct{})
	var calls, attempts atomic.Int32
	job, _ := serve(t, f, func(ctx context.Context, _ int) (int32, error) {
		n, err := count(ctx, "before", &calls)
		if err == nil && attempts.Add(1) == 1 {
			close(waiting)
			<-ctx.Done()
		}
		return n, errors.Join(err, ctx.Err())
	})
	id := must(job.Start(ctx, temporal.Options{}, 0))(t)
	<-waiting
	require.NoError(t, f.Cancel(ctx, id))
	assert.ErrorIs(t, errOf(job.Await(ctx, id)), context.Canceled)
	assert.Equal(t, runs.Interrupted, must(f.Runs.Load(ctx, id))(t).Status)

	must(job.Start(ctx, temporal.Options{ID: id}, 0))(t)
	assert.EqualValues(t, 1, must(job.Await(ctx, id))(t))
}

func approval(ctx context.Context, _ int) (string, error) {
	return "sent", runs.Approve(ctx, runs.Question{Name: "send", Text: "Send it?"})
}

func pauses(t *testing.T, f fleet) {
	ctx := bounded(t)
	job, _ := serve(t, f, approval)
	id := must(job.Start(ctx, temporal.Options{}, 0))(t)
	pause := f.reaches(t, id, runs.Paused).Pauses[0]
	eventually(t, "the worker to be free", func() bool {
		return len(must(f.Client.DescribeWorkflow(ctx, "tenon:"+id, ""))(t).RawResponse.GetPendingActivities()) == 0
	})
	assert.False(t, must(f.store.Owned(ctx, id))(t))
	assert.ErrorIs(t, f.Answer(ctx, id, pause.ID, "yes"), runs.ErrInvalid)
	require.NoError(t, f.Answer(ctx, id, pause.ID, runs.Decision{Approved: true}))
	assert.Equal(t, "sent", must(job.Await(ctx, id))(t))
	assert.ErrorIs(t, f.Answer(ctx, id, pause.ID, runs.Decision{}), runs.ErrAnswered)
}

func answeredInTheViewer(t *testing.T, f fleet) {
	ctx := bounded(t)
	f.Recheck = time.Hour
	job, _ := serve(t, f, approval)
	id := must(job.Start(ctx, temporal.Options{}, 0))(t)
	form := url.Values{"decision": {"approve"}, "pause": {f.reaches(t, id, runs.Paused).Pauses[0].ID}}
	execution := func() string {
		return must(f.Client.DescribeWorkflow(ctx, "tenon:"+id, ""))(t).WorkflowExecution.RunID
	}
	first := execution()
	eventually(t, "so many wakes without an answer that the history starts anew", func() bool {
		return f.Wake(ctx, id) == nil && execution() != first
	})

	pages := viewer.New(f.Runs, viewer.Options{
		MayAnswer: func(*http.Request, runs.State) bool { return true },
		Answered:  func(r *http.Request, run runs.State, _ runs.Pause) error { return f.Wake(r.Context(), run.ID) },
	})
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/?run="+id, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	pages.ServeHTTP(httptest.NewRecorder(), request)
	assert.Equal(t, "sent", must(job.Await(ctx, id))(t))
	assert.ErrorIs(t, f.Wake(ctx, id), temporal.ErrNotScheduled)
}

func longPause(t *testing.T, f fleet) {
	ctx := bounded(t)
	f.Recheck = time.Second
	job, _ := serve(t, f, approval)
	unsignalled := must(job.Start(ctx, temporal.Options{}, 0))(t)
	hasty := *f.Cluster
	hasty.MaxPause = time.Second
	abandoned := must(temporal.Job[int, string]{Cluster: &hasty, Name: job.Name}.Start(ctx, temporal.Options{}, 0))(t)

	assert.ErrorIs(t, errOf(job.Await(ctx, abandoned)), runs.ErrPaused)
	run := f.reaches(t, abandoned, runs.Paused)
	assert.Equal(t, 1, resumes(run), "looking for an answer adds nothing to the journal")
	assert.ErrorIs(t, f.Answer(ctx, abandoned, run.Pauses[0].ID, runs.Decision{}), temporal.ErrNotScheduled)
	must(job.Start(ctx, temporal.Options{ID: abandoned}, 0))(t)
	assert.ErrorIs(t, errOf(job.Await(ctx, abandoned)), runs.ErrDenied)

	require.NoError(t, f.Runs.Answer(ctx, unsignalled, f.reaches(t, unsignalled, runs.Paused).Pauses[0].ID, runs.Decision{Approved: true}))
	assert.Equal(t, "sent", must(job.Await(ctx, unsignalled))(t))
}

func drain(t *testing.T, f fleet) {
	ctx, calling := bounded(t), make(chan struct{})
	f.MaxAttempts, f.Drain = 1, patience
	on := func(worker string) func(context.Context, int) ([]string, error) {
		return func(ctx context.Context, _ int) (workers []string, err error) {
			for range 3 {
				name, err := runs.Do(ctx, runs.Call{Name: "call"}, func(ctx context.Context) (string, error) {
					if worker == "old" && len(workers) == 0 {
						close(calling)
						<-activity.GetWorkerStopChannel(ctx)
					}
					return worker, ctx.Err()
				})
				if err != nil {
					return nil, err
				}
				workers = append(workers, name)
			}
			return workers, nil
		}
	}
	job, old := serve(t, f, on("old"))
	id := must(job.Start(ctx, temporal.Options{}, 0))(t)
	<-calling
	old.Stop()
	assert.False(t, must(f.store.Owned(ctx, id))(t))
	serve(t, f, on("new"))
	assert.Equal(t, []string{"old", "new", "new"}, must(job.Await(ctx, id))(t))
}

func cloneIsRebuilt(t *testing.T, f fleet) {
	ctx, user := bounded(t), clitest.New(t)
	user.Commit(user.Dir, map[string]string{"a.txt": "one two"})
	job, w := temporal.Job[int, string]{Cluster: f.Cluster, Name: "job"}, f.NewWorker(worker.Options{})
	clones := make(chan string, 20)
	job.RegisterOnClone(w, nil, func(ctx context.Context, ws *workspace.Workspace, _ int) (string, error) {
		clones <- ws.Dir()
		_, err := runs.Do(ctx, runs.Call{Name: "edit"}, func(ctx context.Context) (workspace.Diff, error) {
			return ws.Apply(ctx, workspace.Operation{Type: workspace.OpEdit, File: "a.txt", Find: "one", Replace: "1"})
		})
		if err != nil {
			return "", err
		}
		content, err := ws.ReadFile("a.txt")
		return string(content), errors.Join(err, errOf(approval(ctx, 0)))
	})
	require.NoError(t, w.Start())
	defer w.Stop()

	id := must(job.Start(ctx, temporal.Options{Repository: user.Dir}, 0))(t)
	pause := f.reaches(t, id, runs.Paused).Pauses[0]
	assert.NoDirExists(t, <-clones)
	user.Commit(user.Dir, map[string]string{"a.txt": "the branch has moved"})
	require.NoError(t, f.Answer(ctx, id, pause.ID, runs.Decision{Approved: true}))
	assert.Equal(t, "1 two", must(job.Await(ctx, id))(t))
	assert.NoDirExists(t, <-clones)
}
