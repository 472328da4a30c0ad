package search

import (
	"cmp"
	"math"
	"slices"
)

const (
	fusionRank = 60
	// fusionDepth is how far down each ranking is fused, unless more hits are asked for.
	fusionDepth = 100
	saturation  = 1.2 // BM25's k1
)

// Ranked is one place in a ranking.
type Ranked[ID comparable] struct {
	ID ID
	// Score is higher for a better one. It compares only with those of the same ranking.
	Score float64
}

// Fuse merges rankings, each best first, by reciprocal rank: an ID scores the sum of 1/(60 + rank),
// where ranks count from 1. The scores that come in play no part. Ties keep the order in which the
// IDs first appear, and an ID that a ranking repeats counts at its best place.
func Fuse[ID comparable](rankings ...[]Ranked[ID]) []Ranked[ID] {
	var fused []Ranked[ID]
	type seen struct{ at, lastRanking int }
	known := map[ID]seen{}
	for r, ranking := range rankings {
		for place, item := range ranking {
			s, ok := known[item.ID]
			if !ok {
				s.at, fused = len(fused), append(fused, Ranked[ID]{ID: item.ID})
			} else if s.lastRanking == r {
				continue
			}
			known[item.ID] = seen{s.at, r}
			fused[s.at].Score += 1 / float64(fusionRank+place+1)
		}
	}
	return best(fused, len(fused))
}

// combine is Fuse, but a lone ranking keeps its scores.
func combine[ID comparable](rankings [][]Ranked[ID], limit int) []Ranked[ID] {
	if len(rankings) == 1 {
		return best(rankings[0], limit)
	}
	return best(Fuse(rankings...), limit)
}

// best sorts a ranking, keeping the order of ties, and cuts it to limit.
func best[ID comparable](ranking []Ranked[ID], limit int) []Ranked[ID] {
	slices.SortStableFunc(ranking, func(a, b Ranked[ID]) int { return cmp.Compare(b.Score, a.Score) })
	return ranking[:min(limit, len(ranking))]
}

// top returns the indexes of the highest positive scores.
func top(scores []float64, limit int) []Ranked[int] {
	var ranking []Ranked[int]
	floor := 0.0
	for i, score := range scores {
		if score <= floor {
			continue
		}
		if ranking = append(ranking, Ranked[int]{i, score}); len(ranking)/2 >= limit {
			ranking = best(ranking, limit)
			floor = ranking[limit-1].Score
		}
	}
	return best(ranking, limit)
}

// rarity is BM25's inverse document frequency.
func rarity(holders, total int) float64 {
	return math.Log(1 + (float64(total-holders)+0.5)/(float64(holders)+0.5))
}

// saturate is BM25's worth of a count: 1 for one, and never more than 2.2.
func saturate(count float64) float64 { return count * (saturation + 1) / (count + saturation) }

// lengthNorm is what BM25 divides a count by. bias is its b.
func lengthNorm(length, average, bias float64) float64 { return 1 - bias + bias*length/max(average, 1) }
