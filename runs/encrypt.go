package runs

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/internal/threadfile"
)

const encryptionKeyBytes = 32

// Encrypt returns a store that keeps journals, files and answers in store under AES-256-GCM. Each key is
// 32 random bytes. The first one encrypts and any decrypts, so rotate by putting a new key in front.
//
// The ids of runs and pauses, the names of files and all sizes stay readable. What no key opens, because it
// was changed, moved to another run or file, or never encrypted, is [ErrCorrupt]. The store is no [Finder],
// since an index would show tenants and labels.
func Encrypt(store Store, keys ...[]byte) (Store, error) {
	if store == nil || len(keys) == 0 {
		return nil, fmt.Errorf("%w: encryption needs a store and a key", ErrInvalid)
	}
	s := &encryptedStore{Store: store}
	for i, key := range keys {
		if len(key) != encryptionKeyBytes {
			return nil, fmt.Errorf("%w: key %d has %d bytes, and must have %d", ErrInvalid, i+1, len(key), encryptionKeyBytes)
		}
		s.keys = append(s.keys, slices.Clone(key))
	}
	return s, nil
}

type encryptedStore struct {
	Store
	keys [][]byte
}

// Format keeps the keys out of a printed Manager.
func (s *encryptedStore) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "encrypted %T", s.Store) }

// A sealed piece is bound to its place in the run.
const (
	journalPlace = "journal"
	filePlace    = "file "
	answerPlace  = "answer "
)

// runCiphers has a cipher for each key. Each run has keys of its own, so none nears the 2^32 messages that
// random nonces allow.
type runCiphers []cipher.AEAD

func (s *encryptedStore) ciphers(id string) (runCiphers, error) {
	ciphers := make(runCiphers, len(s.keys))
	for i, master := range s.keys {
		key, err := hkdf.Key(sha256.New, master, nil, "tenon run 1 "+id, encryptionKeyBytes)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		if ciphers[i], err = cipher.NewGCMWithRandomNonce(block); err != nil {
			return nil, err
		}
	}
	return ciphers, nil
}

// seal returns one line of text, without its end.
func (c runCiphers) seal(place string, data []byte) []byte {
	return base64.RawStdEncoding.AppendEncode(nil, c[0].Seal(nil, nil, data, []byte(place)))
}

func (c runCiphers) open(plain []byte, place string, line []byte) ([]byte, bool) {
	sealed, err := base64.RawStdEncoding.AppendDecode(nil, line) // It passes over line ends.
	if err != nil {
		return nil, false
	}
	for _, aead := range c {
		if longer, err := aead.Open(plain, nil, sealed, []byte(place)); err == nil {
			return longer, true
		}
	}
	return nil, false
}

// open decrypts each line, and puts end after it.
func (s *encryptedStore) open(id, place string, lines []byte, end string) ([]byte, error) {
	ciphers, err := s.ciphers(id)
	if err != nil {
		return nil, err
	}
	plain, ok := make([]byte, 0, len(lines)), false
	number := 0
	for line := range bytes.Lines(lines) {
		if number++; place == journalPlace && len(bytes.TrimSpace(line)) == 0 {
			plain = append(plain, end...)
			continue
		}
		if plain, ok = ciphers.open(plain, place, line); !ok && place == journalPlace {
			return nil, fmt.Errorf("run %s: %w", id, &lineError{line: number, cause: errors.New("no key opens the journal there")})
		} else if !ok {
			return nil, fmt.Errorf("%w: no key opens the %s of run %s", ErrCorrupt, place, id)
		}
		plain = append(plain, end...)
	}
	return plain, nil
}

func (s *encryptedStore) Acquire(ctx context.Context, id string) (Lease, error) {
	ciphers, err := s.ciphers(id)
	if err != nil {
		return nil, err
	}
	lease, err := s.Store.Acquire(ctx, id)
	if err != nil {
		return nil, err
	}
	sealing := &encryptedLease{lease, ciphers}
	if cutter, ok := lease.(Cutter); ok {
		return encryptedCutter{sealing, cutter}, nil
	}
	return sealing, nil
}

