package runs

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Redacted stands where a secret was.
const Redacted = redact.Marker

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

// WithSecrets returns a context under which the secrets are redacted from results, errors, events
// and run files. Values shorter than 8 bytes are taken for placeholders and left alone.
func WithSecrets(ctx context.Context, secrets ...Secret) context.Context {
	return redact.With(ctx, secrets...)
}

// Redact replaces the secrets known to ctx in text.
func Redact(ctx context.Context, text string) string { return redact.From(ctx).Text(text) }
