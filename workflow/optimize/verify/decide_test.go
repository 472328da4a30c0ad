package verify

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

// recorded returns pairs of timings of the same code, taken on a busy machine.
func recorded(t *testing.T) (s Samples) {
	data, err := os.ReadFile("testdata/same-code.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &s))
	return s
}

func scaled(s Samples, factor float64) Samples {
	s.After = slices.Clone(s.After)
	for i := range s.After {
		s.After[i] *= factor
	}
	return s
}

func steady(pairs int, factor float64) Samples {
	times := slices.Repeat([]float64{100}, pairs)
	return scaled(Samples{Name: "steady", Before: times, After: times}, factor)
}

func TestDecide(t *testing.T) {
	same := recorded(t)
	for name, c := range map[string]struct {
		samples []Samples
		want    Verdict
	}{
		"no change":                   {[]Samples{same}, NoGain},
		"a gain":                      {[]Samples{scaled(same, 0.7)}, Faster},
		"a loss":                      {[]Samples{scaled(same, 1.4)}, Slower},
		"a gain beside no change":     {[]Samples{same, scaled(same, 0.7)}, Faster},
		"a gain before a loss":        {[]Samples{scaled(same, 0.1), scaled(same, 1.4)}, Slower},
		"a gain after a loss":         {[]Samples{scaled(same, 1.4), scaled(same, 0.1)}, Slower},
		"a sure gain that is small":   {[]Samples{steady(10, 0.96)}, NoGain},
		"a sure gain past 5%":         {[]Samples{steady(10, 0.94)}, Faster},
		"a loss within layout noise":  {[]Samples{steady(10, 0.5), steady(10, 1.01)}, Faster},
		"a loss under the threshold":  {[]Samples{steady(10, 0.5), steady(10, 1.03)}, Slower},
		"one lucky pair in ten alike": {[]Samples{{Before: steady(10, 1).Before, After: append(steady(9, 1).After, 1)}}, NoGain},
	} {
		verdict, _, err := Decide(c.samples, DefaultThreshold)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, verdict, name)
	}
}

func TestMoreBenchmarksNeedMoreEvidence(t *testing.T) {
	mostly := steady(20, 0.7)
	copy(mostly.After, []float64{100, 100, 100})
	verdict, _, err := Decide([]Samples{mostly}, DefaultThreshold)
	require.NoError(t, err)
	assert.Equal(t, Faster, verdict)
	verdict, _, err = Decide(append(slices.Repeat([]Samples{steady(20, 1)}, 49), mostly), DefaultThreshold)
	require.NoError(t, err)
	assert.Equal(t, NoGain, verdict)
}

func TestEveryLookHasFiniteIntervals(t *testing.T) {
	for _, benchmarks := range []int{1, 2, 8, 9, 34, 35, 137, maxBenchmarks} {
		for _, pairs := range schedule(benchmarks) {
			c := compare(steady(pairs, 0.5), benchmarks, DefaultThreshold)
			assert.Equal(t, Interval{-0.5, -0.5, -0.5}, c.Change, "%d pairs of %d", pairs, benchmarks)
		}
	}
}

func TestDecideRefusesBadSamples(t *testing.T) {
	for _, s := range []Samples{steady(3, 1), steady(10, 0), steady(10, math.NaN()), steady(10, math.Inf(1)), {Before: steady(10, 1).Before}} {
		_, _, err := Decide([]Samples{s}, DefaultThreshold)
		assert.ErrorIs(t, err, runs.ErrInvalid)
	}
}

// The whole procedure, with its early stops, on pairs that are drawn from the recording.
func TestErrorRatesOnRecordedNoise(t *testing.T) {
	same, random := recorded(t), rand.New(rand.NewPCG(1, 2))
	accepted := func(factor float64) (n int) {
		for range 200 {
			samples, err := measure(t.Context(), []Benchmark{{Name: "b"}}, DefaultThreshold, func(context.Context, []Benchmark, bool) (pair, error) {
				i := random.IntN(len(same.Before))
				return pair{Before: timings{"b": same.Before[i]}, After: timings{"b": factor * same.After[i]}}, nil
			})
			require.NoError(t, err)
			if verdict, _, _ := Decide(samples, DefaultThreshold); verdict == Faster {
				n++
			}
		}
		return n
	}
	assert.LessOrEqual(t, accepted(1), 5)
	assert.GreaterOrEqual(t, accepted(0.7), 180)
}

func TestEachVersionGoesFirstEquallyOftenAndAResumeRepeatsNoPair(t *testing.T) {
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	var order []bool
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	job := func(ctx context.Context, _ int) ([]Samples, error) {
		return measure(ctx, []Benchmark{{Name: "b"}}, DefaultThreshold, func(ctx context.Context, _ []Benchmark, afterFirst bool) (pair, error) {
			if len(order) == 4 {
				if interrupt(); ctx.Err() != nil {
					return pair{}, ctx.Err()
				}
			}
			order = append(order, afterFirst)
			return pair{Before: timings{"b": 2}, After: timings{"b": 1}}, nil
		})
	}
	_, err := runs.Execute(ctx, manager, runs.Options{Name: "t", ID: "t"}, 0, job)
	require.ErrorIs(t, err, context.Canceled)
	samples, err := runs.Execute(t.Context(), manager, runs.Options{Name: "t", ID: "t"}, 0, job)
	require.NoError(t, err)
	assert.Len(t, samples[0].After, 10)
	assert.Equal(t, []bool{false, true, true, false, true, false, false, true, true, false}, order)
}
