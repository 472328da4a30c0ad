package search

import (
	"encoding/binary"
	"sort"
)

// A field is a kind of place where a term occurs. All fields share one table of terms.
type field uint64

const (
	inBody     field = iota
	inName           // a part of the name of a definition
	inSymbol         // the whole name of a definition, with a count that tells its standing
	inFileName       // these two are posted on a file's first chunk
	inDirectory
)

func (t term) in(f field) term { return t + term(f)*0x9E3779B97F4A7C15 }

// A status says why a file has no chunks.
type status uint8

const (
	indexed status = iota
	binaryFile
	unreadableFile
)

// A stamp changes whenever a file does. The zero stamp matches no file.
type stamp struct{ size, modified, changed int64 }

type fileRecord struct {
	path  string
	stamp stamp
	// content is the fingerprint of the text, by which a copy of the file is known.
	content uint64
	status  status
	role    role
	// The file's chunks are [first, first+chunks) of its segment, and length is their sum.
	first, chunks, length int
}

// A segment is the index of some files. It never changes: a file that does is indexed again in another
// segment. Its bytes are searched as they are, so loading one costs little more than reading it.
type segment struct {
	name  string
	files []fileRecord
	// chunkTable has a start line, an end line, a length in words and a fingerprint for each chunk.
	chunkTable []byte
	// termTable is sorted, and has each term with the end of its postings.
	termTable []byte
	// postings are pairs of varints: the distance from the previous chunk, and a count.
	postings []byte
}

const (
	chunkRow = 4 + 4 + 4 + 8
	termRow  = 8 + 4
	// recordSize is that of a fileRecord with a path of usual length.
	recordSize = 128
)

func (s *segment) memory() int64 {
	return int64(len(s.files)*recordSize + len(s.chunkTable) + len(s.termTable) + len(s.postings))
}

func (s *segment) span(chunk int) span {
	row := s.chunkTable[chunk*chunkRow:]
	return span{int(binary.LittleEndian.Uint32(row)), int(binary.LittleEndian.Uint32(row[4:]))}
}

func (s *segment) length(chunk int) int {
	return int(binary.LittleEndian.Uint32(s.chunkTable[chunk*chunkRow+8:]))
}

func (s *segment) fingerprint(chunk int) uint64 {
	return binary.LittleEndian.Uint64(s.chunkTable[chunk*chunkRow+12:])
}

// each calls visit with every chunk that holds a term.
func (s *segment) each(t term, visit func(chunk, count int)) {
	at := func(i int) term { return term(binary.LittleEndian.Uint64(s.termTable[i*termRow:])) }
	end := func(i int) uint32 { return binary.LittleEndian.Uint32(s.termTable[i*termRow+8:]) }
	terms := len(s.termTable) / termRow
	i := sort.Search(terms, func(i int) bool { return at(i) >= t })
	if i == terms || at(i) != t {
		return
	}
	list := decoder{data: s.postings[:end(i)]}
	if i > 0 {
		list.data = list.data[end(i-1):]
	}
	for chunk := 0; len(list.data) > 0; {
		chunk += int(list.number())
		visit(chunk, int(list.number()))
	}
}

func (s *segment) encode() []byte {
	data := make([]byte, 0, 100*len(s.files)+len(s.chunkTable)+len(s.termTable)+len(s.postings))
	number := func(numbers ...int64) {
		for _, n := range numbers {
			data = binary.AppendUvarint(data, uint64(n))
		}
	}
	number(int64(len(s.files)))
	for _, f := range s.files {
		number(int64(len(f.path)))
		data = append(data, f.path...)
		number(f.stamp.size, f.stamp.modified, f.stamp.changed, int64(f.content), int64(f.status), int64(f.role), int64(f.chunks), int64(f.length))
	}
	for _, table := range [][]byte{s.chunkTable, s.termTable, s.postings} {
		number(int64(len(table)))
		data = append(data, table...)
	}
	return data
}

// decodeSegment returns nil for what is no segment. The cache has checked the bytes against their checksum.
func decodeSegment(name string, data []byte) *segment {
	d := decoder{data: data}
	s, chunks := &segment{name: name}, 0
	count := d.number()
	if count <= 0 || count > int64(len(data)) {
		return nil
	}
	s.files = make([]fileRecord, count)
	for i := range s.files {
		s.files[i] = fileRecord{
			path: string(d.bytes()), stamp: stamp{d.number(), d.number(), d.number()}, content: uint64(d.number()), status: status(d.number()),
			role: role(d.number()), first: chunks, chunks: int(d.number()), length: int(d.number()),
		}
		chunks += s.files[i].chunks
	}
	s.chunkTable, s.termTable, s.postings = d.bytes(), d.bytes(), d.bytes()
	if d.failed || len(d.data) > 0 || len(s.chunkTable) != chunks*chunkRow {
		return nil
	}
	return s
}

type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) number() int64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.data, d.failed = nil, true
		return 0
	}
	d.data = d.data[size:]
	return int64(n)
}

func (d *decoder) bytes() []byte {
	size := d.number()
	if size < 0 || size > int64(len(d.data)) {
		d.data, d.failed = nil, true
		return nil
	}
	taken := d.data[:size]
	d.data = d.data[size:]
	return taken
}
