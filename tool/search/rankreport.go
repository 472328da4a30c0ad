package search

import (
	"cmp"
	"math"
	"slices"
)

// How the evidence of a report is weighed. Each kind is first scaled to about 1 for the best file or chunk, so
// that a page of output cannot outvote a title. The units are those of a log of odds.
const (
	// For a file. The parts of the report have more weights, in rankReport.
	chunksForFile = 3.0
	namesForFile  = 2.5
	frameForFile  = 1.0 // and as much again, divided by how near the file is to the failure
	pathForFile   = 2.0
	// furtherChunks is what a file's second and third chunk count beside its best.
	furtherChunks = 0.5

	// For a chunk, among those of its file.
	wordsForChunk    = 4.5
	previousForChunk = 1.0 // A function's name and documentation may be in the chunk before its body.
	namesForChunk    = 1.5
	lineForChunk     = 2.0

	messageWeight = 1.5

	// A report has so many words that a long file has some of them by chance.
	reportBodyBias, reportNameBias = 0.75, 0.3
	// sourceWeight is the least weight of a file that counts as the project's own code.
	sourceWeight = 0.6
	// oddsPerWeight sets evidence against roles: a weight of 0.4 costs as much as 3.7 units.
	oddsPerWeight = 4.0
)

// These damp the scaling, so that the best of some weak matches is not taken for a strong one.
const wordsDamping, pathDamping, namesDamping = 3.0, 10.0, 2.0

// A verdict adds up the evidence of a report, by file and by chunk.
type verdict struct {
	*view
	weights         []float64
	byFile, byChunk []float64
}

// rankReport returns the best chunks for a report.
func (v *view) rankReport(r report, weights []float64, limit int) []Ranked[int] {
	files, chunks := len(v.files), len(v.fileOf)
	sum := verdict{v, weights, make([]float64, files), make([]float64, chunks)}
	chunkWords, fileNames, chunkNames := make([]float64, chunks), make([]float64, files), make([]float64, chunks)
	for i, part := range []struct {
		text                              string
		chunk, body, defined, path, names float64
	}{
		{r.title, 1, 2, 0.75, 1, 1},
		{r.prose, 0.4, 1.5, 0, 0.75, 1},
		{r.code, 0.2, 0.5, 0, 1, 0.3},
	} {
		s := v.newScorer(reportBodyBias, reportNameBias)
		for _, t := range reportTerms(part.text) {
			if i > 0 { // Among so many words, some begin like any file's name.
				t.short = nil
			}
			s.addTerm(t)
		}
		for file := range files {
			s.pathScores[file] = s.pathScore(file)
		}
		sum.addScaled(s.fileScores, part.body, wordsDamping)
		sum.addScaled(s.nameScores, part.defined, wordsDamping)
		sum.addScaled(s.pathScores, part.path, pathDamping)
		for chunk, score := range s.chunkScores {
			chunkWords[chunk] += part.chunk * score
		}
		for _, name := range names(part.text) {
			sum.addDefiners(name, part.names, fileNames, chunkNames)
		}
	}
	sum.addScaled(fileNames, namesForFile, namesDamping)
	sum.addScaled(v.bestChunks(chunkWords), chunksForFile, wordsDamping)
	var paths resolver
	if len(r.frames)+len(r.paths) > 0 {
		paths = newResolver(v)
		sum.addFrames(r.frames, paths)
		sum.addPaths(r.paths, paths)
	}
	sum.addMessages(r.messages)

	for file, evidence := range sum.byFile {
		if evidence > 0 {
			sum.byFile[file] = weights[file] * math.Exp(evidence/oddsPerWeight)
		}
	}
	for _, file := range top(sum.byFile, limit) {
		sum.scoreChunks(&v.files[file.ID], chunkWords, chunkNames)
	}
	ranking := v.spread(sum.byFile, sum.byChunk, limit)
	if r.besideTrace <= traceWords { // So few words say less than the stack does, however well they match.
		ranking = lead(sum.stack(r.frames, paths), ranking, limit)
	}
	return ranking
}

// stack returns the chunks of source that the frames point at, from the failure outwards.
// Of several files that a frame may mean, it takes the one with the best score.
func (v *verdict) stack(frames []mention, paths resolver) (chunks []int) {
	for _, frame := range frames {
		files := slices.DeleteFunc(paths.resolve(frame), func(file int) bool { return v.weights[file] < sourceWeight })
		if len(files) == 0 {
			continue
		}
		file := slices.MaxFunc(files, func(a, b int) int { return cmp.Compare(v.byFile[a], v.byFile[b]) })
		if chunk, ok := v.chunkOf(frame, file); ok && !slices.Contains(chunks, chunk) {
			chunks = append(chunks, chunk)
		}
	}
	return chunks
}

