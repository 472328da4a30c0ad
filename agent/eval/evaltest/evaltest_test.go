package evaltest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/eval/evaltest"
)

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Helper()                           {}
func (r *recorder) Log(...any)                        {}
func (r *recorder) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

// failing returns a report in which the first cases fail.
func failing(failed, cases int) *eval.Report {
	e := &eval.Eval[int, int, float64]{Scorers: []eval.Scorer[int, int, float64]{{
		Name: "given",
		Score: func(_ context.Context, _ eval.Case[int, int], out float64) (eval.Score, error) {
			return eval.Score{Value: out}, nil
		},
	}}}
	for i := range cases {
		e.Suite.Cases = append(e.Suite.Cases, eval.Case[int, int]{ID: strconv.Itoa(i), Input: i})
	}
	report, _ := e.Run(context.Background(), func(_ context.Context, i int) (float64, error) { return float64(min(1, max(0, i-failed+1))), nil })
	return report
}

func ExampleNoRegression() {
	dir, _ := os.MkdirTemp("", "baseline")
	defer os.RemoveAll(dir)
	t, file := &recorder{}, filepath.Join(dir, "baseline.json") // In a test, t is your *testing.T.
	evaltest.NoRegression(t, failing(0, 10), evaltest.Baseline{File: file, Update: true})
	evaltest.NoRegression(t, failing(8, 10), evaltest.Baseline{File: file})
	fmt.Println("failed:", t.failure != "")
	// Output: failed: true
}

func TestNoRegression(t *testing.T) {
	file := filepath.Join(t.TempDir(), "testdata", "baseline.json")
	failure := func(report *eval.Report, maxDrop float64) string {
		r := &recorder{}
		evaltest.NoRegression(r, report, evaltest.Baseline{File: file, MaxDrop: maxDrop})
		return r.failure
	}
	assert.Contains(t, failure(failing(0, 20), 0), "set Update")
	evaltest.NoRegression(t, failing(1, 20), evaltest.Baseline{File: file, Update: true})

	assert.Empty(t, failure(failing(0, 20), 0))
	assert.Empty(t, failure(failing(3, 20), 0))
	assert.Contains(t, failure(failing(4, 20), 0), "a regression")
	assert.Empty(t, failure(failing(4, 20), 1))
	assert.Contains(t, failure(failing(7, 20), 1), "beyond chance")
	assert.Contains(t, failure(failing(1, 19), 0), "cases differ")
	assert.Contains(t, failure(&eval.Report{}, 0), "did not finish")
}