func (s *encryptedStore) Read(ctx context.Context, id string) ([]byte, error) {
	lines, err := s.Store.Read(ctx, id)
	if err != nil {
		return nil, err
	}
	whole := bytes.LastIndexByte(lines, '\n') + 1
	journal, err := s.open(id, journalPlace, lines[:whole], "\n")
	if err != nil {
		return nil, err
	}
	return append(journal, lines[whole:]...), nil // A torn record stays one, and is warned of.
}

// SalvageFile is Read or ReadFile for a repair, a thread's too. It returns the file as it is stored, and what the
// keys open of it. A journal keeps its number of lines: one that no key opens is no record.
func (s *encryptedStore) SalvageFile(ctx context.Context, id, name string) (stored, plain []byte, err error) {
	ciphers, err := s.ciphers(id)
	if err != nil {
		return nil, nil, err
	}
	if name != journalFile {
		stored, err = s.Store.ReadFile(ctx, id, name)
		for line := range bytes.Lines(stored) {
			if longer, ok := ciphers.open(plain, filePlace+name, line); ok {
				plain = longer
			}
		}
		return stored, plain, err
	}
	stored, err = s.Store.Read(ctx, id)
	for line := range bytes.Lines(stored) {
		if longer, ok := ciphers.open(plain, journalPlace, line); ok && bytes.HasSuffix(line, []byte("\n")) {
			plain = append(longer, '\n')
		} else if len(bytes.TrimSpace(line)) == 0 {
			plain = append(plain, line...)
		} else {
			plain = append(append(plain, "no key opens "...), line...)
		}
	}
	return stored, plain, err
}

func (s *encryptedStore) List(ctx context.Context) (map[string][]byte, error) {
	states, err := s.Store.List(ctx)
	for id, state := range states {
		if state != nil { // Without a state the manager reads the journal, and reports that as corrupt.
			states[id], _ = s.open(id, filePlace+stateFile, state, "")
		}
	}
	return states, err
}

func (s *encryptedStore) ReadFile(ctx context.Context, id, name string) ([]byte, error) {
	lines, err := s.Store.ReadFile(ctx, id, name)
	if err != nil {
		return nil, err
	}
	if whole := bytes.LastIndexByte(lines, '\n') + 1; whole > 0 { // What follows is an append that has not finished.
		lines = lines[:whole]
	}
	return s.open(id, filePlace+name, lines, "")
}

func (s *encryptedStore) Answer(ctx context.Context, id, pauseID string, answer []byte) error {
	ciphers, err := s.ciphers(id)
	if err != nil {
		return err
	}
	return s.Store.Answer(ctx, id, pauseID, ciphers.seal(answerPlace+pauseID, answer))
}

func (s *encryptedStore) Answers(ctx context.Context, id string) (map[string][]byte, error) {
	answers, err := s.Store.Answers(ctx, id)
	if err != nil {
		return nil, err
	}
	for pauseID, answer := range answers {
		if answers[pauseID], err = s.open(id, answerPlace+pauseID, answer, ""); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

type encryptedLease struct {
	Lease
	ciphers runCiphers
}

// encryptedCutter is the lease of a store that can be repaired.
type encryptedCutter struct {
	*encryptedLease
	cutter Cutter
}

func (l encryptedCutter) Cut(ctx context.Context, lines int, record []byte) error {
	return l.cutter.Cut(ctx, lines, l.ciphers.seal(journalPlace, record))
}

func (l *encryptedLease) Append(ctx context.Context, record []byte, durable bool) error {
	return l.Lease.Append(ctx, l.ciphers.seal(journalPlace, record), durable)
}

func (l *encryptedLease) WriteFile(ctx context.Context, name string, data []byte) error {
	if threadfile.IsSegment(name) { // Each turn is sealed apart, so that damage to one does not take the others.
		var sealed []byte
		for line := range bytes.Lines(data) {
			sealed = append(append(sealed, l.ciphers.seal(filePlace+name, line)...), '\n')
		}
		return l.Lease.WriteFile(ctx, name, sealed)
	}
	return l.Lease.WriteFile(ctx, name, append(l.ciphers.seal(filePlace+name, data), '\n'))
}

func (l *encryptedLease) AppendFile(ctx context.Context, name string, data []byte) error {
	return l.Lease.AppendFile(ctx, name, append(l.ciphers.seal(filePlace+name, data), '\n'))
}
