package tune_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/tune"
	"github.com/tenon-go/tenon/provider/providertest"
)

func Example() {
	e := &eval.Eval[string, string, string]{Scorers: []eval.Scorer[string, string, string]{{
		Name: "exact",
		Score: func(_ context.Context, c eval.Case[string, string], out string) (eval.Score, error) {
			if out != c.Want {
				return eval.Score{Reason: "wanted " + c.Want}, nil
			}
			return eval.Score{Value: 1}, nil
		},
	}}}
	for _, word := range []string{"oak", "ash", "elm", "yew", "fir", "box"} {
		e.Suite.Cases = append(e.Suite.Cases, eval.Case[string, string]{ID: word, Input: word, Want: strings.ToUpper(word)})
	}
	tuner := &tune.Tuner[string, string, string]{
		Eval: e, Iterations: 1,
		// A script and a function stand in for models here. A real subject is
		// eval.Agent(&agent.Loop{Prompt: prompt, Provider: p}).
		Proposer: providertest.Always(providertest.Say("<prompt>Repeat the word in capitals.</prompt>")),
		Subject: func(prompt string) eval.Subject[string, string] {
			return func(_ context.Context, word string) (string, error) {
				if strings.Contains(prompt, "capitals") {
					return strings.ToUpper(word), nil
				}
				return word, nil
			}
		},
	}
	report, _ := tuner.Run(context.Background(), "Repeat the word.")
	fmt.Print(report.Prompt)
	fmt.Println(report.Gain.Before, report.Gain.After)
	// Output:
	// Repeat the word in capitals.
	// 0 1
}
