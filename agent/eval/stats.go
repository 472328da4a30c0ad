package eval

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

const (
	confidence = 0.95
	// Up to exactCases differences, every assignment of signs is tried; beyond, as many random ones.
	exactCases = 16
)

// meanInterval returns the mean of scores, and Student's interval for it within 0 and 1.
func meanInterval(scores []float64) (float64, [2]float64) {
	if len(scores) == 0 {
		return 0, [2]float64{0, 1}
	}
	mean := stats.Mean(scores)
	if slices.Max(scores)-slices.Min(scores) < tolerance {
		// No spread was seen, which is not certainty: this share of other scores could have been missed.
		missed := 1 - math.Pow((1-confidence)/2, 1/float64(len(scores)))
		return mean, [2]float64{mean * (1 - missed), mean + (1-mean)*missed}
	}
	_, low, high := stats.MeanCI(scores, confidence)
	return mean, [2]float64{max(0, low), min(1, high)}
}

// signFlipP returns how often the sum of paired differences would be as far from 0 as it is, if each
// were as likely to have had the other sign. Scores bunch at 0 and 1, and this assumes no distribution.
func signFlipP(differences []float64) float64 {
	observed := 0.0
	for _, d := range differences {
		observed += d
	}
	exact, rounds := len(differences) <= exactCases, 1<<min(len(differences), exactCases)
	random := rand.NewPCG(1, 1) // Fixed, so that two reports always give one verdict.
	extreme := 0
	for round := range rounds {
		signs, sum := uint64(round), 0.0
		for i, d := range differences {
			if !exact && round > 0 && i%64 == 0 { // Round 0 is what was observed.
				signs = random.Uint64()
			}
			if signs>>(i%64)&1 == 1 {
				d = -d
			}
			sum += d
		}
		if math.Abs(sum) >= math.Abs(observed)-tolerance {
			extreme++
		}
	}
	return float64(extreme) / float64(rounds)
}
