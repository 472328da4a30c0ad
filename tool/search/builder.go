package search

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A builder makes one segment.
type builder struct {
	segment
	ids   map[term]int32
	terms []termState
	// known has the range of wordTerms for each word seen, so that a word is split and stemmed once.
	known     map[term][2]int32
	wordTerms []int32
	// touched are the terms of the chunk at hand, and log has the postings of those before it.
	touched []int32
	log     []posting
}

type termState struct {
	term             term
	count, lastChunk int32
	// size is that of the term's encoded postings.
	size uint32
}

type posting struct{ id, distance, count int32 }

func newBuilder() *builder { return &builder{ids: map[term]int32{}, known: map[term][2]int32{}} }

func stampOf(entry workspace.Entry) stamp {
	s := stamp{size: entry.Size, modified: entry.ModTime.UnixNano()}
	if !entry.ChangeTime.IsZero() {
		s.changed = entry.ChangeTime.UnixNano()
	}
	return s
}

// settled is false for a file so new that a second write could leave its times as they are.
func settled(entry workspace.Entry) bool {
	last, tick := entry.ChangeTime, 50*time.Millisecond
	if last.IsZero() {
		last = entry.ModTime
	}
	if last.Nanosecond()%int(10*time.Millisecond) == 0 {
		tick = 2 * time.Second // The coarsest clock of a file system.
	}
	return time.Since(last).Abs() > tick
}

// trustedStamp must be taken before the file is read.
func trustedStamp(entry workspace.Entry) stamp {
	if !settled(entry) {
		return stamp{}
	}
	return stampOf(entry)
}

func (b *builder) addFile(entry workspace.Entry) {
	record := fileRecord{path: entry.Path, stamp: trustedStamp(entry), first: len(b.chunkTable) / chunkRow}
	switch text, err := entry.ReadText(); {
	case errors.Is(err, workspace.ErrBinary):
		record.status = binaryFile
	case err != nil:
		record.status, record.stamp = unreadableFile, stamp{}
	default:
		record.content = fingerprint(text.Content)
		b.addText(&record, newSource(text.Content))
	}
	b.files = append(b.files, record)
}

func (b *builder) addText(record *fileRecord, src source) {
	record.role = roleOf(record.path, src)
	var definitions []outline.Definition
	if outline.Language(record.path) != "" {
		definitions = outline.Scan(record.path, []byte(src.text)).Definitions
	}
	chunks := src.chunks(definitions, record.role&roleProse != 0)
	slices.SortStableFunc(definitions, func(a, b outline.Definition) int { return cmp.Compare(a.Line, b.Line) })
	for i, at := range chunks {
		if i == 0 {
			b.addPath(record.path)
		}
		for ; len(definitions) > 0 && definitions[0].Line <= at.end; definitions = definitions[1:] {
			b.addDefinition(definitions[0])
		}
		text := src.lines(at)
		length := b.addWords(text)
		b.endChunk(at, length, fingerprint(embeddedText(record.path, text)))
		record.length += length
	}
	record.chunks = len(chunks)
}

func embeddedText(name, chunk string) string {
	return name + "\n" + chunk[:min(len(chunk), maxEmbedSize)]
}

func (b *builder) addPath(name string) {
	dir, base := path.Split(name)
	title := cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
	if among(title, " index mod lib main __init__ ") { // Such a file goes by the name of its directory.
		title += " " + path.Base(dir)
	}
	// The count is how many parts the name has, of which a question may match only some.
	for _, t := range nameTerms(title) {
		b.count(b.id(t.in(inFileName)), int32(len(partsOf(title))))
	}
	for _, t := range nameTerms(dir + " " + path.Ext(base)) {
		b.count(b.id(t.in(inDirectory)), 1)
	}
}

// The standing of a definition: how likely it is to be the one that its name alone means.
const (
	minorSymbol = 1
	plainSymbol = 2
	majorSymbol = 3
)

func (b *builder) addDefinition(def outline.Definition) {
	standing := int32(plainSymbol)
	switch {
	case def.Bodyless || def.Kind == outline.Impl || def.Kind == outline.Property || def.Kind == outline.Module && def.Start == def.End:
		standing = minorSymbol
	case def.Kind.IsType():
		standing = majorSymbol
	}
	for _, t := range nameTerms(def.Name) {
		b.count(b.id(t.in(inName)), 1)
	}
	for word := range words(def.Name) {
		for _, t := range []term{exactSymbol(word), looseSymbol(word)} {
			id := b.id(t)
			b.count(id, max(0, standing-b.terms[id].count))
		}
	}
}

func exactSymbol(name string) term { return termOf("=" + name).in(inSymbol) }

func looseSymbol(name string) term {
	return termOf(strings.ToLower(strings.ReplaceAll(name, "_", ""))).in(inSymbol)
}

func (b *builder) addWords(text string) (length int) {
	var scratch [16]term
	for word := range words(text) {
		key := termOf(word)
		ids, ok := b.known[key]
		if !ok {
			ids[0] = int32(len(b.wordTerms))
			for _, t := range appendTerms(scratch[:0], word) {
				b.wordTerms = append(b.wordTerms, b.id(t))
			}
			ids[1] = int32(len(b.wordTerms))
			b.known[key] = ids
		}
		for _, id := range b.wordTerms[ids[0]:ids[1]] {
			b.count(id, 1)
		}
		length++
	}
	return length
}

func (b *builder) id(t term) int32 {
	id, ok := b.ids[t]
	if !ok {
		id = int32(len(b.terms))
		b.ids[t], b.terms = id, append(b.terms, termState{term: t})
	}
	return id
}

func (b *builder) count(id, times int32) {
	state := &b.terms[id]
	if state.count == 0 && times > 0 {
		b.touched = append(b.touched, id)
	}
	state.count += times
}

func (b *builder) endChunk(at span, length int, key uint64) {
	chunk := int32(len(b.chunkTable) / chunkRow)
	for _, id := range b.touched {
		state := &b.terms[id]
		p := posting{id, chunk - state.lastChunk, state.count}
		b.log = append(b.log, p)
		state.size += varintSize(p.distance) + varintSize(p.count)
		state.count, state.lastChunk = 0, chunk
	}
	b.touched = b.touched[:0]
	for _, n := range []int{at.start, at.end, length} {
		b.chunkTable = binary.LittleEndian.AppendUint32(b.chunkTable, uint32(n))
	}
	b.chunkTable = binary.LittleEndian.AppendUint64(b.chunkTable, key)
}

func varintSize(n int32) (size uint32) {
	for size = 1; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

// finish returns the segment, and leaves the builder empty with its memory kept for the next.
func (b *builder) finish() *segment {
	s := b.segment
	s.name = rand.Text() + segmentExt
	order := make([]term, len(b.terms))
	for i, state := range b.terms {
		order[i] = state.term
	}
	slices.Sort(order)
	s.termTable = make([]byte, 0, len(order)*termRow)
	next, end := make([]uint32, len(order)), uint32(0)
	for _, t := range order {
		id := b.ids[t]
		next[id], end = end, end+b.terms[id].size
		s.termTable = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(s.termTable, uint64(t)), end)
	}
	s.postings = make([]byte, end)
	for _, p := range b.log {
		at := next[p.id]
		at += uint32(binary.PutUvarint(s.postings[at:], uint64(p.distance)))
		next[p.id] = at + uint32(binary.PutUvarint(s.postings[at:], uint64(p.count)))
	}
	clear(b.ids)
	clear(b.known)
	b.segment, b.terms, b.wordTerms, b.log = segment{}, b.terms[:0], b.wordTerms[:0], b.log[:0]
	return &s
}
