package metrics_test

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tenon-go/tenon/metrics"
)

func ExampleLog() {
	ctx := metrics.WithObserver(context.Background(), metrics.Log(zap.NewExample()))

	// An agent that runs under ctx sends events like this one.
	metrics.ObserverFrom(ctx).Observe(ctx, metrics.Event{
		Kind: metrics.ModelEnd, Name: "small", Text: "The reply.", Duration: time.Second,
		Usage: metrics.Usage{Input: 120, Output: 3}, Cost: metrics.Cost{Unknown: true},
	})
	// Output:
	// {"level":"info","msg":"model finished","name":"small","input_tokens":120,"output_tokens":3,"cost_unknown":true,"duration":"1s","text_bytes":10}
}

func ExampleTrace() {
	var trace metrics.Trace
	trace.Observe(context.Background(), metrics.Event{Kind: metrics.Turn, Number: 1})
	trace.Observe(context.Background(), metrics.Event{Kind: metrics.ToolEnd, Name: "read_file"})

	for _, e := range trace.Events(metrics.ToolEnd) {
		fmt.Println(e.Name)
	}
	// Output: read_file
}

func ExampleCost() {
	priced, unpriced := metrics.Cost{USD: 0.25}, metrics.Cost{Unknown: true}
	fmt.Println(priced)
	fmt.Println(unpriced)
	fmt.Println(priced.Add(unpriced))
	// Output:
	// $0.2500
	// cost unknown
	// at least $0.2500
}

func ExampleSummary() {
	fmt.Println(metrics.Summary{
		ModelCalls: 1, ToolCalls: 3, Tools: map[string]int{"read_file": 2, "glob": 1},
		Usage: metrics.Usage{Input: 400, CacheRead: 800, Output: 45}, Cost: metrics.Cost{USD: 0.0021}, Duration: 1500 * time.Millisecond,
	})
	// Output: 1 turn · 3 tool calls (glob 1, read_file 2) · 1200 tokens in (800 cached), 45 out · $0.0021 · 1.5s
}
