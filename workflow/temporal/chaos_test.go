//go:build unix

package temporal_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/temporal"
)

func withProcesses(t *testing.T, s servers) {
	t.Run("FrozenWorker", func(t *testing.T) { frozenWorker(t, s) })
	t.Run("Chaos", func(t *testing.T) { chaos(t, s) })
}

func frozenWorker(t *testing.T, s servers) {
	ctx, site := bounded(t), s.site(t, 3*time.Second)
	f, frozen := site.open(t), site.startWorker(t)
	require.NoError(t, f.store.SetLimit(ctx, "all", runs.Amount{}))
	must(f.slow().Start(ctx, temporal.Options{ID: "frozen", Ledger: "all"}, 0))(t)
	eventually(t, "the call", func() bool { return len(site.witnessed()) > 0 })
	require.NoError(t, frozen.Process.Signal(syscall.SIGSTOP))
	second := site.startWorker(t)
	eventually(t, "the call on another worker", func() bool { return len(site.witnessed()) > 1 })
	require.NoError(t, os.WriteFile(filepath.Join(site.Dir, "go"), nil, 0o600))
	assert.Equal(t, second.Process.Pid, must(f.slow().Await(ctx, "frozen"))(t))

	everyRow := func() (dump string) {
		for _, table := range []string{"runs", "records", "files", "ledgers", "holders"} {
			var rows string
			require.NoError(t, f.pool.QueryRow(ctx, fmt.Sprintf(`SELECT string_agg(t::text, E'\n' ORDER BY t::text) FROM %s.%s t`, site.Queue, table)).Scan(&rows))
			dump += rows
		}
		return dump
	}
	before := everyRow()
	require.NoError(t, frozen.Process.Signal(syscall.SIGCONT))
	eventually(t, "the frozen worker to try to write", func() bool { return slices.Contains(site.witnessed(), "frozen fenced") })
	require.NoError(t, frozen.Process.Signal(syscall.SIGTERM))
	require.NoError(t, frozen.Wait())
	assert.Equal(t, before, everyRow())
	assert.Equal(t, 101, must(f.store.Balance(ctx, "all"))(t).Spent.Tokens, "one lost reservation and one call")
}

func chaos(t *testing.T, s servers) {
	const inBatch, onClones, base, callsBetweenKills = 90, 10, 1000, 50
	ctx, site, user := bounded(t), s.site(t, 4*time.Second), clitest.New(t)
	f, repository := site.open(t), filepath.Join(user.Dir, "repo")
	user.Commit(repository, map[string]string{"sum.txt": "sum: unknown\n"})
	b := temporal.Batch{ID: "chaos", Concurrency: 48, Limit: runs.Amount{Tokens: 1 << 30}}
	for n := range inBatch {
		b.Repositories = append(b.Repositories, strconv.Itoa(n))
	}
	must(f.squares().StartBatch(ctx, b, base))(t)
	workers := []*exec.Cmd{site.startWorker(t), site.startWorker(t), site.startWorker(t)}

	// Faults follow the progress, so that they meet runs at work on a machine of any speed.
	var ids []string
	const rounds = (inBatch + onClones) * callsInARun / callsBetweenKills
	for round := range rounds {
		ids = append(ids, must(f.edits().Start(ctx, temporal.Options{ID: fmt.Sprint("edit", round), Repository: repository, Ledger: "chaos"}, round))(t))
		calls := round*callsBetweenKills + 1 + rand.N(callsBetweenKills/2)
		eventually(t, fmt.Sprint(calls, " calls"), func() bool { return len(site.witnessed()) >= calls })
		if round == rounds/2 {
			s.postgres.Restart(t)
		}
		victim := rand.N(len(workers))
		require.NoError(t, workers[victim].Process.Kill())
		workers[victim] = site.startWorker(t)
	}

	want := func(n int) int { return n*n + (n+1)*(n+1) }
	for n, id := range ids {
		assert.Equal(t, fmt.Sprintf("sum: %d\n", want(n)), must(f.edits().Await(ctx, id))(t))
	}
	for n, run := range must(f.squares().AwaitBatch(ctx, "chaos"))(t).Runs {
		assert.Equal(t, want(base+n), run.Output, "%s is %s: %s", run.ID, run.Status, run.Error)
		ids = append(ids, run.ID)
	}
	require.Len(t, ids, 100)

	// No call begins after its end, and none is made without a begin.
	unmade, moved, tokens := map[string]int{}, 0, 0
	for _, id := range ids {
		run, ended := must(f.Runs.Load(ctx, id))(t), map[string]bool{}
		for _, record := range run.Records {
			if record.Type == runs.RecordBegin || record.Type == runs.RecordEnd {
				assert.False(t, ended[record.Position], "%s repeated %s", id, record.Position)
				ended[record.Position] = record.Type == runs.RecordEnd
			}
			if record.Type == runs.RecordBegin {
				unmade[id+" "+string(record.Kind)]++
			}
		}
		assert.Equal(t, callsInARun, run.Summary.ModelCalls+run.Summary.ToolCalls, id)
		moved, tokens = moved+min(1, resumes(run)-1), tokens+run.Summary.Usage.Total()
	}
	made := site.witnessed()
	for _, call := range made {
		unmade[call]--
		assert.GreaterOrEqual(t, unmade[call], 0, "%s was made more often than it began", call)
	}
	assert.Positive(t, moved, "no kill met a run")
	balance := must(f.store.Balance(ctx, "chaos"))(t)
	assert.Equal(t, tokens, balance.Spent.Tokens, "the ledger agrees with the journals")
	assert.Zero(t, balance.Held)
	t.Logf("%d kills moved %d runs; %d calls were in flight and made again", rounds, moved, len(made)-len(ids)*callsInARun)
}
