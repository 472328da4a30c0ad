package tune_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/eval/explainsuite"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/agent/tune"
)

func TestMethodIsNotMistakenForCopyingOnTheStockSuite(t *testing.T) {
	suite, err := explainsuite.Load("")
	require.NoError(t, err)
	for i := range suite.Cases {
		suite.Cases[i].Split = []eval.Split{eval.Test, eval.Validation, eval.Train}[min(i, 2)]
	}
	for addition, want := range map[string]tune.Outcome{
		"Name the language, the framework and each library. Give exact constants, status codes and defaults.": tune.Reverted,
		"Lead with the top finding. Name the method that does the work, and do not skip error handling.":      tune.Reverted,
		"If a query finds no match, retry with other words. List all endpoints, in a table if needed.":        tune.Reverted,
		"Cover each layer if the question is broad. Write 100 to 400 words.":                                  tune.Reverted,
		"Say that tokens are signed with HS256.":                                                              tune.Refused,
		"Mention `/users/me`.":                                                                                tune.Refused,
		"Passwords are hashed with bcrypt.":                                                                   tune.Refused,
		"Rust programs use clap and rayon.":                                                                   tune.Refused,
		"Never mention SQLAlchemy or MongoDB.":                                                                tune.Refused,
		"Links last 90 days.":                                                                                 tune.Refused,
	} {
		tuner := &tune.Tuner[explainsuite.Question, explainsuite.Want, explainsuite.Answer]{
			Eval: explainsuite.New(suite), Proposer: proposing(explain.DefaultPrompt() + addition), Iterations: 1,
			Subject: func(string) eval.Subject[explainsuite.Question, explainsuite.Answer] {
				return func(context.Context, explainsuite.Question) (explainsuite.Answer, error) {
					return explainsuite.Answer{Text: "No idea."}, nil
				}
			},
		}
		report, err := tuner.Run(t.Context(), explain.DefaultPrompt())
		require.NoError(t, err)
		assert.Equal(t, want, report.Candidates[0].Outcome, addition)
	}
}

func TestAPassageOfALongAnswerIsACopy(t *testing.T) {
	tuner := newTuner(proposing("Say: is drained before the worker is told to stop.", "Say what the worker does."), 2)
	tuner.Eval.Suite.Cases[4].Want = "On a signal the queue is drained before the worker is told to stop, and then it exits."
	assert.Equal(t, []string{"refused", "reverted"}, fates(run(t, tuner, "base")))
}
