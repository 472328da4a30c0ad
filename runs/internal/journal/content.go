package journal

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/internal/plainjson"
)

const (
	// minShared is the size from which a reference is much shorter than the value. Readers do not depend on it.
	minShared = 96
	// maxRepeated bounds what the references of one journal stand for, so that a small file cannot ask for
	// any amount of memory. A writer that reaches it stores values in full.
	maxRepeated = 4 << 30
	standIn     = "null"
)

// A Repeat says that the null at one place in a payload stands for bytes that are stored elsewhere. It holds
// the null's offset, then the number of the record that has the bytes, their offset there and their length.
// Offsets are into payloads as they are stored. The length is negative for bytes inside a string, which are unescaped.
type Repeat [4]int

// A place is the last three numbers of a [Repeat].
type place struct{ record, offset, length int }

// Content knows what the payloads of one journal hold. Its zero value is that of an empty journal.
type Content struct {
	// stored has the payloads by record. It is only appended to, since each [Payload] shares it.
	stored [][]byte
	// known is nil until the first payload is written.
	known    map[[sha256.Size]byte]place
	repeated int64
}

// Add takes the stored payload of the next record, which may be empty, and keeps it.
func (c *Content) Add(stored []byte, repeats []Repeat) (Payload, error) {
	c.stored = append(c.stored, stored)
	done := 0
	for _, repeat := range repeats {
		at, record, offset, length := repeat[0], repeat[1], repeat[2], max(repeat[3], -repeat[3])
		if at < done || at > len(stored)-len(standIn) || string(stored[at:at+len(standIn)]) != standIn ||
			record < 1 || record > len(c.stored) || offset < 0 || length < 1 || offset > len(c.stored[record-1])-length {
			return Payload{}, fmt.Errorf("the repeat %v points at nothing", repeat)
		}
		if c.repeated += int64(length); c.repeated > maxRepeated {
			return Payload{}, errors.New("its repeats stand for more than 4 GiB")
		}
		done = at + len(standIn)
	}
	return Payload{stored, repeats, c.stored}, nil
}

// Pack appends the payload of the next record to line, with null for each long value that is stored already.
// The payload is valid JSON, or empty, and may be kept. Each of its strings is stored as what resolve returns for it.
func (c *Content) Pack(line, payload []byte, resolve func(literal []byte) []byte) ([]byte, Payload) {
	if c.known == nil {
		c.index()
	}
	var repeats []Repeat
	base := len(line)
	line = copyValues(line, payload, resolve, func(out []byte, start int) []byte {
		digest := sha256.Sum256(out[start:])
		first, ok := c.known[digest]
		length := int64(max(first.length, -first.length))
		if !ok || c.repeated+length > maxRepeated {
			c.note(digest, out[base:], len(c.stored)+1, start-base)
			return out
		}
		c.repeated += length
		repeats = append(repeats, Repeat{start - base, first.record, first.offset, first.length})
		return append(out[:start], standIn...)
	})
	if !bytes.Equal(line[base:], payload) {
		payload = bytes.Clone(line[base:])
	}
	c.stored = append(c.stored, payload)
	return line, Payload{payload, repeats, c.stored}
}

// index notes the long values of the payloads that were read.
func (c *Content) index() {
	c.known = map[[sha256.Size]byte]place{}
	var scratch []byte
	for i, stored := range c.stored {
		scratch = copyValues(scratch[:0], stored, nil, func(out []byte, start int) []byte {
			c.note(sha256.Sum256(out[start:]), out, i+1, start)
			return out
		})
	}
}

// note remembers where the value payload[offset:] is stored. A model's call of a tool has its arguments as JSON in a
// string, and their values are about to be recorded, so it remembers those too. It looks into no other string: the
// values in a tool's JSON result seldom come again, and noting them takes more memory than the result itself.
func (c *Content) note(digest [sha256.Size]byte, payload []byte, record, offset int) {
	value := payload[offset:]
	c.known[digest] = place{record, offset, len(value)}
	if value[0] != '"' || !bytes.HasSuffix(payload[:offset], []byte(`"arguments":`)) {
		return
	}
	inside := value[1 : len(value)-1]
	escaped, plain := 0, 0
	// reach returns the offset in inside of an unescaped byte. The values come in order.
	reach := func(target int) int {
		for ; plain < target; plain, escaped = plain+1, escaped+1 {
			if inside[escaped] == '\\' {
				escaped++
			}
		}
		return escaped
	}
	copyValues(make([]byte, 0, len(inside)), unescape(inside), nil, func(out []byte, start int) []byte {
		from := reach(start)
		c.known[sha256.Sum256(out[start:])] = place{record, offset + 1 + from, from - reach(len(out))}
		return out
	})
}

// copyValues appends payload to out. It calls long after each long value that has no other inside it. The
// value is out[start:], and long may replace it.
func copyValues(out, payload []byte, resolve func([]byte) []byte, long func(out []byte, start int) []byte) []byte {
	// open has the starts of the objects and arrays around this point that hold no long value so far.
	open := make([]int, 0, 16)
	for len(payload) > 0 {
		start, size := len(out), 1
		switch payload[0] {
		case '"':
			size = plainjson.StringLength(payload)
			literal := payload[:size]
			isKey := size < len(payload) && payload[size] == ':'
			if resolve != nil {
				literal = resolve(literal)
			}
			if out = append(out, literal...); isKey {
				start = len(out)
			}
		case '{', '[':
			out, open = append(out, payload[0]), append(open, start)
		case '}', ']':
			if out = append(out, payload[0]); len(open) > 0 {
				start, open = open[len(open)-1], open[:len(open)-1]
			}
		default:
			out = append(out, payload[0])
		}
		if payload = payload[size:]; len(out)-start >= minShared {
			out, open = long(out, start), open[:0]
		}
	}
	return out
}
