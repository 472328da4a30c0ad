package search

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// runPadding is how far past the end of a text appendRuns and runKey may read.
const runPadding = 64

// appendRuns appends the start and the end of each run of [inRun] bytes in text[:size]. It looks at 64
// bytes at a time, and so has no jump that depends on a byte.
func appendRuns(edges []int32, text []byte, size int) []int32 {
	var carry uint64
	for at := 0; at <= size; at += 64 {
		block := (*[64]byte)(text[at:])
		var inside uint64
		for i := 0; i < 64; i += 8 {
			inside |= runBits(binary.LittleEndian.Uint64(block[i:])) << i
		}
		if size-at < 64 {
			inside &= 1<<(size-at) - 1
		}
		changes := inside ^ (inside<<1 | carry)
		carry = inside >> 63
		from, count := len(edges), bits.OnesCount64(changes)
		edges = slices.Grow(edges, count)[:from+count]
		for i := range edges[from:] {
			edges[from+i] = int32(at + bits.TrailingZeros64(changes))
			changes &= changes - 1
		}
	}
	return edges
}

// runBits has a bit for each of eight bytes, which is set if that is [inRun].
func runBits(bytes uint64) uint64 {
	const each, high = 0x0101010101010101, 0x8080808080808080
	// Adding 0x80-c to a byte of seven bits sets the eighth if the byte is at least c.
	low := bytes &^ high
	small := low | 0x20*each
	letters := (small + (0x80-'a')*each) &^ (small + (0x7F-'z')*each)
	digits := (low + (0x80-'0')*each) &^ (low + (0x7F-'9')*each)
	underscores := (low + (0x80-'_')*each) &^ (low + (0x7F-'_')*each)
	return (letters | digits | underscores | bytes) & high * 0x0002040810204081 >> 56
}

// runKey is a hash of text[:size], which is not empty. A run of up to eight bytes is its own key.
func runKey(text []byte, size int) uint64 {
	var key uint64
	for ; size > 8; text, size = text[8:], size-8 {
		high, low := bits.Mul64(key^binary.LittleEndian.Uint64(text), 0xA0761D6478BD642F)
		key = high ^ low
	}
	return key ^ binary.LittleEndian.Uint64(text)<<((64-8*size)&63)
}
