package eval_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/eval"
)

func TestTheIntervalIsOverCases(t *testing.T) {
	once, often := scored(t, 1, 0.4, 0.5, 0.6, 0.7), scored(t, 20, 0.4, 0.5, 0.6, 0.7)
	assert.InDeltaSlice(t, []float64{0.3446, 0.7554}, once.Interval[:], 1e-4) // 0.55 ± 3.182 × 0.0645
	assert.InDeltaSlice(t, once.Interval[:], often.Interval[:], 1e-9)
	assert.InDeltaSlice(t, []float64{0.6915, 1}, scored(t, 1, slices.Repeat([]float64{1}, 10)...).Interval[:], 1e-4)
}

func TestVerdicts(t *testing.T) {
	half := slices.Repeat([]float64{0.5}, 6)
	for _, c := range []struct {
		after   []float64
		verdict eval.Verdict
		p       float64
	}{
		{half, eval.Same, 1},
		{[]float64{1, 1, 1, 1, 1, 0.5}, eval.Noise, 2.0 / 32},
		{[]float64{1, 1, 1, 1, 0, 0}, eval.Noise, 44.0 / 64},
		{[]float64{1, 1, 1, 1, 1, 0.6}, eval.Better, 2.0 / 64},
		{[]float64{0, 0.1, 0.2, 0.3, 0.4, 0}, eval.Worse, 2.0 / 64},
	} {
		comparison, err := eval.Compare(scored(t, 1, half...), scored(t, 3, c.after...))
		require.NoError(t, err)
		assert.Equal(t, c.verdict, comparison.Verdict, c.after)
		assert.InDelta(t, c.p, comparison.P, 1e-9)
	}
}

func TestManyCasesAreSampled(t *testing.T) {
	comparison, err := eval.Compare(scored(t, 1, slices.Repeat([]float64{0.5}, 100)...),
		scored(t, 1, slices.Concat(slices.Repeat([]float64{1}, 60), slices.Repeat([]float64{0}, 40))...))
	require.NoError(t, err)
	assert.InDelta(t, 0.0569, comparison.P, 0.003) // The sign test's, for 60 of 100.
}

func TestChanceIsSeldomCalledADifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() *eval.Report {
		scores := make([]float64, 10)
		for i := range scores {
			scores[i] = random.Float64()
		}
		return scored(t, 1, scores...)
	}
	alarms := 0
	for range 200 {
		comparison, err := eval.Compare(draw(), draw())
		require.NoError(t, err)
		if comparison.Verdict != eval.Noise {
			alarms++
		}
	}
	assert.LessOrEqual(t, alarms, 16)
}

func TestOnlyLikeIsComparedWithLike(t *testing.T) {
	before, e := scored(t, 1, 1, 1, 1), numbered(2)
	e.Suite.Cases[1].Want = "edited"
	after, err := e.Run(t.Context(), sayOK)
	require.NoError(t, err)
	comparison, err := eval.Compare(before, after)
	require.NoError(t, err)
	assert.Equal(t, []string{"1", "2"}, comparison.Unpaired)
	assert.Equal(t, eval.Same, comparison.Verdict)

	e.Scorers[0].Weight = 2
	assert.ErrorContains(t, e.CheckBaseline(before), "different scorers")
}

func TestHistoryIsOneTableOldestFirst(t *testing.T) {
	first, second := scored(t, 1, 0, 0), scored(t, 1, 1, 0)
	second.Started = first.Started.Add(1)
	rows := strings.Split(strings.TrimSpace(eval.History(second, first)), "\n")
	require.Len(t, rows, 4)
	assert.Contains(t, rows[3], "| +0.50, noise |")
}

func TestAnswersStayTextInMarkdown(t *testing.T) {
	e := numbered(1)
	e.Suite.Cases[0].Want = "a|b\n<img>"
	report, err := e.Run(t.Context(), func(context.Context, string) (string, error) { return "```\n# out", nil })
	require.NoError(t, err)
	assert.Contains(t, report.Markdown(), "````text\n```\n# out\n````")
	assert.Contains(t, report.Markdown(), `| wanted a\|b \<img\> |`)
}
