package metrics_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/metrics"
)

func TestUsageAddsEveryCount(t *testing.T) {
	one := metrics.Usage{Input: 1, Output: 20, CacheRead: 300, CacheWrite: 4000, Reasoning: 5}
	sum := one.Add(one).Add(metrics.Usage{Estimated: true})
	assert.Equal(t, metrics.Usage{Input: 2, Output: 40, CacheRead: 600, CacheWrite: 8000, Reasoning: 10, Estimated: true}, sum)
	assert.Equal(t, 4321, one.Total(), "reasoning is part of the output")
	assert.Equal(t, "8602 tokens in (600 cached), 40 out (estimated)", sum.String())
}

func TestSmallCostIsNotShownAsFree(t *testing.T) {
	assert.Equal(t, "$0.0000", metrics.Cost{}.String())
	assert.Equal(t, "$0.0000030", metrics.Cost{USD: 0.000003}.String())
}

func TestSummaryAddChangesNeitherOperand(t *testing.T) {
	first := metrics.Summary{ModelCalls: 1, ToolCalls: 1, Tools: map[string]int{"read": 1}, Duration: 1}
	second := metrics.Summary{ModelCalls: 2, ToolCalls: 3, ToolErrors: 1, Tools: map[string]int{"read": 2, "grep": 1}, Duration: 2}
	assert.Equal(t, metrics.Summary{ModelCalls: 3, ToolCalls: 4, ToolErrors: 1, Tools: map[string]int{"read": 3, "grep": 1}, Duration: 3}, first.Add(second))
	assert.Equal(t, map[string]int{"read": 1}, first.Tools)
	assert.Equal(t, map[string]int{"read": 2, "grep": 1}, second.Tools)
}

func TestObserversAddUpWithoutLeakingOutward(t *testing.T) {
	assert.Nil(t, metrics.ObserverFrom(metrics.WithObserver(t.Context(), nil)))

	var outer, inner metrics.Trace
	outerCtx := metrics.WithObserver(t.Context(), &outer)
	innerCtx := metrics.WithObserver(outerCtx, &inner)
	var group sync.WaitGroup
	for kind, ctx := range map[metrics.Kind]context.Context{metrics.Turn: outerCtx, metrics.Warning: innerCtx} {
		for range 20 {
			group.Go(func() { metrics.ObserverFrom(ctx).Observe(ctx, metrics.Event{Kind: kind}) })
		}
	}
	group.Wait()
	assert.Len(t, outer.Events(metrics.Turn), 20)
	assert.Len(t, outer.Events(), 40)
	assert.Len(t, inner.Events(), 20)
	assert.Empty(t, inner.Events(metrics.Turn))
}
