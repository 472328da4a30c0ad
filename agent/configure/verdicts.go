package configure

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Verdict is a model's judgement of a file.
type Verdict struct {
	// Reason comes first, so that a model thinks before it decides.
	Reason   string `json:"reason" jsonschema:"one or two sentences: which requirement is not met, or that all are"`
	Complies bool   `json:"complies"`
}

// Verdicts remembers verdicts. A key is a SHA-256, in hexadecimal, of a file's content and of all that the
// spec and the prompt ask of it. An implementation is safe for concurrent use, and may forget.
type Verdicts interface {
	Load(ctx context.Context, key string) (verdict Verdict, found bool, err error)
	Store(ctx context.Context, key string, verdict Verdict) error
}

// VerdictDir is [Verdicts] in a directory, which processes may share and which is made when first needed.
// Keep it outside the repository: whoever can write to it decides what complies.
type VerdictDir string

// Load implements [Verdicts]. An entry that a crash left incomplete is not found.
func (dir VerdictDir) Load(_ context.Context, key string) (verdict Verdict, found bool, err error) {
	data, err := os.ReadFile(filepath.Join(string(dir), key+".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return verdict, false, nil
	}
	return verdict, err == nil && json.Unmarshal(data, &verdict) == nil, err
}

// Store implements [Verdicts].
func (dir VerdictDir) Store(_ context.Context, key string, verdict Verdict) error {
	data, err := json.Marshal(verdict)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(dir), key+".json"), data, 0o600)
}

const maxVerdictsInMemory = 10_000

type memoryVerdicts struct {
	mu    sync.Mutex
	byKey map[string]Verdict
}

func (m *memoryVerdicts) Load(_ context.Context, key string) (Verdict, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	verdict, found := m.byKey[key]
	return verdict, found, nil
}

func (m *memoryVerdicts) Store(_ context.Context, key string, verdict Verdict) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil || len(m.byKey) >= maxVerdictsInMemory {
		m.byKey = map[string]Verdict{}
	}
	m.byKey[key] = verdict
	return nil
}
