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

func ExampleIf() {
	isLarge := func(_ context.Context, n int) (bool, error) { return n >= 10, nil }
	halve := func(_ context.Context, n int) (int, error) { return n / 2, nil }
	flow, err := workflow.Define("shrink", func(number workflow.Node[int]) workflow.Node[string] {
		halved := workflow.If(number, "large", isLarge, func(number workflow.Node[int]) workflow.Node[int] {
			return workflow.Repeat(number, "halve", 10, halve, func(_ int, n int) bool { return n < 10 })
		})
		return workflow.Join2(number, halved, "describe", func(_ context.Context, n int, small workflow.Maybe[int]) (string, error) {
			if value, ok := small.Get(); ok {
				return fmt.Sprintf("%d became %d", n, value), nil
			}
			return fmt.Sprintf("%d was small already", n), nil
		})
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(flow.Run(context.Background(), 100))
	fmt.Println(flow.Run(context.Background(), 3))
	// Output:
	// 100 became 6 <nil>
	// 3 was small already <nil>
}

func ExampleVariable() {
	flow, err := workflow.Define("language", func(file workflow.Node[string]) workflow.Node[string] {
		const language = workflow.Variable[string]("language")
		detected := workflow.Then(file, "detect", func(ctx context.Context, file string) (string, error) {
			return file, language.Set(ctx, "Go")
		}).Sets(language) // Lets Define check the templates that read it.
		return workflow.Then(detected, "describe", func(ctx context.Context, file string) (string, error) {
			name, _, err := language.Get(ctx)
			return file + " is written in " + name, err
		})
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(flow.Run(context.Background(), "main.go"))
	// Output: main.go is written in Go <nil>
}
