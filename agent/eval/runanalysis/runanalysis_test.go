package runanalysis_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/eval/runanalysis"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// recorded is a run of two steps, in each of which a planner asks a reader that repeats a failing call.
func recorded(ctx context.Context) *runs.Run {
	read := tool.New(tool.Spec{Name: "read", Description: "Reads a file.", ReadOnly: true}, func(_ context.Context, in struct {
		Path string `json:"path"`
		Line int    `json:"line"`
	}) (string, error) {
		if in.Path == "gone" {
			return "", errors.New("no such file")
		}
		return "text", nil
	})
	reader := &agent.Loop{Name: "file reader", Prompt: "You read files.", Tools: []tool.Tool{read}, Provider: providertest.ByTurn(
		providertest.Call("read", `{"path":"gone","line":1}`),
		providertest.Calls(provider.ToolCall{Name: "read", Arguments: `{"line":1,"path":"gone"}`}, provider.ToolCall{Name: "read", Arguments: `{"path":"a","line":1}`}),
		providertest.Say("read it"))}
	planner := &agent.Loop{
		Name: "planner", Prompt: "You plan.", Tools: []tool.Tool{agent.AsTool(reader, tool.Spec{Name: "ask", Description: "Asks the reader."})},
		Provider: providertest.ByTurn(providertest.Call("ask", `{"task":"look"}`), providertest.Say("done")),
	}
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	_, _ = runs.Execute(ctx, manager, runs.Options{Name: "job", ID: "1"}, "", func(ctx context.Context, _ string) (_ string, err error) {
		for _, step := range []string{"survey", "write"} {
			_, err = runs.Do(ctx, runs.Call{Name: step, Kind: runs.KindStep, Effect: runs.Composite}, func(ctx context.Context) (*agent.Result, error) {
				return planner.Run(ctx, agent.Request{Prompt: step})
			})
		}
		return "", err
	})
	run, _ := manager.Load(ctx, "1")
	return run
}

func ExampleOf() {
	for _, calls := range runanalysis.Of(recorded(context.Background())).Failed {
		fmt.Println(calls.Agent, calls.Tool, calls.Count, calls.Error)
	}
	// Output: planner > file reader read 4 no such file
}

func TestStepsAndAgentsEachAddUpToTheRun(t *testing.T) {
	run := recorded(t.Context())
	report := runanalysis.Of(run)
	run.Summary.Duration = 0
	turns := map[string]int{}
	for _, shares := range [][]runanalysis.Share{report.Steps, report.Agents} {
		var total metrics.Summary
		for _, share := range shares {
			total, turns[share.Name] = total.Add(share.Summary), share.Summary.ModelCalls
		}
		assert.Equal(t, run.Summary, total)
	}
	assert.Equal(t, map[string]int{"survey": 5, "write": 5, "planner": 4, "planner > file reader": 6}, turns)
}

func TestRepeatsAreCountedWithinOneRequest(t *testing.T) {
	repeated := runanalysis.Of(recorded(t.Context())).Repeated
	require.Len(t, repeated, 2)
	for _, calls := range repeated {
		assert.Equal(t, 2, calls.Count)
		assert.JSONEq(t, `{"path":"gone","line":1}`, calls.Arguments)
	}
}

func TestALostAttemptCountsAtItsReservation(t *testing.T) {
	at := "a/1/turn/1/model/1"
	report := runanalysis.Of(&runs.Run{State: runs.State{Status: runs.Interrupted}, Records: []runs.Record{
		{Type: runs.RecordBegin, Position: at, Kind: runs.KindModel},
		{Type: runs.RecordReserve, Position: at, Reserved: &runs.Hold{Spend: runs.Spend{Cost: metrics.Cost{USD: 2}}}},
	}})
	assert.Equal(t, []runanalysis.Share{{Name: "a", Summary: metrics.Summary{Cost: metrics.Cost{USD: 2}}}}, report.Agents)
}

func TestTheAdvisorSeesPromptsToolsAndFailures(t *testing.T) {
	report, model := runanalysis.Of(recorded(t.Context())), providertest.Always(providertest.Say("List files first."))
	require.NoError(t, report.Advise(t.Context(), model, ""))
	for _, text := range []string{"You read files.", "Reads a file.", "no such file"} {
		assert.Contains(t, model.Requests()[0].Messages[0].Text(), text)
	}
	assert.Equal(t, 1, strings.Count(model.Requests()[0].Messages[0].Text(), "You plan."), "though the planner ran twice")
	assert.Contains(t, report.String(), "nothing has checked:\n\nList files first.")
}

func TestTheSharesOfARepairedRunAddUp(t *testing.T) {
	store := runs.NewFileStore(t.TempDir())
	manager, loop := &runs.Manager{Store: store}, &agent.Loop{Prompt: "You help.", Provider: providertest.Script(providertest.Say("done"))}
	res, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: "1"}, agent.Request{Prompt: "Go."}, loop.Run)
	require.NoError(t, err)
	journal, err := store.Read(t.Context(), "1")
	require.NoError(t, err)
	damaged := strings.Replace(string(journal), `"begin"`, `"bigin"`, 1)
	require.NoError(t, os.WriteFile(filepath.Join(store.Dir("1"), "journal.jsonl"), []byte(damaged), 0o600))
	_, err = manager.Repair(t.Context(), "1")
	require.NoError(t, err)
	run, err := manager.Load(t.Context(), "1")
	require.NoError(t, err)
	assert.Equal(t, []runanalysis.Share{{Summary: metrics.Summary{Usage: res.Summary.Usage}}}, runanalysis.Of(run).Steps)
}
