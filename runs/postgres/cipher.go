package postgres

import (
	"crypto/rand"
	"fmt"

	"github.com/tenon-go/tenon/runs"
)

// The first byte of stored data says whether it is encrypted, so a store can be given a cipher later.
const (
	plain     = 0
	encrypted = 1
)

// seal returns data as it is stored for run id.
func (s *Store) seal(id string, data []byte) []byte {
	if s.cipher == nil {
		return append([]byte{plain}, data...)
	}
	nonce := make([]byte, s.cipher.NonceSize())
	rand.Read(nonce)
	return s.cipher.Seal(append([]byte{encrypted}, nonce...), nonce, data, []byte(id))
}

// unseal appends to data what is stored, which is nil for a row that an outer join left empty.
func (s *Store) unseal(data []byte, id string, stored []byte) ([]byte, error) {
	if len(stored) == 0 {
		return data, nil
	}
	form, rest := stored[0], stored[1:]
	if form == plain {
		return append(data, rest...), nil
	}
	if s.cipher == nil {
		return nil, fmt.Errorf("run %s: %w: it is encrypted, and the store has no Cipher", id, runs.ErrCorrupt)
	}
	if size := s.cipher.NonceSize(); len(rest) >= size {
		if data, err := s.cipher.Open(data, rest[:size], rest[size:], []byte(id)); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("run %s: %w: it was encrypted with another key, or has been altered", id, runs.ErrCorrupt)
}
