package runs

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Redacted stands where a secret was.
const Redacted = "[REDACTED]"

const (
	// Shorter keys are placeholders such as "ollama", and redacting them would garble ordinary text.
	minSecretBytes = 8
	// A token that rotates without end must not grow the set without end.
	maxSecrets = 256
	// More secrets than this are quicker to find with an index than one by one.
	fewSecrets = 32
)

// Secret is a string that prints and marshals as [Redacted]. Convert it to string to use it.
type Secret string

// Format prints [Redacted] for every verb, or nothing for an empty secret.
func (s Secret) Format(f fmt.State, _ rune) {
	text, _ := s.MarshalText()
	_, _ = f.Write(text)
}

// MarshalText returns [Redacted], or nothing for an empty secret.
func (s Secret) MarshalText() ([]byte, error) {
	if s == "" {
		return nil, nil
	}
	return []byte(Redacted), nil
}

type secretsKey struct{}

// secretSet is shared by everything in one run or agent, since a token may be learnt at any time.
type secretSet struct {
	parent *secretSet
	mu     sync.RWMutex
	values []string
	// many has the secrets that the set began with, if they are more than a few. It never changes.
	many *secretIndex
}

func secretsOf(ctx context.Context) *secretSet {
	set, _ := ctx.Value(secretsKey{}).(*secretSet)
	return set
}

// WithSecrets returns a context under which the secrets are redacted from results, errors, events
// and run files. Values shorter than 8 bytes are taken for placeholders and left alone.
func WithSecrets(ctx context.Context, secrets ...Secret) context.Context {
	set := &secretSet{parent: secretsOf(ctx)}
	if len(secrets) > fewSecrets {
		set.many = newSecretIndex(secrets)
	} else {
		for _, secret := range secrets {
			set.add(string(secret))
		}
	}
	return context.WithValue(ctx, secretsKey{}, set)
}

// AddSecret makes a secret that was learnt on the way, such as a fresh token, known to the agent
// and the run that ctx belongs to. Outside both it does nothing.
func AddSecret(ctx context.Context, secret Secret) {
	if set := secretsOf(ctx); set != nil {
		set.add(string(secret))
	}
	if r := runOf(ctx); r != nil {
		r.secrets.add(string(secret))
	}
}

// Redact replaces the secrets known to ctx in text.
func Redact(ctx context.Context, text string) string { return secretsOf(ctx).redact(text) }

func (s *secretSet) add(value string) {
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
func (s *secretSet) found(text string) []string {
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

// mayBeIn is false only if no string of the JSON holds a secret.
func (s *secretSet) mayBeIn(data []byte) bool {
	for ; s != nil; s = s.parent {
		s.mu.RLock()
		may := s.many != nil || slices.ContainsFunc(s.values, func(secret string) bool { return mayContain(data, secret) })
		s.mu.RUnlock()
		if may {
			return true
		}
	}
	return false
}

func (s *secretSet) redact(text string) string {
	for _, secret := range s.found(text) {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	return text
}

// redactJSON redacts inside the strings of valid JSON, so that the result is valid too.
func (s *secretSet) redactJSON(data []byte) []byte {
	if !s.mayBeIn(data) {
		return data
	}
	var out []byte
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for data[end] != '"' {
			if data[end] == '\\' {
				end++
			}
			end++
		}
		literal := data[start : end+1]
		if text, err := decode[string](literal); err == nil {
			if clean := s.redact(text); clean != text {
				literal, _ = encode(clean)
			}
		}
		out = append(append(out, data[:start]...), literal...)
		data = data[end+1:]
	}
}

// mayContain is true for any secret that JSON could have escaped.
func mayContain(data []byte, secret string) bool {
	escapable := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }
	return bytes.Contains(data, []byte(secret)) || strings.ContainsFunc(secret, escapable) ||
		strings.Contains(secret, "/") && bytes.Contains(data, []byte(`\/`))
}
