package search

import (
	"math"
	"slices"
)

// How the evidence is weighed.
const (
	chunkLengthBias = 0.7 // BM25's b
	fileLengthBias  = 0.4
	// shortestChunk is the least length, as a share of the average, so that a stray line does not win by being short.
	shortestChunk = 0.5
	// A word in the name of a definition counts as this many in its body.
	nameInChunk = 2.0

	// These are in units of one occurrence in a file's body.
	nameInFile      = 0.6
	fileNameWeight  = 4.0
	directoryWeight = 2.5
	symbolWeight    = 1.5
	bestChunkWeight = 0.6

	// wholeNameShare is the part of a path's score that depends on how much of the file's name the question has.
	wholeNameShare = 0.5
	// commonFloor keeps some weight for a word that a small repository has in every file.
	commonFloor = 0.7
	// sizeExponent slightly favours a long file, which is likelier to do a thing than to pass it on.
	sizeExponent = 0.04
	// Each further hit in one file counts this much of the one before, so that other files get a place.
	repeatDecay = 0.8
	// vectorDecay is the same for the cosines that add up to a file's.
	vectorDecay = 0.25
)

// A tally adds up numbers by index, and is quick to empty.
type tally struct {
	values  []float64
	touched []int
}

func newTally(size int) *tally { return &tally{values: make([]float64, size)} }

func (t *tally) add(i int, value float64) {
	if t.values[i] == 0 {
		t.touched = append(t.touched, i)
	}
	t.values[i] += value
}

func (t *tally) raise(i int, value float64) {
	if value > t.values[i] {
		t.add(i, value-t.values[i])
	}
}

// drain calls visit with each sum, and empties the tally.
func (t *tally) drain(visit func(i int, value float64)) {
	for _, i := range t.touched {
		visit(i, t.values[i])
		t.values[i] = 0
	}
	t.touched = t.touched[:0]
}

// A scorer gathers the evidence for one question, by chunk and by file.
type scorer struct {
	*view
	// These are BM25's b for a file's text and for its names.
	bodyBias, nameBias                  float64
	chunkScores, fileScores, nameScores []float64
	// pathScores are kept apart until it is known what share of each file's name the question has.
	pathScores, nameShares []float64
	// These hold the counts of the term at hand.
	inChunks, inBodies, inNames, inPaths, inShares *tally
}

func (v *view) newScorer(bodyBias, nameBias float64) *scorer {
	chunks, files := len(v.fileOf), len(v.files)
	return &scorer{
		view: v, bodyBias: bodyBias, nameBias: nameBias,
		chunkScores: make([]float64, chunks), fileScores: make([]float64, files), nameScores: make([]float64, files),
		inChunks: newTally(chunks), inBodies: newTally(files), inNames: newTally(files),
		inPaths: newTally(files), inShares: newTally(files),
		pathScores: make([]float64, files), nameShares: make([]float64, files),
	}
}

// rank returns the best chunks for a question.
func (v *view) rank(q question, weights []float64, limit int) []Ranked[int] {
	s := v.newScorer(fileLengthBias, 0)
	for _, t := range q.terms {
		s.addTerm(t)
	}
	for _, name := range q.symbols {
		s.addSymbol(name)
	}
	for i, f := range v.files {
		if score := s.fileScores[i] + nameInFile*s.nameScores[i] + bestChunkWeight*f.best(s.chunkScores) + s.pathScore(i); score > 0 {
			s.fileScores[i] = score * weights[i] * math.Pow(float64(f.length+1), sizeExponent)
		}
	}
	return v.spread(s.fileScores, s.chunkScores, limit)
}

// best returns the highest score of the file's chunks.
func (f *viewFile) best(chunkScores []float64) float64 {
	return slices.Max(chunkScores[f.number : f.number+f.chunks])
}

func (s *scorer) pathScore(file int) float64 {
	return s.pathScores[file] * (1 - wholeNameShare + wholeNameShare*min(1, s.nameShares[file]))
}

func (s *scorer) addTerm(t queryTerm) {
	averageChunk, averageFile := float64(s.words)/float64(len(s.fileOf)), float64(s.words)/float64(len(s.files))
	s.each(t.term, func(chunk, file, count int) {
		f, index := s.chunk(chunk)
		length := max(float64(f.segment.length(index)), shortestChunk*averageChunk)
		s.inChunks.add(chunk, float64(count)/lengthNorm(length, averageChunk, chunkLengthBias))
		s.inBodies.add(file, float64(count))
	})
	s.each(t.term.in(inName), func(chunk, file, count int) {
		s.inChunks.add(chunk, nameInChunk)
		s.inNames.add(file, float64(count))
	})
	s.addPaths(t.term, 1)
	for _, short := range t.short {
		s.addPaths(short, prefixWeight)
	}

	byChunk := rarity(len(s.inChunks.touched), len(s.fileOf))
	byFile := rarity(max(len(s.inBodies.touched), len(s.inPaths.touched)), len(s.files))
	weight := t.weight * ((1-commonFloor)*byFile + commonFloor*min(byChunk, rarity(1, len(s.files))))
	pathWeight := t.weight * (rarity(len(s.inPaths.touched), len(s.files)) + byFile) / 2
	s.inChunks.drain(func(chunk int, count float64) { s.chunkScores[chunk] += weight * saturate(count) })
	s.inBodies.drain(func(file int, count float64) {
		s.fileScores[file] += weight * saturate(count/lengthNorm(float64(s.files[file].length), averageFile, s.bodyBias))
	})
	s.inNames.drain(func(file int, count float64) {
		s.nameScores[file] += weight * saturate(count/lengthNorm(float64(s.files[file].length), averageFile, s.nameBias))
	})
	s.inPaths.drain(func(file int, worth float64) { s.pathScores[file] += pathWeight * worth })
	s.inShares.drain(func(file int, share float64) { s.nameShares[file] += share })
}