// lead puts chunks at the head of a ranking, in their order.
func lead(chunks []int, ranking []Ranked[int], limit int) []Ranked[int] {
	if len(chunks) == 0 || len(ranking) == 0 {
		return ranking
	}
	highest := ranking[0].Score
	ranking = slices.DeleteFunc(ranking, func(chunk Ranked[int]) bool { return slices.Contains(chunks, chunk.ID) })
	for i, chunk := range chunks {
		ranking = append(ranking, Ranked[int]{chunk, highest * (1 + 1/float64(i+1))})
	}
	return best(ranking, limit)
}

// addScaled adds a score for each file, as a share of the best.
func (v *verdict) addScaled(scores []float64, weight, damping float64) {
	// A test that repeats the report may outscore all the source, but not without end.
	const mostShare = 1.5
	highest := 0.0
	for file, score := range scores {
		highest = max(highest, score*v.weights[file])
	}
	for file, score := range scores {
		v.byFile[file] += weight * min(mostShare, score/(highest+damping))
	}
}

func (v *view) bestChunks(chunkScores []float64) []float64 {
	scores := make([]float64, len(v.files))
	for i, f := range v.files {
		share := 1.0
		for _, chunk := range top(chunkScores[f.number:f.number+f.chunks], 3) {
			scores[i], share = scores[i]+share*chunk.Score, furtherChunks
		}
	}
	return scores
}

// addDefiners credits the source that defines a name: the more, the fewer files use or define it.
func (v *verdict) addDefiners(name string, weight float64, fileScores, chunkScores []float64) {
	definers, users := map[int]bool{}, map[int]bool{}
	var functions []int
	v.each(exactSymbol(name), func(chunk, file, standing int) {
		if v.weights[file] >= sourceWeight {
			definers[file] = true
			if standing == plainSymbol { // The head of a class is seldom what decides.
				functions = append(functions, chunk)
			}
		}
	})
	if len(definers) == 0 {
		return
	}
	v.each(joined(appendParts(nil, name)...), func(_, file, _ int) { users[file] = true })
	worth := weight * rarity(len(users), len(v.files)) / math.Sqrt(float64(len(definers)))
	for file := range definers {
		fileScores[file] += worth
	}
	for _, chunk := range functions {
		chunkScores[chunk] += worth
	}
}

// addFrames credits the source on a stack, and most what is nearest to the failure.
func (v *verdict) addFrames(frames []mention, paths resolver) {
	files, chunks := map[int]bool{}, map[int]bool{}
	for _, frame := range frames {
		for _, file := range paths.resolve(frame) {
			if v.weights[file] < sourceWeight {
				continue
			}
			if !files[file] {
				files[file] = true
				v.byFile[file] += frameForFile * (1 + 1/float64(len(files)))
			}
			if chunk, ok := v.chunkOf(frame, file); ok && !chunks[chunk] {
				chunks[chunk] = true
				v.byChunk[chunk] += lineForChunk / float64(len(chunks))
			}
		}
	}
}

func (v *verdict) addPaths(mentions []mention, paths resolver) {
	files, chunks := map[int]float64{}, map[int]float64{}
	for _, m := range mentions {
		meant := paths.resolve(m)
		for _, file := range meant {
			files[file] = max(files[file], 1/float64(len(meant)))
			if chunk, ok := v.chunkOf(m, file); ok {
				chunks[chunk] = 1
			}
		}
	}
	addShares(v.byFile, files, pathForFile)
	addShares(v.byChunk, chunks, lineForChunk)
}

func (v *verdict) addMessages(messages []string) {
	files, chunks := map[int]float64{}, map[int]float64{}
	for _, message := range messages {
		origins := v.origins(message, v.weights)
		for _, chunk := range origins {
			file, share := int(v.fileOf[chunk.ID]), chunk.Score/float64(len(origins))
			files[file], chunks[chunk.ID] = max(files[file], share), max(chunks[chunk.ID], share)
		}
	}
	addShares(v.byFile, files, messageWeight)
	addShares(v.byChunk, chunks, messageWeight)
}

func addShares(scores []float64, shares map[int]float64, weight float64) {
	for i, share := range shares {
		scores[i] += weight * share
	}
}

// scoreChunks turns the evidence for the chunks of a file into scores. Those without any keep zero.
func (v *verdict) scoreChunks(f *viewFile, byWords, byNames []float64) {
	mostWords, mostNames := f.best(byWords)+wordsDamping, f.best(byNames)+namesDamping
	previous := 0.0
	for i := range f.chunks {
		chunk := f.number + i
		share := byWords[chunk] / mostWords
		if evidence := v.byChunk[chunk] + wordsForChunk*share + namesForChunk*byNames[chunk]/mostNames; evidence > 0 {
			at := f.segment.span(f.first + i)
			evidence += previousForChunk*previous + math.Log(float64(at.end-at.start+1))/2 // More lines hold more faults.
			v.byChunk[chunk] = math.Exp(2 * evidence / oddsPerWeight)                      // spread takes the root.
		}
		previous = share
	}
}
