package eval_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/runs"
)

type (
	textEval   = eval.Eval[string, string, string]
	textCase   = eval.Case[string, string]
	textScorer = eval.Scorer[string, string, string]
)

func exact(_ context.Context, c textCase, out string) (eval.Score, error) {
	if out == c.Want {
		return eval.Score{Value: 1}, nil
	}
	return eval.Score{Reason: "wanted " + c.Want}, nil
}

// numbered has the cases "0", "1" and so on, which each want "ok".
func numbered(cases int) *textEval {
	e := &textEval{Scorers: []textScorer{{Name: "exact", Score: exact}}}
	for i := range cases {
		e.Suite.Cases = append(e.Suite.Cases, textCase{ID: strconv.Itoa(i), Input: strconv.Itoa(i), Want: "ok"})
	}
	return e
}

// scored returns a report whose cases have these scores.
func scored(t *testing.T, repeat int, scores ...float64) *eval.Report {
	e := numbered(len(scores))
	e.Repeat = repeat
	e.Scorers[0].Score = func(_ context.Context, c textCase, _ string) (eval.Score, error) {
		i, err := strconv.Atoi(c.ID)
		return eval.Score{Value: scores[i]}, err
	}
	report, err := e.Run(t.Context(), func(context.Context, string) (string, error) { return "", nil })
	require.NoError(t, err)
	return report
}

// resumable returns a function that starts or resumes one run.
func resumable(e *textEval, subject eval.Subject[string, string]) (*runs.Manager, func(context.Context, runs.Budget) (*eval.Report, error)) {
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	return manager, func(ctx context.Context, budget runs.Budget) (*eval.Report, error) {
		return runs.Execute(ctx, manager, runs.Options{Name: "eval", ID: "1", Budget: budget}, "",
			func(ctx context.Context, _ string) (*eval.Report, error) { return e.Run(ctx, subject) })
	}
}
