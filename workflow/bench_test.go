package workflow_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/workflow"
)

const nodes = 100

type number = workflow.Node[int]

func increment(_ context.Context, n int) (int, error) { return n + 1, nil }

func shapes(t testing.TB) map[string]*workflow.Flow[int, []int] {
	return map[string]*workflow.Flow[int, []int]{
		"chain": define(t, func(n number) workflow.Node[[]int] {
			for i := range nodes {
				n = workflow.Then(n, "s"+strconv.Itoa(i), increment)
			}
			return workflow.Collect(n)
		}),
		"fan-out": define(t, func(in number) workflow.Node[[]int] {
			var all []number
			for i := range nodes {
				all = append(all, workflow.Then(in, "s"+strconv.Itoa(i), increment))
			}
			return workflow.Collect(all...)
		}),
		"each": define(t, func(in number) workflow.Node[[]int] {
			list := workflow.Then(in, "list", func(context.Context, int) ([]int, error) { return make([]int, nodes), nil })
			return workflow.Each(list, "item", increment)
		}),
	}
}

func BenchmarkHundredNodes(b *testing.B) {
	for name, flow := range shapes(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := flow.Run(b.Context(), 1000); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestANodeCostsFewAllocations(t *testing.T) {
	for name, flow := range shapes(t) {
		allocations := testing.AllocsPerRun(20, func() {
			_, err := flow.Run(t.Context(), 1000)
			assert.NoError(t, err)
		})
		assert.LessOrEqual(t, allocations/nodes, 8.0, name)
	}
}
