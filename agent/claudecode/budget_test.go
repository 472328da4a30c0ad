package claudecode_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestBudgetSetsTheLimitOfEachRequest(t *testing.T) {
	s := newStandIn(t, answers(1, "One."), answers(2, "Two."))
	s.Model = "sonnet"
	ctx := runs.WithBudget(t.Context(), runs.Budget{USD: 0.55})
	for _, want := range []error{nil, nil, runs.ErrBudget} {
		_, err := s.Run(ctx, hello)
		assert.ErrorIs(t, err, want)
	}
	launches := s.launches()
	require.Len(t, launches, 2, "the $0.05 that is left cannot be kept to")
	assert.Regexp(t, `^0\.3437`, launches[0].flag("--max-budget-usd"))
	assert.Contains(t, launches[0].Env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS=9166")
	assert.Regexp(t, `^0\.187`, launches[1].flag("--max-budget-usd"))
}

func TestLostCostIsNotZero(t *testing.T) {
	lost := script{begins(1), startsReply, "die"}
	s := newStandIn(t, lost, lost, script{begins(1), strings.Replace(startsReply, `"usage"`, `"model":"claude-sonnet-4-6","usage"`, 1), "die"},
		script{begins(1), "die"})
	res, _ := s.Run(t.Context(), hello)
	assert.Equal(t, metrics.Cost{Unknown: true}, res.Summary.Cost)
	assert.Equal(t, 70, res.Summary.Usage.Input)
	budgeted := func() float64 {
		res, _ := s.Run(runs.WithBudget(t.Context(), runs.Budget{USD: 20}), hello)
		return float64(res.Summary.Cost.USD)
	}
	assert.InDelta(t, (70*10+25_000*50)/1e6, budgeted(), 1e-9, "an unknown model has the highest price")
	assert.InDelta(t, (70*3+25_000*15)/1e6, budgeted(), 1e-9, "the call under way counts at its output limit")
	assert.InDelta(t, 1.25+0.09, budgeted(), 0.01, "the first call may be under way before any of its reply")
}

const (
	retries    = `{"type":"system","subtype":"api_retry","attempt":1,"error":"unknown"}`
	requesting = `{"type":"system","subtype":"status","status":"requesting"}`
	// longestReply is 8,333 tokens of Sonnet, which a limit of $0.50 allows.
	longestReply = 0.125
)

func startsReading(usage string) string {
	return `{"type":"stream_event","event":{"type":"message_start","message":{"usage":{` + usage + `}}}}`
}

func abandons(from int) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"message_stop"},"abandoned_blocks":{"from_block_index":%d}}`, from)
}

func names(tool string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"content_block_start","content_block":{"type":"tool_use","name":%q}}}`, tool)
}

func TestTenonsOwnCountHoldsTheBudget(t *testing.T) {
	const (
		done       = `{"type":"result","subtype":"success","result":"Done.","total_cost_usd":0.001}`
		unstreamed = `{"type":"assistant","message":{"id":"whole","stop_reason":"end_turn","usage":{"input_tokens":70,"output_tokens":8333}}}`
	)
	hangs := func(lines ...script) script { return append(slices.Concat(lines...), "hang") }
	lost, last := script{startsReply, abandons(0) + "\t" + retries}, script{startsReply, endsReply(20, "end_turn"), done}
	cutOff := script{startsReading(""), endsReply(0, "max_tokens")}
	reads := func(usage string) script {
		return script{startsReading(usage), endsReply(20, "tool_use"), "call long {}"}
	}
	for name, c := range map[string]struct {
		script  script
		stopped bool
		charged float64
	}{
		"a lost reply":                  {slices.Concat(lost, last), false, longestReply},
		"a reply lost without a notice": {slices.Concat(script{startsReply}, last), false, longestReply},
		"a made-up end":                 {script{startsReply, endsReply(1, ""), done}, false, longestReply},
		"a reply that is not streamed":  {script{startsReply, abandons(0), unstreamed, done}, false, 2 * longestReply},
		"no output count":               {script{startsReply, endsReply(0, "end_turn"), done}, false, longestReply},
		"no room for a retry":           {hangs(lost, lost, lost), true, 3 * longestReply},
		"no room to go on after a cut":  {hangs(script{startsReply, abandons(1), startsReply, abandons(1)}), true, 2 * longestReply},
		"no usage at all":               {hangs(cutOff), true, 0.151},
		"a call that got out":           {hangs(script{startsReply, abandons(1), startsReply, requesting, abandons(1)}), true, 3 * longestReply},
		"a summary":                     {hangs(lost, lost, script{`{"type":"system","subtype":"status","status":"compacting"}`, retries}), true, 3 * longestReply},
		"a result that is too dear":     {slices.Concat(reads(`"input_tokens":54000`), last), true, 0.162},
		"the same after a cached input": {slices.Concat(reads(`"cache_creation_input_tokens":54000`), last), false, 0.001},
		"a cache that is kept an hour":  {slices.Concat(reads(`"cache_creation_input_tokens":54000,"cache_creation":{"ephemeral_1h_input_tokens":54000}`), last), true, 0.324},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, append(script{begins(1)}, c.script...))
			s.Model, s.Tools = "sonnet", []tool.Tool{fixed("long", tool.Result{Text: strings.Repeat("abc ", 9000)}, nil)}
			res, err := s.Run(runs.WithBudget(t.Context(), runs.Budget{USD: 0.5}), hello)
			if c.stopped {
				assert.ErrorIs(t, err, runs.ErrBudget)
			} else {
				assert.NoError(t, err)
			}
			assert.InDelta(t, c.charged, float64(res.Summary.Cost.USD), 0.005)
		})
	}
}

