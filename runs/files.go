package runs

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
)

// MaxFileBytes is the most that [WriteFile] takes.
const MaxFileBytes = 64 << 20

// WriteFile saves a file with the run, replacing any of that name. The name starts with "results/",
// for what the run produces, or "temp/", for what only its steps read. Known secrets are redacted.
//
// In an agent or a workflow that is not in a run, the file lives in memory until that returns.
func WriteFile(ctx context.Context, name string, data []byte) error {
	if err := CheckFileName(name); err != nil {
		return err
	}
	if !isArtifact(name) {
		return fmt.Errorf("%w: file name %q must start with results/ or temp/", ErrInvalid, name)
	}
	if len(data) > MaxFileBytes {
		return fmt.Errorf("%w: %s has %d bytes, and the limit is %d", ErrInvalid, name, len(data), MaxFileBytes)
	}
	data = []byte(Redact(ctx, string(data)))
	switch s := scopeOf(ctx); {
	case s == nil:
		return ErrNoRun
	case s.run == nil:
		return s.looseFiles().write(name, data)
	default:
		return s.run.write(func(ctx context.Context) error { return s.run.lease.WriteFile(ctx, name, data) })
	}
}

func isArtifact(name string) bool {
	return strings.HasPrefix(name, "results/") || strings.HasPrefix(name, "temp/")
}

// FS returns the files that [WriteFile] has saved. Read them inside a [Do] if they go into a request.
func FS(ctx context.Context) fs.FS {
	switch s := scopeOf(ctx); {
	case s == nil:
		return fstest.MapFS{}
	case s.run == nil:
		return artifactFS{s.looseFiles().read, func() ([]string, error) { return s.looseFiles().names(), nil }}
	default:
		return artifactFS{
			func(name string) ([]byte, error) { return s.run.store.ReadFile(ctx, s.run.id, name) },
			func() ([]string, error) { return s.run.store.Files(ctx, s.run.id) },
		}
	}
}

type artifactFS struct {
	read func(name string) ([]byte, error)
	list func() ([]string, error)
}

func (a artifactFS) Open(name string) (fs.File, error) {
	names, err := a.list()
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	tree := fstest.MapFS{"results": {Mode: fs.ModeDir}, "temp": {Mode: fs.ModeDir}}
	for _, known := range names {
		if !isArtifact(known) {
			continue
		}
		tree[known] = &fstest.MapFile{}
		if known == name {
			if tree[known].Data, err = a.read(name); err != nil {
				return nil, err
			}
		}
	}
	return tree.Open(name)
}

func (s *scope) looseFiles() *fileSet {
	root := s.root()
	root.mu.Lock()
	defer root.mu.Unlock()
	if root.more().files == nil {
		root.rare.files = &fileSet{}
	}
	return root.rare.files
}

// fileSet is files in memory.
type fileSet struct {
	mu    sync.Mutex
	files map[string][]byte
}

func (f *fileSet) write(name string, data []byte) error { return f.put(name, data, false) }

func (f *fileSet) put(name string, data []byte, add bool) error {
	if err := CheckFileName(name); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files = map[string][]byte{}
	}
	if !add {
		f.files[name] = nil
	}
	f.files[name] = append(f.files[name], data...)
	return nil
}

func (f *fileSet) read(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	data, ok := f.files[name]
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return slices.Clone(data), nil
}

func (f *fileSet) names() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.files))
}
