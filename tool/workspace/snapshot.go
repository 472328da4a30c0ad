package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

const (
	// clockGrain is the coarsest that a file system's times are. A file as young as that can change again
	// and keep its time, so it is read again.
	clockGrain = 2 * time.Second
	// maxSnapshotDiff bounds the content that is held in memory to compare two snapshots.
	maxSnapshotDiff = 256 << 20
)

// A snapshot is the files that are neither hidden nor ignored, by path.
type snapshot map[string]sighting

type sighting struct {
	Version
	size     int64
	modified time.Time
	// settled says that the same size and time mean the same content.
	settled bool
	// unread is a file past the size limit, or one that may not be read. Its Hash is made up.
	unread bool
}

// A contentStore keeps file content in one temporary file, each version once.
type contentStore struct {
	mu    sync.Mutex
	file  *os.File
	size  int64
	spans map[string][2]int64
}

func (s *contentStore) put(b blob) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "tenon-content-"); err != nil {
			return err
		}
		s.spans, s.size = map[string][2]int64{}, 0
		_ = os.Remove(s.file.Name()) // Where an open file can be removed, not even a kill leaves it behind.
	}
	if _, ok := s.spans[b.Hash]; ok {
		return nil
	}
	if _, err := s.file.WriteAt(b.content, s.size); err != nil {
		return err
	}
	s.spans[b.Hash], s.size = [2]int64{s.size, int64(len(b.content))}, s.size+int64(len(b.content))
	return nil
}

func (s *contentStore) get(v Version) (blob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !v.Exists() {
		return blob{}, nil
	}
	span := s.spans[v.Hash]
	content := make([]byte, span[1])
	_, err := s.file.ReadAt(content, span[0])
	return blob{v, content}, err
}

func (s *contentStore) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Close(), os.RemoveAll(file.Name()))
}

// scan looks at the whole tree, and at the paths of earlier even if they are ignored by now. It reads
// only what may have changed since, into store.
func (w *Workspace) scan(ctx context.Context, earlier snapshot, store *contentStore) (snapshot, error) {
	now := make(snapshot, len(earlier))
	hidden := w.hiddenFromCommands(w.head().dir)
	_, err := w.Walk(ctx, WalkOptions{}, func(entry Entry) error {
		if slices.Contains(hidden, entry.Path) || w.isBorrowed(ctx, entry) {
			return fs.SkipDir
		}
		if entry.IsDir() {
			return nil
		}
		info, err := w.root.Lstat(entry.Path)
		if err != nil {
			return nil // It has just been removed.
		}
		return w.sight(entry.Path, info, earlier[entry.Path], now, store)
	})
	if err != nil {
		return nil, err
	}
	others := slices.Collect(maps.Keys(earlier))
	others = slices.DeleteFunc(others, func(name string) bool { return now[name].Exists() })
	return now, w.rescan(others, earlier, now, store)
}

// isBorrowed reports whether an entry is installed packages, which are no part of the work even if no
// rule ignores them.
func (w *Workspace) isBorrowed(ctx context.Context, entry Entry) bool {
	if entry.Kind == File {
		return false
	}
	path := filepath.Join(w.dir, entry.Path)
	if name, err := filepath.Rel(w.live.copied.top, path); err == nil && w.live.copied.shares(name) {
		return true
	}
	return isEnvironment(path) && !w.head().tracked(ctx, filepath.Join(w.head().dir, entry.Path))
}

// rescan brings some paths of now up to date.
func (w *Workspace) rescan(names []string, earlier, now snapshot, store *contentStore) error {
	for _, name := range names {
		info, err := w.lstat(name)
		if err != nil {
			return pathError(name, err)
		}
		if info == nil {
			delete(now, name)
		} else if err := w.sight(name, info, earlier[name], now, store); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) sight(name string, info fs.FileInfo, last sighting, now snapshot, store *contentStore) error {
	if last.settled && last.size == info.Size() && last.modified.Equal(info.ModTime()) && last.Mode == info.Mode() {
		now[name] = last
		return nil
	}
	seen := sighting{size: info.Size(), modified: info.ModTime(), settled: time.Since(info.ModTime()) > clockGrain}
	b, err := w.read(name, info)
	if seen.Version, seen.unread = b.Version, err != nil; seen.unread {
		seen.Hash = fmt.Sprint(seen.size, seen.modified.UnixNano())
	} else if err := store.put(b); err != nil {
		return fmt.Errorf("workspace: keep a copy of %s: %w", name, err)
	}
	now[name] = seen
	return nil
}

// compare returns what differs between two snapshots, and apart from that the files that differ and
// could not be read.
func (s *contentStore) compare(before, after snapshot) (revisions []revision, unread []string, err error) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	names = slices.DeleteFunc(names, func(name string) bool { return before[name].same(after[name].Version) })
	slices.Sort(names)
	var size int64
	for _, name := range slices.Compact(names) {
		if before[name].unread || after[name].unread {
			unread = append(unread, name)
			continue
		}
		if size += before[name].size + after[name].size; size > maxSnapshotDiff {
			return nil, nil, fmt.Errorf("%w: at %s, the changed files pass %d MiB; have git ignore what is generated", ErrChangeTooLarge, name, maxSnapshotDiff>>20)
		}
		r := revision{path: name}
		if r.before, err = s.get(before[name].Version); err != nil {
			return nil, nil, err
		}
		if r.after, err = s.get(after[name].Version); err != nil {
			return nil, nil, err
		}
		revisions = append(revisions, r)
	}
	return revisions, unread, nil
}

func warnUnread(ctx context.Context, from string, names []string) {
	if len(names) > 0 {
		runs.Warnf(ctx, "too large or unreadable, and so left out of %s: %s", from, phrase.List(names))
	}
}
