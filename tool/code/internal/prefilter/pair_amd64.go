//go:build !purego

package prefilter

import "golang.org/x/sys/cpu"

const block = 64

// scanBlocks returns the first i below size at which as[i] and bs[i] both match, or size, which is a
// positive multiple of block.
//
//go:noescape
func scanBlocks(as, bs *byte, size int, p *pair) int

func (p pair) index(as, bs []byte) int {
	size := len(as) &^ (block - 1)
	if size == 0 || !cpu.X86.HasAVX2 {
		return p.indexByWords(as, bs)
	}
	if i := scanBlocks(&as[0], &bs[:size][0], size, &p); i < size {
		return i
	}
	return size + p.indexByWords(as[size:], bs[size:])
}
