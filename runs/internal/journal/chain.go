// Package journal has the two things that format 2 adds to a line of JSON: a checksum that covers the lines
// before it, and references to content that the journal holds already. docs/runs.md is the specification.
package journal

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
)

const (
	sumKey    = `,"sum":"`
	sumDigits = 16
	sumEnd    = `"}`
)

// A Chain holds the checksum of the latest line. Its zero value stands before the first.
type Chain struct{ sum []byte }

func (c *Chain) add(body []byte) {
	hash := sha256.New()
	hash.Write(c.sum)
	hash.Write(body)
	var sum [sha256.Size]byte
	c.sum = hex.AppendEncode(c.sum[:0], hash.Sum(sum[:0])[:sumDigits/2])
}

// Clone returns a chain that goes on from the same line.
func (c *Chain) Clone() *Chain { return &Chain{bytes.Clone(c.sum)} }

// Seal ends body, which is a JSON object without its closing brace, with the next checksum.
func (c *Chain) Seal(body []byte) []byte {
	c.add(body)
	return append(append(append(body, sumKey...), c.sum...), sumEnd...)
}

// Check reports whether line is the one that was sealed next. Either way, the next line is held to the
// checksum that this one states.
func (c *Chain) Check(line []byte) bool {
	body, sum, ok := split(line)
	c.add(body)
	right := ok && bytes.Equal(sum, c.sum)
	c.sum = append(c.sum[:0], sum...)
	return right
}

// Sealed reports whether line ends in a checksum, right or wrong.
func Sealed(line []byte) bool {
	_, _, ok := split(line)
	return ok
}

func split(line []byte) (body, sum []byte, ok bool) {
	line, ok = bytes.CutSuffix(line, []byte(sumEnd))
	if !ok || len(line) < sumDigits {
		return nil, nil, false
	}
	body, ok = bytes.CutSuffix(line[:len(line)-sumDigits], []byte(sumKey))
	return body, line[len(line)-sumDigits:], ok
}
