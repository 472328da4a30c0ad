package search

import (
	"github.com/tenon-go/tenon/tool/workspace"
)

// A view is the files of one search. It numbers them and their chunks in the order of the walk, and all
// statistics come from it, so a ranking does not depend on how the files lie in segments.
type view struct {
	files []viewFile
	// fileOf has the file of each chunk.
	fileOf []int32
	// numbers has, for each chunk of a segment, its number in the view plus one, or zero if it is not in it.
	numbers map[*segment][]int32
	words   int
	skipped workspace.Skipped
	// whole says that the search is not kept to a part of the workspace.
	whole bool
}

type viewFile struct {
	place
	entry *workspace.Entry
	// number is that of the file's first chunk.
	number int
}

func newView(entries []workspace.Entry, places []place, skipped workspace.Skipped, whole bool) *view {
	v := &view{files: make([]viewFile, 0, len(places)), numbers: map[*segment][]int32{}, skipped: skipped, whole: whole}
	chunks := 0
	for _, at := range places {
		chunks += at.chunks
	}
	v.fileOf = make([]int32, 0, chunks)
	for i, at := range places {
		switch {
		case at.status == binaryFile:
			v.skipped.Binary++
		case at.status == unreadableFile:
			v.skipped.Unreadable++
		case at.chunks > 0:
			v.add(viewFile{at, &entries[i], len(v.fileOf)})
		}
	}
	return v
}

func (v *view) add(f viewFile) {
	if v.numbers[f.segment] == nil {
		v.numbers[f.segment] = make([]int32, len(f.segment.chunkTable)/chunkRow)
	}
	numbers := v.numbers[f.segment][f.first:]
	for i := range f.chunks {
		v.fileOf = append(v.fileOf, int32(len(v.files)))
		numbers[i] = int32(len(v.fileOf))
	}
	v.files, v.words = append(v.files, f), v.words+f.length
}

// each calls visit with every chunk that holds a term. Only the chunks of one file come in order.
func (v *view) each(t term, visit func(chunk, file, count int)) {
	for s, numbers := range v.numbers {
		s.each(t, func(chunk, count int) {
			if number := int(numbers[chunk]) - 1; number >= 0 {
				visit(number, int(v.fileOf[number]), count)
			}
		})
	}
}

// chunk returns a chunk's file, and its index in that file's segment.
func (v *view) chunk(number int) (*viewFile, int) {
	f := &v.files[v.fileOf[number]]
	return f, f.first + number - f.number
}

// A reader gets the text of chunks from the files as they are now. It remembers the last file.
type reader struct {
	view *view
	file *viewFile
	src  source
}

// hit returns false if the file has lost those lines since it was indexed.
func (r *reader) hit(number int) (Hit, bool) {
	f, chunk := r.view.chunk(number)
	if f != r.file {
		text, _ := f.entry.ReadText() // A file that is gone has no lines.
		r.file, r.src = f, newSource(text.Content)
	}
	at := f.segment.span(chunk)
	at.end = min(at.end, r.src.count())
	if at.end < at.start {
		return Hit{}, false
	}
	return Hit{Path: f.path, Start: at.start, End: at.end, Text: r.src.lines(at)}, true
}

// corpus returns the chunks as texts to embed.
func (v *view) corpus() corpus {
	keys := make([]uint64, len(v.fileOf))
	for number := range keys {
		f, chunk := v.chunk(number)
		keys[number] = f.segment.fingerprint(chunk)
	}
	texts := reader{view: v}
	return corpus{keys: keys, complete: v.whole, text: func(number int) (string, bool) {
		hit, ok := texts.hit(number)
		text := embeddedText(hit.Path, hit.Text)
		return text, ok && fingerprint(text) == keys[number]
	}}
}
