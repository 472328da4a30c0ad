package search

import (
	"iter"
	"path"
	"slices"
	"strings"
)

const (
	// phraseWords is how many words in a row a message must share with the source.
	phraseWords = 3
	// messageChunks is how many chunks are read for each message.
	messageChunks = 8
)

// A resolver finds the files of a view that a report's paths mean. It has them by their base names.
type resolver struct {
	*view
	byName map[string][]int
}

func newResolver(v *view) resolver {
	r := resolver{v, make(map[string][]int, len(v.files))}
	for i, f := range v.files {
		name := path.Base(f.path)
		r.byName[name] = append(r.byName[name], i)
	}
	return r
}

// resolve returns the files that share the longest ending with a path. A path that has a directory must agree in
// that too, or a frame in a library's utils.py would count for the repository's. A file at the top has no
// directory to compare, and must define the frame's function instead.
func (r resolver) resolve(m mention) (files []int) {
	wanted := strings.FieldsFunc(m.path, func(c rune) bool { return c == '/' || c == '\\' })
	longest := 0
	for _, file := range r.byName[wanted[len(wanted)-1]] {
		have, shared := strings.Split(r.files[file].path, "/"), 0
		for shared < min(len(have), len(wanted)) && have[len(have)-1-shared] == wanted[len(wanted)-1-shared] {
			shared++
		}
		switch {
		case shared < min(2, len(have), len(wanted)) || shared < longest:
		case len(have) == 1 && len(wanted) > 1 && m.function != "" && len(r.definitionsIn(file, m.function)) == 0:
		case shared > longest:
			files, longest = []int{file}, shared
		default:
			files = append(files, file)
		}
	}
	return files
}

// definitionsIn returns the chunks of a file that define a name, in order.
func (v *view) definitionsIn(file int, name string) (chunks []int) {
	v.each(exactSymbol(name), func(chunk, in, _ int) {
		if in == file {
			chunks = append(chunks, chunk)
		}
	})
	return chunks
}

// chunkOf returns the chunk that a mention points at in a file. The line may be that of another version, so a
// function's name counts first, and the line chooses only among its definitions or within reach of one.
func (v *view) chunkOf(m mention, file int) (int, bool) {
	const reach = 2 // How many more chunks a long function may take.
	f := &v.files[file]
	atLine := f.number
	for i := range f.chunks {
		if f.segment.span(f.first+i).start <= m.line {
			atLine = f.number + i
		}
	}
	defined := v.definitionsIn(file, m.function)
	if len(defined) > 0 && !slices.ContainsFunc(defined, func(chunk int) bool { return chunk <= atLine && atLine <= chunk+reach }) {
		distance := func(chunk int) int { return max(chunk-atLine, atLine-chunk) }
		return slices.MinFunc(defined, func(a, b int) int { return distance(a) - distance(b) }), true
	}
	return atLine, m.line > 0
}

// phrases yields each run of phraseWords words of a text, with the place of its first.
func phrases(all []string) iter.Seq2[int, [phraseWords]string] {
	return func(yield func(int, [phraseWords]string) bool) {
		for i := range len(all) - phraseWords + 1 {
			if !yield(i, [phraseWords]string(all[i:])) {
				return
			}
		}
	}
}

// origins returns the chunks that hold the most of a message's words in order, each with the share that it holds.
// The values that were formatted into the message break it into runs. The index has no order, so the chunks
// with the most of the words are read.
func (v *view) origins(message string, weights []float64) (found []Ranked[int]) {
	scores := make([]float64, len(v.fileOf))
	all := slices.Collect(words(message))
	for _, t := range parseQuestion(message).terms {
		var holders []int
		v.each(t.term, func(chunk, _, _ int) { holders = append(holders, chunk) })
		worth := rarity(len(holders), len(v.fileOf))
		for _, chunk := range holders {
			scores[chunk] += worth * weights[v.fileOf[chunk]]
		}
	}
	texts := reader{view: v}
	for _, candidate := range top(scores, messageChunks) {
		hit, _ := texts.hit(candidate.ID) // Lines that are gone hold nothing.
		held := map[[phraseWords]string]bool{}
		for _, phrase := range phrases(slices.Collect(words(hit.Text))) {
			held[phrase] = true
		}
		covered, end := 0, 0
		for i, phrase := range phrases(all) {
			if held[phrase] {
				covered, end = covered+i+phraseWords-max(i, end), i+phraseWords
			}
		}
		if covered > 0 && weights[v.fileOf[candidate.ID]] >= sourceWeight {
			found = append(found, Ranked[int]{candidate.ID, float64(covered) / float64(max(len(all), 2*phraseWords))})
		}
	}
	found = best(found, len(found))
	if i := slices.IndexFunc(found, func(chunk Ranked[int]) bool { return chunk.Score < found[0].Score }); i >= 0 {
		return found[:i]
	}
	return found
}
