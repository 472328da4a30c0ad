package runs

import (
	"bytes"
	"context"
	"io/fs"
	"slices"
	"sync"
)

// MemoryStore is a [Store] that lasts as long as the process. Its zero value is ready to use.
type MemoryStore struct {
	mu   sync.Mutex
	runs map[string]*memoryRun
}

type memoryRun struct {
	files fileSet

	mu      sync.Mutex
	owner   *memoryLease
	records [][]byte
	answers map[string][]byte
	// saved is the state file, once Find has parsed it.
	saved *State
}

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return &MemoryStore{} }

// with calls use while the run is locked.
func with[T any](s *MemoryStore, id string, use func(*memoryRun) (T, error)) (value T, err error) {
	s.mu.Lock()
	run := s.runs[id]
	s.mu.Unlock()
	if run == nil {
		return value, notFound(id)
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	return use(run)
}

// Acquire implements [Store].
func (s *MemoryStore) Acquire(_ context.Context, id string) (Lease, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs == nil {
		s.runs = map[string]*memoryRun{}
	}
	if s.runs[id] == nil {
		s.runs[id] = &memoryRun{answers: map[string][]byte{}}
	}
	run := s.runs[id]
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.owner != nil {
		return nil, busy(id)
	}
	run.owner = &memoryLease{run}
	return run.owner, nil
}

// Owned implements [Store].
func (s *MemoryStore) Owned(_ context.Context, id string) (bool, error) {
	return with(s, id, func(run *memoryRun) (bool, error) { return run.owner != nil, nil })
}

// Read implements [Store].
func (s *MemoryStore) Read(_ context.Context, id string) ([]byte, error) {
	return with(s, id, func(run *memoryRun) ([]byte, error) { return bytes.Join(run.records, nil), nil })
}

// List implements [Store].
func (s *MemoryStore) List(context.Context) (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := make(map[string][]byte, len(s.runs))
	for id, run := range s.runs {
		states[id], _ = run.files.read(stateFile)
	}
	return states, nil
}

// Find implements [Finder].
func (s *MemoryStore) Find(_ context.Context, q Query) (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := map[string][]byte{}
	var first []*State
	for id, run := range s.runs {
		saved := run.state(id)
		if saved == nil {
			states[id] = nil
			continue
		}
		if len(first) > 0 && len(first) == q.Limit && newestFirst(*saved, *first[q.Limit-1]) > 0 || !q.MayMatch(*saved) {
			continue
		}
		at, _ := slices.BinarySearchFunc(first, saved, func(a, b *State) int { return newestFirst(*a, *b) })
		first = slices.Insert(first, at, saved)
		first = first[:min(len(first), max(q.Limit, 1))]
	}
	for _, saved := range first {
		states[saved.ID], _ = s.runs[saved.ID].files.read(stateFile)
	}
	return states, nil
}

// state returns nil if the run has no usable state file.
func (run *memoryRun) state(id string) *State {
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.saved == nil {
		data, _ := run.files.read(stateFile)
		if state, ok := ParseState(id, data); ok {
			run.saved = &state
		}
	}
	return run.saved
}

// Delete implements [Store].
func (s *MemoryStore) Delete(_ context.Context, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := s.runs[id]
	if run == nil {
		return notFound(id)
	}
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.owner != nil {
		return busy(id)
	}
	delete(s.runs, id)
	return nil
}

// ReadFile implements [Store].
func (s *MemoryStore) ReadFile(_ context.Context, id, name string) ([]byte, error) {
	return with(s, id, func(run *memoryRun) ([]byte, error) { return run.files.read(name) })
}

// Files implements [Store].
func (s *MemoryStore) Files(_ context.Context, id string) ([]string, error) {
	return with(s, id, func(run *memoryRun) ([]string, error) { return run.files.names(), nil })
}

// Answer implements [Store].
func (s *MemoryStore) Answer(_ context.Context, id, pauseID string, answer []byte) error {
	_, err := with(s, id, func(run *memoryRun) (struct{}, error) {
		if _, ok := run.answers[pauseID]; ok {
			return struct{}{}, ErrAnswered
		}
		run.answers[pauseID] = slices.Clone(answer)
		return struct{}{}, nil
	})
	return err
}

// Answers implements [Store].
func (s *MemoryStore) Answers(_ context.Context, id string) (map[string][]byte, error) {
	return with(s, id, func(run *memoryRun) (map[string][]byte, error) {
		answers := make(map[string][]byte, len(run.answers))
		for pauseID, answer := range run.answers {
			answers[pauseID] = slices.Clone(answer)
		}
		return answers, nil
	})
}

type memoryLease struct{ run *memoryRun }

func (*memoryLease) local() {}

func (l *memoryLease) owning(change func() error) error {
	l.run.mu.Lock()
	defer l.run.mu.Unlock()
	if l.run.owner != l {
		return fs.ErrClosed
	}
	return change()
}

func (l *memoryLease) Append(_ context.Context, record []byte, _ bool) error {
	return l.owning(func() error {
		l.run.records = append(l.run.records, slices.Concat(record, []byte{'\n'}))
		return nil
	})
}

func (l *memoryLease) Cut(_ context.Context, lines int, record []byte) error {
	return l.owning(func() error {
		l.run.records = [][]byte{firstLines(bytes.Join(l.run.records, nil), lines), slices.Concat(record, []byte{'\n'})}
		return nil
	})
}

func (l *memoryLease) WriteFile(_ context.Context, name string, data []byte) error {
	return l.owning(func() error {
		l.run.saved = nil
		return l.run.files.write(name, data)
	})
}

func (l *memoryLease) AppendFile(_ context.Context, name string, data []byte) error {
	return l.owning(func() error { return l.run.files.put(name, data, true) })
}

func (l *memoryLease) Release(context.Context) error {
	return l.owning(func() error {
		l.run.owner = nil
		return nil
	})
}
