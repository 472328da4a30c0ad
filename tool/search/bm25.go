package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	chunkLines = 40
	saturation = 1.2  // BM25's k1
	lengthBias = 0.75 // BM25's b
	fusionRank = 60
)

type chunk struct {
	Hit
	counts map[string]int32
	length int
}

func split(text workspace.Text) []chunk {
	var chunks []chunk
	start := 1
	for lines := range slices.Chunk(text.Lines(), chunkLines) {
		c := chunk{counts: map[string]int32{}}
		c.Hit = Hit{Path: text.Path, Start: start, End: start + len(lines) - 1, Text: strings.Join(lines, "\n")}
		for _, term := range append(terms(c.Path), terms(c.Text)...) {
			c.counts[term]++
			c.length++
		}
		chunks = append(chunks, c)
		start += len(lines)
	}
	return chunks
}

// terms returns the words of a text in lower case, and the parts of those in camel case.
func terms(text string) []string {
	var found []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		found = append(found, strings.ToLower(word))
		start, previous := 0, ' '
		for i, r := range word {
			cut := start
			if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
				cut = i
			} else if unicode.IsLower(r) && 'A' <= previous && previous <= 'Z' {
				cut = i - 1 // The S of HTTPServer.
			}
			if cut > start {
				found, start = append(found, strings.ToLower(word[start:cut])), cut
			}
			previous = r
		}
		if start > 0 {
			found = append(found, strings.ToLower(word[start:]))
		}
	}
	return found
}

// rank returns the chunks that match, best first. Several phrasings are fused by reciprocal rank.
func rank(chunks []*chunk, phrasings []string) []Hit {
	scores := make([]float64, len(chunks))
	if len(phrasings) == 1 {
		scores = bm25(chunks, phrasings[0])
	} else {
		for _, phrasing := range phrasings {
			for place, i := range best(bm25(chunks, phrasing)) {
				scores[i] += 1 / float64(fusionRank+place+1)
			}
		}
	}
	var hits []Hit
	for _, i := range best(scores) {
		hit := chunks[i].Hit
		hit.Score = scores[i]
		hits = append(hits, hit)
	}
	return hits
}

// best returns the indexes of the positive scores, highest first.
func best(scores []float64) []int {
	var order []int
	for i, score := range scores {
		if score > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return order
}

func bm25(chunks []*chunk, query string) []float64 {
	total, length := float64(len(chunks)), 0.0
	for _, c := range chunks {
		length += float64(c.length)
	}
	scores := make([]float64, len(chunks))
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(query)))) {
		var holders []int
		for i, c := range chunks {
			if c.counts[term] > 0 {
				holders = append(holders, i)
			}
		}
		held := float64(len(holders))
		rarity := math.Log(1 + (total-held+0.5)/(held+0.5))
		for _, i := range holders {
			count, relativeLength := float64(chunks[i].counts[term]), float64(chunks[i].length)*total/length
			scores[i] += rarity * count * (saturation + 1) / (count + saturation*(1-lengthBias+lengthBias*relativeLength))
		}
	}
	return scores
}
