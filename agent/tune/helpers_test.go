package tune_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/tune"
	"github.com/tenon-go/tenon/provider/providertest"
)

type textTuner = tune.Tuner[string, string, string]

// nine are the inputs of the suite. The letter gives the split: learn, validate or test.
var nine = strings.Fields("L1 L2 L3 V1 V2 V3 T1 T2 T3")

func secret(input string) string { return "secret_of_" + input }

// newTuner has a subject that is right on the inputs that its prompt lists, so that a test sets each score.
func newTuner(proposer *providertest.Scripted, iterations int) *textTuner {
	e := &eval.Eval[string, string, string]{Scorers: []eval.Scorer[string, string, string]{{
		Name: "exact",
		Score: func(_ context.Context, c eval.Case[string, string], out string) (eval.Score, error) {
			if out == c.Want {
				return eval.Score{Value: 1}, nil
			}
			return eval.Score{Reason: "wanted " + c.Want}, nil
		},
	}}}
	splits := map[byte]eval.Split{'L': eval.Train, 'V': eval.Validation, 'T': eval.Test}
	for _, in := range nine {
		e.Suite.Cases = append(e.Suite.Cases, eval.Case[string, string]{ID: "id-" + in, Input: "ask-" + in, Want: secret(in), Split: splits[in[0]]})
	}
	return &textTuner{Eval: e, Proposer: proposer, Iterations: iterations, Subject: func(prompt string) eval.Subject[string, string] {
		return func(_ context.Context, in string) (string, error) { return answer(prompt, in), nil }
	}}
}

func answer(prompt, input string) string {
	if name := strings.TrimPrefix(input, "ask-"); slices.Contains(strings.Fields(prompt), name) {
		return secret(name)
	}
	return "wrong-about-" + input
}

func proposing(prompts ...string) *providertest.Scripted {
	var replies []providertest.Reply
	for _, prompt := range prompts {
		replies = append(replies, providertest.Say("<prompt>\n"+prompt+"\n</prompt>"))
	}
	return providertest.Script(replies...)
}

func run(t *testing.T, tuner *textTuner, baseline string) *tune.Report {
	report, err := tuner.Run(t.Context(), baseline)
	require.NoError(t, err)
	require.True(t, report.Complete)
	return report
}

func fates(report *tune.Report) (list []string) {
	for _, c := range report.Candidates {
		list = append(list, fmt.Sprint(c.Outcome))
	}
	return list
}

// sent is everything that the model was sent, in whatever field.
func sent(t *testing.T, model *providertest.Scripted) (texts []string) {
	for _, req := range model.Requests() {
		messages, err := json.Marshal(req.Messages)
		require.NoError(t, err)
		require.Empty(t, req.Tools)
		texts = append(texts, req.System+string(messages))
	}
	return texts
}
