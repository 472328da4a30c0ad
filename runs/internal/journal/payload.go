package journal

// A Payload is the input or output of a record as it is stored, so that memory too holds repeated content once.
type Payload struct {
	Stored  []byte
	Repeats []Repeat
	// sources has the stored payloads up to this one.
	sources [][]byte
}

// Parts yields the whole payload in pieces, which must not be changed.
func (p Payload) Parts(yield func([]byte) bool) {
	done := 0
	for _, repeat := range p.Repeats {
		at, record, offset, length := repeat[0], repeat[1], repeat[2], repeat[3]
		source := p.sources[record-1][offset : offset+max(length, -length)]
		if length < 0 {
			source = unescape(source)
		}
		if !yield(p.Stored[done:at]) || !yield(source) {
			return
		}
		done = at + len(standIn)
	}
	yield(p.Stored[done:])
}

// unescape takes the backslash off each escape. That restores the JSON values that a string holds, since they have
// no control characters.
func unescape(escaped []byte) []byte {
	plain := make([]byte, 0, len(escaped))
	for i := 0; i < len(escaped); i++ {
		if escaped[i] == '\\' && i+1 < len(escaped) {
			i++
		}
		plain = append(plain, escaped[i])
	}
	return plain
}

// Size is the length of the whole payload.
func (p Payload) Size() (size int) {
	for part := range p.Parts {
		size += len(part)
	}
	return size
}

// Whole returns the payload with its repeats filled in.
func (p Payload) Whole() []byte {
	if len(p.Repeats) == 0 {
		return p.Stored
	}
	whole := make([]byte, 0, p.Size())
	for part := range p.Parts {
		whole = append(whole, part...)
	}
	return whole
}
