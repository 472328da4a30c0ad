package search

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math/bits"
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
	reader  workspace.Reader
	scanner outline.Scanner
	// text is the file at hand, with the padding that runs needs.
	text []byte
	// ids has the index in terms of each term.
	ids   table
	terms []termState
	// known has the index in runTerms of each run of word bytes, so that it is split and stemmed once. There
	// stand the number of its words, the number of its terms, and their ids.
	known    table
	runTerms []int32
	// These keep their memory from one use to the next.
	edges, seen   []int32
	scratch, keys []term
	lineStarts    []int
	embedded      []byte
	order, spare  []termID
	// touched are the terms of the chunk at hand, and log has the postings of those before it.
	touched []int32
	log     []posting
}

type termState struct {
	count, lastChunk int32
	// size is that of the term's encoded postings.
	size uint32
}

type posting struct{ id, distance, count int32 }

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
	switch text, err := b.reader.Content(entry); {
	case errors.Is(err, workspace.ErrBinary):
		record.status = binaryFile
	case err != nil:
		record.status, record.stamp = unreadableFile, stamp{}
	default:
		b.text = append(append(b.text[:0], text...), make([]byte, runPadding)...)
		record.content = fingerprintOf(b.text[:len(text)])
		b.addText(&record, sourceIn(b.lineStarts, text))
	}
	b.files = append(b.files, record)
}

func (b *builder) addText(record *fileRecord, src source) {
	record.role, b.lineStarts = roleOf(record.path, src), src.starts
	definitions := b.scanner.Definitions(record.path, b.text[:len(src.text)])
	chunks := src.chunks(definitions, record.role&roleProse != 0)
	for i := 1; i < len(definitions); i++ {
		if definitions[i].Line < definitions[i-1].Line { // Seldom, and a sort copies each of them often.
			slices.SortStableFunc(definitions, func(a, b outline.Definition) int { return cmp.Compare(a.Line, b.Line) })
			break
		}
	}
	for i, at := range chunks {
		if i == 0 {
			b.addPath(record.path)
		}
		for ; len(definitions) > 0 && definitions[0].Line <= at.end; definitions = definitions[1:] {
			b.addDefinition(&definitions[0])
		}
		text, start := src.lines(at), src.starts[at.start-1]
		length := b.addWords(text, b.text[start:])
		b.embedded = appendEmbedded(b.embedded[:0], record.path, text)
		b.endChunk(at, length, fingerprintOf(b.embedded))
		record.length += length
	}
	record.chunks = len(chunks)
}

func embeddedText(name, chunk string) string { return string(appendEmbedded(nil, name, chunk)) }

func appendEmbedded(text []byte, name, chunk string) []byte {
	return append(append(append(text, name...), '\n'), chunk[:min(len(chunk), maxEmbedSize)]...)
}

