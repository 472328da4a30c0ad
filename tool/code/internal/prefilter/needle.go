package prefilter

import (
	"encoding/binary"
	"math/bits"
)

// A needle is a literal with the two of its bytes that are least likely to occur. The scan looks for those.
type needle struct {
	literal
	first, second int
	// proves says that wherever the literal is, the expression matches.
	proves bool
}

func newNeedle(l literal, proves bool) needle {
	rarest := func(except int) int {
		best, lowest := 0, 2.0
		for i := range len(l.text) {
			chance := frequency(l.text[i])
			if except >= 0 && (i == except-1 || i == except+1) {
				chance *= 3 // Neighbours come together.
			}
			if i != except && chance < lowest {
				best, lowest = i, chance
			}
		}
		return best
	}
	first := rarest(-1)
	return needle{l, first, rarest(first), proves}
}

// find returns where the needle first starts from a place on, or len(text).
func (n *needle) find(text []byte, from int) int {
	probe := pair{n.text[n.first], n.mask[n.first], n.text[n.second], n.mask[n.second]}
	for end := len(text) - len(n.text) + 1; from < end; from++ {
		from += probe.index(text[from+n.first:end+n.first], text[from+n.second:end+n.second])
		if from < end && n.startsAt(text[from:]) {
			return from
		}
	}
	return len(text)
}

func (n *needle) startsAt(text []byte) bool {
	for i := range len(n.text) {
		if text[i]|n.mask[i] != n.text[i] {
			return false
		}
	}
	return true
}

type pair struct{ a, maskA, b, maskB byte }

// indexByWords returns the first i at which as[i] and bs[i] both match, or their common length.
func (p pair) indexByWords(as, bs []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	a, maskA, b, maskB := ones*uint64(p.a), ones*uint64(p.maskA), ones*uint64(p.b), ones*uint64(p.maskB)
	bs = bs[:len(as)]
	i := 0
	for ; i+8 <= len(as); i += 8 {
		differ := ((binary.LittleEndian.Uint64(as[i:]) | maskA) ^ a) | ((binary.LittleEndian.Uint64(bs[i:]) | maskB) ^ b)
		if zeros := (differ - ones) &^ differ & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(as) && (as[i]|p.maskA != p.a || bs[i]|p.maskB != p.b) {
		i++
	}
	return i
}