func TestUncountedRepliesAreEstimatedWithNoBudget(t *testing.T) {
	long := `{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"` + strings.Repeat("abc", 10_000) + `"}}}`
	s := newStandIn(t, script{begins(1), startsReply, long, endsReply(0, "max_tokens"), "hang"})
	s.Model, s.MaxCost = "sonnet", 0.1
	res, err := s.Run(t.Context(), hello)
	require.ErrorIs(t, err, runs.ErrBudget)
	assert.Equal(t, metrics.Usage{Input: 70, Output: 10_000, Estimated: true}, res.Summary.Usage)
	assert.InDelta(t, 0.15, float64(res.Summary.Cost.USD), 0.001)
}

// killed runs a request under $0.50, and returns what a kill would be charged after each change in its risk. It
// checks that the last of those resumes.
func killed(t *testing.T, s standIn) (charged []float64) {
	manager, opts := &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job", ID: "job", Budget: runs.Budget{USD: 0.5}}
	res, err := runs.Execute(t.Context(), manager, opts, hello, s.Run)
	require.NoError(t, err)
	assert.InDelta(t, 0.25, float64(res.Summary.Cost.USD), 1e-9)
	journal, err := manager.Store.Read(t.Context(), "job")
	require.NoError(t, err)
	for line := range bytes.Lines(journal) {
		if bytes.HasPrefix(line, []byte(`{"type":"end","time"`)) && bytes.Contains(line, []byte(`model/1",`)) {
			break
		}
		lease, err := manager.Store.Acquire(t.Context(), "killed")
		require.NoError(t, err)
		require.NoError(t, lease.Append(t.Context(), bytes.TrimSpace(line), false))
		require.NoError(t, lease.Release(t.Context()))
		if run, err := manager.Load(t.Context(), "killed"); err == nil && bytes.Contains(line, []byte(`"revised"`)) {
			charged = append(charged, float64(run.Summary.Cost.USD))
		}
	}
	opts.ID = "killed"
	res, err = runs.Execute(t.Context(), manager, opts, hello, s.Run)
	require.NoError(t, err)
	assert.Equal(t, "Two.", res.Text)
	return charged
}

func TestAKillAnywhereLeavesEnoughToResume(t *testing.T) {
	start := func(t *testing.T, builtIn []string, lines ...string) standIn {
		first := slices.Concat(script{endsReply(1000, "tool_use"), "call owner {}", startsReply}, lines, script{endsReply(1000, "end_turn")})
		s := newStandIn(t, answers(1, "One.", first...), answers(2, "Two."))
		s.Model, s.Tools, s.BuiltIn = "sonnet", []tool.Tool{owner}, builtIn
		return s
	}
	t.Run("the reply under way may be billed in full", func(t *testing.T) {
		charged := killed(t, start(t, nil))
		assert.Greater(t, slices.Min(charged), longestReply)
		assert.Less(t, slices.Max(charged[1:]), 0.17)
		assert.InDelta(t, longestReply+2*0.015, charged[len(charged)-1], 0.01)
	})
	t.Run("a tool that calls models unseen is only offered", func(t *testing.T) {
		charged := killed(t, start(t, []string{"WebFetch"}))
		assert.Greater(t, slices.Min(charged), 2*0.375/4, "it may have been called just now")
		assert.Less(t, slices.Max(charged[1:]), 0.27)
	})
	t.Run("it is called", func(t *testing.T) {
		charged := killed(t, start(t, []string{"WebFetch"}, names("WebFetch")))
		assert.InDelta(t, 0.375, charged[len(charged)-1], 1e-4)
	})
	t.Run("the executor does not tether", func(t *testing.T) {
		s := start(t, nil)
		host := s.Executor
		s.Executor = shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
			cmd.Tether = nil
			return host.Run(ctx, cmd)
		})
		assert.InDeltaSlice(t, []float64{0.375}, killed(t, s), 1e-4)
		assert.Regexp(t, `^0\.234`, s.launches()[0].flag("--max-budget-usd"))
	})
}

func TestSystemPromptIsRemovedOnceRead(t *testing.T) {
	a := &claudecode.Agent{Prompt: "Be brief.", Executor: shell.ExecutorFunc(func(_ context.Context, cmd shell.Command) (shell.Result, error) {
		file := launch{Args: cmd.Args}.flag("--system-prompt-file")
		assert.FileExists(t, file)
		fmt.Fprintln(cmd.Stdout, begins(1))
		assert.NoFileExists(t, file, "a kill would leave it behind")
		return shell.Result{}, nil
	})}
	_, err := a.Run(t.Context(), hello)
	assert.ErrorIs(t, err, claudecode.ErrFailed)
}
