package runs

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
)

// A Store keeps runs: for each, a journal, files and an inbox. It is safe for concurrent use. A run that
// does not exist gives [ErrNotFound]. Package runstest checks an implementation. A store may also be a
// [Finder], and its lease a [Cutter].
type Store interface {
	// Acquire makes the caller the one owner of a run, creating it if need be, or fails with [ErrBusy].
	// A lease ends when it is released or its process dies.
	Acquire(ctx context.Context, id string) (Lease, error)
	// Owned reports whether anyone holds the run's lease.
	Owned(ctx context.Context, id string) (bool, error)
	// Read returns the journal: its records in order, each followed by a newline. After a crash, part
	// of one more may follow. The caller keeps the slice, so the store must not change it.
	Read(ctx context.Context, id string) ([]byte, error)
	// List returns, by id, the file state.json of every run, or nil for one that has none.
	List(ctx context.Context) (map[string][]byte, error)
	// Delete removes a run with all that it has, or fails with [ErrBusy].
	Delete(ctx context.Context, id string) error

	// ReadFile returns a file of the run, or an error that matches fs.ErrNotExist.
	ReadFile(ctx context.Context, id, name string) ([]byte, error)
	// Files returns the names of the files that the run's owners wrote, sorted.
	Files(ctx context.Context, id string) ([]string, error)

	// Answer puts the answer to a pause in the run's inbox, or fails with [ErrAnswered].
	Answer(ctx context.Context, id, pauseID string, answer []byte) error
	// Answers returns the inbox, by pause.
	Answers(ctx context.Context, id string) (map[string][]byte, error)
}

// A Lease is the right to write to one run. It is safe for concurrent use, and keeps none of the
// slices passed to it. Once it has been released or lost, every write fails.
type Lease interface {
	// Append adds a record, which holds no newline, after the last whole one. When it returns, the
	// record survives the death of the process; if durable, also that of the machine.
	Append(ctx context.Context, record []byte, durable bool) error
	// WriteFile replaces a file atomically. The name is slash-separated, as for fs.ValidPath.
	WriteFile(ctx context.Context, name string, data []byte) error
	// AppendFile adds to the end of a file, creating it if need be.
	AppendFile(ctx context.Context, name string, data []byte) error
	Release(ctx context.Context) error
}

const maxIDBytes = 128

// CheckID returns an error that matches [ErrInvalid] unless id can name a run in any store.
func CheckID(id string) error {
	if id == "" || len(id) > maxIDBytes || strings.Trim(id, ".") != id || id[0] == '-' ||
		strings.ContainsFunc(id, func(r rune) bool { return !isIDRune(r) }) {
		return fmt.Errorf("%w: run id %.140q: use 1 to %d letters, digits, underscores, hyphens (not first) and dots (not first or last)",
			ErrInvalid, id, maxIDBytes)
	}
	return nil
}

func isIDRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
}

// CheckFileName returns an error that matches [ErrInvalid] unless name can name a file in any store.
func CheckFileName(name string) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, "\\\x00") {
		return fmt.Errorf("%w: file name %q: use a relative path with forward slashes and no \"..\"", ErrInvalid, name)
	}
	return nil
}

func notFound(id string) error { return fmt.Errorf("run %s: %w", id, ErrNotFound) }
func busy(id string) error     { return fmt.Errorf("run %s: %w", id, ErrBusy) }
