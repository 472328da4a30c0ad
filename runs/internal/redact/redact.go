// Package redact keeps the secrets that a context knows, and takes them out of text, JSON and errors.
package redact

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/internal/media/filedata"
	"github.com/tenon-go/tenon/internal/plainjson"
)

// Marker stands where a secret was.
const Marker = "[REDACTED]"

const (
	// Shorter keys are placeholders such as "ollama", and redacting them would garble ordinary text.
	minSecretBytes = 8
	// A token that rotates without end must not grow the set without end.
	maxSecrets = 256
	// More secrets than this are quicker to find with an index than one by one.
	fewSecrets = 32
)

type secretsKey struct{}

// Set is shared by everything in one run or agent, since a token may be learnt at any time.
type Set struct {
	parent *Set
	mu     sync.RWMutex
	values []string
	// many has the secrets that the set began with, if they are more than a few. It never changes.
	many *secretIndex
}

// From returns the secrets of ctx. A nil Set has none.
func From(ctx context.Context) *Set {
	set, _ := ctx.Value(secretsKey{}).(*Set)
	return set
}

// With returns a context that knows the secrets, as well as those of ctx.
func With[S ~string](ctx context.Context, secrets ...S) context.Context {
	set := &Set{parent: From(ctx)}
	if len(secrets) > fewSecrets {
		set.many = newSecretIndex(secrets)
	} else {
		for _, secret := range secrets {
			set.Add(string(secret))
		}
	}
	return context.WithValue(ctx, secretsKey{}, set)
}

// Error is an error whose message had a secret in it.
type Error struct {
	message string
	err     error
}

func (e *Error) Error() string { return e.message }
func (e *Error) Unwrap() error { return e.err }

// Err returns err with the secrets taken out of its message.
func (s *Set) Err(err error) error {
	if err == nil {
		return nil
	}
	if clean := s.Text(err.Error()); clean != err.Error() {
		return &Error{clean, err}
	}
	return err
}

// Add makes one more secret known.
func (s *Set) Add(value string) {
	if len(value) < minSecretBytes {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.values, value) {
		return
	}
	if len(s.values) == maxSecrets {
		s.values = slices.Delete(s.values, maxSecrets/2, maxSecrets/2+1) // The first are the configured ones.
	}
	s.values = append(s.values, value)
}

// found returns the secrets in text, longest first, so that one inside another cannot leave the
// other's remainder behind.
func (s *Set) found(text string) []string {
	var found []string
	for ; s != nil; s = s.parent {
		found = s.many.appendFound(found, text)
		s.mu.RLock()
		for _, value := range s.values {
			if strings.Contains(text, value) {
				found = append(found, value)
			}
		}
		s.mu.RUnlock()
	}
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// MayBeIn is false only if no string of the JSON holds a secret.
func (s *Set) MayBeIn(data []byte) bool {
	for ; s != nil; s = s.parent {
		s.mu.RLock()
		may := s.many.mayBeIn(data) || slices.ContainsFunc(s.values, func(secret string) bool { return mayContain(data, secret) })
		s.mu.RUnlock()
		if may {
			return true
		}
	}
	return false
}

// Text replaces each secret in text by [Marker].
func (s *Set) Text(text string) string {
	for _, secret := range s.found(text) {
		text = strings.ReplaceAll(text, secret, Marker)
	}
	return text
}

// JSON redacts inside the strings of valid JSON, so that the result is valid too. It skips the data of files.
func (s *Set) JSON(data []byte) []byte {
	if !s.MayBeIn(data) {
		return data
	}
	var out []byte
	copied := 0
	for end := 0; ; {
		start := end + bytes.IndexByte(data[end:], '"')
		if start < end {
			break
		}
		end = start + plainjson.StringLength(data[start:])
		literal := data[start:end]
		if len(literal) < minSecretBytes || !s.MayBeIn(literal) || filedata.Is(data[:start], literal) {
			continue
		}
		var text string
		if json.Unmarshal(literal, &text) != nil {
			continue
		}
		if clean := s.Text(text); clean != text {
			out, copied = append(append(out, data[copied:start]...), quote(clean)...), end
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// mayContain is true for any secret that JSON could have escaped.
func mayContain(data []byte, secret string) bool {
	return bytes.Contains(data, []byte(secret)) || isEscapable(secret) && bytes.IndexByte(data, '\\') >= 0 ||
		strings.Contains(secret, "/") && bytes.Contains(data, []byte(`\/`))
}

func isEscapable(secret string) bool {
	return strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) })
}

// quote writes a string as the journal does, with no escapes for HTML.
func quote(text string) []byte {
	data, _ := plainjson.Encode(text) // A string always encodes.
	return data
}
