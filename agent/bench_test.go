package agent_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// adder is a model that answers at once: a call of add for each turn but the last.
type adder struct{ calls []provider.ToolCall }

func (*adder) Info() provider.Info { return provider.Info{Name: "adder", Model: "adder"} }

func (a *adder) Generate(_ context.Context, req *provider.Request) (*provider.Response, error) {
	part := provider.Part{Text: "Done."}
	if turn := len(req.Messages) / 2; turn < len(a.calls) {
		part = provider.Part{Call: new(a.calls[turn])}
	}
	message := provider.Message{Role: provider.RoleAssistant, Parts: []provider.Part{part}}
	return &provider.Response{Message: message, Stop: provider.StopEnd, Usage: metrics.Usage{Input: 10, Output: 5}}, nil
}

func addingLoop(turns int) *agent.Loop {
	model := &adder{}
	for i := range turns - 1 {
		model.calls = append(model.calls, callOf("c"+strconv.Itoa(i), "add", fmt.Sprintf(`{"a":%d,"b":2}`, i)))
	}
	type terms struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := tool.New(tool.Spec{Name: "add", ReadOnly: true}, func(_ context.Context, in terms) (int, error) { return in.A + in.B, nil })
	return &agent.Loop{Prompt: "Add.", Provider: model, Tools: []tool.Tool{add}, MaxTurns: turns}
}

func plainRun(turns int) func(context.Context) error {
	loop := addingLoop(turns)
	return func(ctx context.Context) error {
		_, err := loop.Run(ctx, agent.Request{Prompt: "Go."})
		return err
	}
}

func journaledRun(turns int) func(context.Context) error {
	run, manager := plainRun(turns), &runs.Manager{Store: runs.NewMemoryStore()}
	return func(ctx context.Context) error {
		_, err := runs.Execute(ctx, manager, runs.Options{Name: "sums", Cleanup: runs.CleanupOnSuccess}, "",
			func(ctx context.Context, _ string) (string, error) { return "", run(ctx) })
		return err
	}
}

func BenchmarkTurn(b *testing.B) { benchmarkTurns(b, plainRun) }

func BenchmarkJournaledTurn(b *testing.B) { benchmarkTurns(b, journaledRun) }

func benchmarkTurns(b *testing.B, newRun func(turns int) func(context.Context) error) {
	for _, turns := range []int{10, 100, 1000} {
		b.Run(strconv.Itoa(turns), func(b *testing.B) {
			run := newRun(turns)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for b.Loop() {
				if err := run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			runtime.ReadMemStats(&after)
			total := float64(b.N * turns)
			b.ReportMetric(float64(after.Mallocs-before.Mallocs)/total, "allocs/turn")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/total, "B/turn")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/total, "ns/turn")
		})
	}
}

func allocationsOfATurn(t *testing.T, newRun func(turns int) func(context.Context) error, turns int) float64 {
	run := newRun(turns)
	return testing.AllocsPerRun(3, func() { require.NoError(t, run(t.Context())) }) / float64(turns)
}

func TestAllocationsOfATurnAreFewAndFlat(t *testing.T) {
	for _, turns := range []int{10, 1000} {
		assert.LessOrEqual(t, allocationsOfATurn(t, plainRun, turns), 40.0)
	}
}

func TestAllocationsOfAJournaledTurnAreFlat(t *testing.T) {
	assert.LessOrEqual(t, allocationsOfATurn(t, journaledRun, 400), allocationsOfATurn(t, journaledRun, 10))
}