func (b *builder) addPath(name string) {
	dir, base := path.Split(name)
	title := cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
	if among(title, " index mod lib main __init__ ") { // Such a file goes by the name of its directory.
		title += " " + path.Base(dir)
	}
	// The count is how many parts the name has, of which a question may match only some.
	parts := int32(len(partsOf(title)))
	for _, t := range nameTerms(title) {
		b.count(b.id(t.in(inFileName)), parts)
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

func (b *builder) addDefinition(def *outline.Definition) {
	standing := int32(plainSymbol)
	switch {
	case def.Bodyless || def.Kind == outline.Impl || def.Kind == outline.Property || def.Kind == outline.Module && def.Start == def.End:
		standing = minorSymbol
	case def.Kind.IsType():
		standing = majorSymbol
	}
	b.scratch = nameTermsIn(b.scratch, def.Name)
	parts := len(b.scratch)
	for i, t := range b.scratch {
		b.scratch[i] = t.in(inName)
	}
	for word := range words(def.Name) {
		b.scratch = append(b.scratch, exactSymbol(word), looseSymbol(word))
	}
	b.ids.fetch(b.scratch)
	for i, t := range b.scratch {
		if id := b.id(t); i < parts {
			b.count(id, 1)
		} else {
			b.count(id, max(0, standing-b.terms[id].count))
		}
	}
}

func exactSymbol(name string) term { return termOf("=").and(name).in(inSymbol) }

func looseSymbol(name string) term {
	t := termOf("")
	if !isASCII(name) {
		name = strings.ToLower(name)
	}
	for _, c := range []byte(name) {
		if c != '_' {
			t = t.andByte(c | byte(oneIf(c-'A' < 26))<<5)
		}
	}
	return t.in(inSymbol)
}

// addWords counts the words of a chunk, and returns how many there are. padded starts with the same text.
// Most of a build is spent here, so each distinct run is counted first, and its terms only once.
func (b *builder) addWords(text string, padded []byte) (length int) {
	b.edges = appendRuns(b.edges[:0], padded, len(text))
	count := len(b.edges) / 2
	b.keys, b.seen = slices.Grow(b.keys[:0], count), slices.Grow(b.seen[:0], count)
	edges, keys, seen, distinct := b.edges, b.keys[:count], b.seen[:count], 0
	for i := range keys {
		keys[i] = term(runKey(padded[edges[2*i]:], int(edges[2*i+1]-edges[2*i])))
	}
	b.known.reserve(count)
	b.known.fetch(keys)
	b.scratch = b.scratch[:0]
	firstNew := len(b.runTerms)
	for i, key := range keys {
		at := b.known.find(key)
		run := &b.known.slots[at]
		if run.value == 0 {
			b.known.put(at, key, b.addRun(text[edges[2*i]:edges[2*i+1]]))
		}
		seen[distinct] = int32(at)
		distinct += oneIf(run.count == 0)
		run.count++
	}
	b.fillRuns(b.runTerms[firstNew:])
	for _, at := range seen[:distinct] {
		run := &b.known.slots[at]
		row := b.runTerms[run.index():]
		length += int(row[0] * run.count)
		for _, id := range row[2 : 2+row[1]] {
			b.count(id, run.count)
		}
		run.count = 0
	}
	return length
}

// oneIf compiles to no jump, which a processor would often guess wrong.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// addRun adds a row to runTerms, and leaves its terms in scratch for fillRuns.
func (b *builder) addRun(run string) (index int32) {
	count, before := int32(0), len(b.scratch)
	for word := range words(run) {
		b.scratch, count = appendTerms(b.scratch, word), count+1
	}
	index, terms := int32(len(b.runTerms)), len(b.scratch)-before
	b.runTerms = append(append(b.runTerms, count, int32(terms)), make([]int32, terms)...)
	return index
}

func (b *builder) fillRuns(rows []int32) {
	b.ids.fetch(b.scratch)
	for terms := b.scratch; len(rows) > 0; terms, rows = terms[rows[1]:], rows[2+rows[1]:] {
		for i, t := range terms[:rows[1]] {
			rows[2+i] = b.id(t)
		}
	}
}

func (b *builder) id(t term) int32 {
	b.ids.reserve(1)
	at := b.ids.find(t)
	if b.ids.slots[at].value == 0 {
		b.ids.put(at, t, int32(len(b.terms)))
		b.terms = append(b.terms, termState{})
	}
	return b.ids.slots[at].index()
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
	if len(b.log)+len(b.touched) > cap(b.log) {
		b.log = slices.Grow(b.log, len(b.log)+len(b.touched)) // By itself, append would copy it far more often.
	}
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

func varintSize(n int32) uint32 { return uint32(bits.Len32(uint32(n)|1)+6) / 7 }

// finish returns the segment, and leaves the builder empty with its memory kept for the next.
func (b *builder) finish() *segment {
	s := b.segment
	s.name = rand.Text() + segmentExt
	b.order, b.spare = b.ids.sorted(b.order, b.spare)
	s.termTable = make([]byte, 0, len(b.order)*termRow)
	next, end := make([]uint32, len(b.order)), uint32(0)
	for _, t := range b.order {
		next[t.id], end = end, end+b.terms[t.id].size
		s.termTable = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(s.termTable, uint64(t.term)), end)
	}
	s.postings = make([]byte, end)
	for _, p := range b.log {
		at := next[p.id]
		at += uint32(binary.PutUvarint(s.postings[at:], uint64(p.distance)))
		next[p.id] = at + uint32(binary.PutUvarint(s.postings[at:], uint64(p.count)))
	}
	b.ids.clear()
	b.known.clear()
	b.segment, b.terms, b.runTerms, b.log = segment{}, b.terms[:0], b.runTerms[:0], b.log[:0]
	return &s
}