func (s *scorer) addPaths(t term, weight float64) {
	s.each(t.in(inFileName), func(_, file, parts int) {
		s.inPaths.raise(file, weight*fileNameWeight)
		s.inShares.raise(file, 1/float64(parts))
	})
	s.each(t.in(inDirectory), func(_, file, _ int) { s.inPaths.raise(file, weight*directoryWeight) })
}

// addSymbol favours the definitions of a name, and most those that are spelt as it is.
func (s *scorer) addSymbol(name symbol) {
	add := func(t term, worth float64) {
		s.each(t, func(chunk, file, standing int) {
			s.inChunks.raise(chunk, worth*float64(standing)/plainSymbol)
			s.inNames.raise(file, 1)
		})
	}
	add(exactSymbol(name.name), 1)
	add(looseSymbol(name.name), 0.6)
	weight := name.weight * symbolWeight * rarity(len(s.inNames.touched), len(s.files))
	s.inChunks.drain(func(chunk int, worth float64) { s.chunkScores[chunk] += weight * worth })
	s.inNames.drain(func(int, float64) {})
}

// spread ranks chunks by their files. A file's best chunk gets the file's score, and the others less.
func (v *view) spread(fileScores, chunkScores []float64, limit int) []Ranked[int] {
	var ranking []Ranked[int]
	for _, file := range top(fileScores, limit) {
		f := v.files[file.ID]
		chunks := top(chunkScores[f.number:f.number+f.chunks], limit)
		if len(chunks) == 0 { // Only its path matched.
			chunks = []Ranked[int]{{0, 1}}
		}
		for i, chunk := range chunks {
			share := math.Sqrt(chunk.Score/chunks[0].Score) * math.Pow(repeatDecay, float64(i))
			ranking = append(ranking, Ranked[int]{f.number + chunk.ID, file.Score * share})
		}
	}
	return best(ranking, limit)
}

// nearest ranks chunks by their cosines with a question, with the same regard for roles as rank has.
func (v *view) nearest(weights, similarities []float64, limit int) []Ranked[int] {
	fileScores := make([]float64, len(v.files))
	for i, f := range v.files {
		share := 1.0
		for _, chunk := range top(similarities[f.number:f.number+f.chunks], 3) {
			fileScores[i] += share * chunk.Score * weights[i]
			share *= vectorDecay
		}
	}
	return v.spread(fileScores, similarities, limit)
}

// blend merges the rankings of one question by words and by vectors. Each counts with its scores as shares
// of its best. Ranks alone would let a near tie among cosines outvote a clear lead in words.
func (v *view) blend(limit int, rankings ...[]Ranked[int]) []Ranked[int] {
	fileScores, chunkScores := make([]float64, len(v.files)), make([]float64, len(v.fileOf))
	for _, ranking := range rankings {
		seen := map[int32]bool{}
		for _, chunk := range ranking {
			share := chunk.Score / ranking[0].Score
			chunkScores[chunk.ID] += share
			if file := v.fileOf[chunk.ID]; !seen[file] {
				seen[file] = true
				fileScores[file] += share
			}
		}
	}
	return v.spread(fileScores, chunkScores, limit)
}

// fuse merges the rankings of several phrasings. It fuses the ranks of the files, as two rankings that agree on
// a file often differ on its best chunk, and within each file those of the chunks.
func (v *view) fuse(rankings [][]Ranked[int], limit int) []Ranked[int] {
	if len(rankings) == 1 {
		return best(rankings[0], limit)
	}
	byFile := make([][]Ranked[int], len(rankings))
	for r, ranking := range rankings {
		seen := map[int32]bool{}
		for _, chunk := range ranking {
			if file := v.fileOf[chunk.ID]; !seen[file] {
				seen[file], byFile[r] = true, append(byFile[r], Ranked[int]{ID: int(file)})
			}
		}
	}
	fileScores, chunkScores := make([]float64, len(v.files)), make([]float64, len(v.fileOf))
	for _, file := range Fuse(byFile...) {
		fileScores[file.ID] = file.Score
	}
	for _, chunk := range Fuse(rankings...) {
		chunkScores[chunk.ID] = chunk.Score
	}
	return v.spread(fileScores, chunkScores, limit)
}
