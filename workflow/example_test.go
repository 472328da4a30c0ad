package workflow_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/workflow"
)

func Example() {
	split := func(_ context.Context, line string) ([]string, error) { return strings.Fields(line), nil }
	parse := func(_ context.Context, word string) (int, error) { return strconv.Atoi(word) }
	sum := func(_ context.Context, line string, parsed []workflow.Outcome[int]) (string, error) {
		total, skipped := 0, 0
		for _, outcome := range parsed {
			if n, err := outcome.Get(); err != nil {
				skipped++
			} else {
				total += n
			}
		}
		return fmt.Sprintf("%s: %d, with %d skipped", line, total, skipped), nil
	}

	flow, err := workflow.Define("sum", func(line workflow.Node[string]) workflow.Node[string] {
		parsed := workflow.TryEach(workflow.Then(line, "split", split), "parse", parse)
		return workflow.Join2(line, parsed, "sum", sum)
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(flow.Run(context.Background(), "1 2 three 4"))
	// Output: 1 2 three 4: 7, with 1 skipped <nil>
}
