package runs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/runs/internal/journal"
	"github.com/tenon-go/tenon/runs/internal/lift"
)

const (
	// maxKeptBuffer keeps one large record from holding its memory for the rest of the run.
	maxKeptBuffer = 1 << 20
	// maxKeptWhole is the largest payload that a new record keeps as it is, which spares filling it in again.
	maxKeptWhole = 1 << 10
)

// lineCodec turns the lines of one journal into records, and further records into lines. Its zero value is
// that of an empty journal.
type lineCodec struct {
	// formatOne is set for a journal that began without checksums and repeats, and so goes on without them.
	formatOne bool
	chain     journal.Chain
	content   journal.Content
	// These serve every record in turn, since a lease keeps none.
	line    []byte
	scratch bytes.Buffer
}

// A lineError is a line of a journal that cannot be used.
type lineError struct {
	// line counts from 1.
	line int
	// intact is set if the line is as it was written, perhaps by a later release.
	intact bool
	cause  error
}

func (e *lineError) Error() string {
	text := fmt.Sprintf("%v: line %d: %v", ErrCorrupt, e.line, e.cause)
	if e.repairable() {
		text += "; `runs repair` or Manager.Repair cuts it back to the line before"
	}
	return text
}

func (e *lineError) Unwrap() []error { return []error{ErrCorrupt, e.cause} }

func (e *lineError) repairable() bool { return !e.intact && e.line > 1 }

// parseJournal returns the whole records, which share memory with data, and how many bytes of a torn one follow them.
func parseJournal(data []byte) (records []Record, torn int, err error) {
	return new(lineCodec).parse(data)
}

// parse is parseJournal, after which c can write the next record. Beside an error, which is a *lineError,
// it returns the records before it.
func (c *lineCodec) parse(data []byte) (records []Record, torn int, err error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	whole := bytes.LastIndexByte(data, '\n') + 1
	number := 0
	for line := range bytes.Lines(data[:whole]) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		record, intact, err := c.decode(line, len(records) == 0)
		if err != nil {
			return records, 0, &lineError{number, intact, err}
		}
		record.line = number
		records = append(records, record)
	}
	return records, len(data) - whole, nil
}

func (c *lineCodec) decode(line []byte, first bool) (record Record, intact bool, err error) {
	var stored struct {
		Record
		Input   jsonInPlace      `json:"input"`
		Output  jsonInPlace      `json:"output"`
		Repeats []journal.Repeat `json:"repeats"`
	}
	err = json.Unmarshal(line, &stored)
	stored.Record.Input, stored.Record.Output = json.RawMessage(stored.Input), json.RawMessage(stored.Output)
	if first {
		if stored.Version > driver.FormatVersion {
			return record, true, fmt.Errorf("it has format %d, and this release reads up to %d", stored.Version, driver.FormatVersion)
		}
		// Both are asked, so that damage to one of them cannot turn the checks off.
		c.formatOne = stored.Version < 2 && !journal.Sealed(line)
	}
	intact = !c.formatOne
	switch {
	case intact && !c.chain.Check(line):
		return record, false, errors.New("its checksum is wrong, so it was changed or a line before it is missing")
	case err != nil:
	case first != (stored.Type == RecordStart):
		err = errors.New("a journal has one start record, its first")
	case intact:
		field, _ := stored.payload()
		var payload journal.Payload
		if payload, err = c.content.Add(*field, stored.Repeats); err == nil {
			stored.setPayload(payload)
		}
	}
	return stored.Record, intact, err
}

// jsonInPlace is a json.RawMessage that points into the line. That is safe with json.Unmarshal, which has no
// buffer of its own to reuse.
type jsonInPlace []byte

func (j *jsonInPlace) UnmarshalJSON(data []byte) error {
	*j = slices.Clip(data)
	return nil
}

// firstLine returns a journal up to the end of its first record. It is a copy, so that the rest can be freed.
func firstLine(data []byte) []byte {
	blank := len(data) - len(bytes.TrimLeftFunc(data, func(r rune) bool { return r == '\uFEFF' || unicode.IsSpace(r) }))
	return bytes.Clone(data[:blank+bytes.IndexByte(data[blank:], '\n')+1])
}

// encode returns the line of the next record, which is valid until the next call. It leaves the record without
// markers, and perhaps packed.
func (c *lineCodec) encode(record *Record) ([]byte, error) {
	// The payload is JSON already, and encoding/json would go through it again byte by byte.
	field, key := record.payload()
	payload := *field
	*field = nil
	head, err := plainjson.EncodeIn(&c.scratch, record)
	if *field = payload; err != nil {
		return nil, err
	}
	if bytes.IndexByte(payload, '\n') >= 0 {
		return nil, errors.New("a record must fit on one line")
	}
	line := append(c.line[:0], head[:len(head)-1]...)
	if len(payload) > 0 {
		line = append(line, key...)
	}
	texts := record.texts
	record.texts = lift.Texts{}
	if c.formatOne {
		*field, _ = texts.Fill(payload, math.MaxInt)
		return append(append(line, *field...), '}'), nil
	}
	if record.Type == RecordRepair { // A later repair reads it without the records before it.
		_, err := c.content.Add(payload, nil)
		return c.chain.Seal(append(line, payload...)), err
	}
	line, packed := c.content.Pack(line, payload, func(literal []byte) []byte { return texts.Resolve(&c.scratch, literal) })
	if record.mayStayPacked() && (len(payload) > maxKeptWhole || len(texts.List) > 0) {
		record.setPayload(packed)
	}
	if len(packed.Repeats) > 0 {
		list, _ := plainjson.EncodeIn(&c.scratch, packed.Repeats) // Numbers always encode.
		line = append(append(line, `,"repeats":`...), list...)
	}
	line = c.chain.Seal(line)
	if c.line = line; cap(line) > maxKeptBuffer {
		c.line, c.scratch = nil, bytes.Buffer{}
	}
	return line, nil
}
