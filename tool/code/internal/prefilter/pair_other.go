//go:build !amd64 || purego

package prefilter

func (p pair) index(as, bs []byte) int { return p.indexByWords(as, bs) }
