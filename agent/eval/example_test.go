package eval_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
)

func Example() {
	e := &eval.Eval[string, string, string]{
		Suite: eval.Suite[string, string]{Cases: []eval.Case[string, string]{
			{ID: "plain", Input: "go", Want: "GO"},
			{ID: "spaces", Input: " go ", Want: "GO"},
		}},
		Scorers: []eval.Scorer[string, string, string]{{
			Name: "exact",
			Score: func(_ context.Context, c eval.Case[string, string], out string) (eval.Score, error) {
				if out != c.Want {
					return eval.Score{Reason: "wanted " + c.Want}, nil
				}
				return eval.Score{Value: 1}, nil
			},
		}},
	}
	ctx := context.Background()
	before, _ := e.Run(ctx, func(_ context.Context, in string) (string, error) { return strings.ToUpper(in), nil })
	after, _ := e.Run(ctx, func(_ context.Context, in string) (string, error) { return strings.ToUpper(strings.TrimSpace(in)), nil })
	comparison, _ := eval.Compare(before, after)
	fmt.Println(before.PassRate, after.PassRate, comparison.Verdict)
	// Output: 0.5 1 noise
}
