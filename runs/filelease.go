package runs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

type fileLease struct {
	mu      sync.Mutex
	root    *os.Root
	journal *os.File
	// end is where the last whole record ends, and torn whether more bytes follow it.
	end  int64
	torn bool
	// unlock is nil once the lease is released.
	unlock func() error
}

func (*fileLease) local() {}

func openLease(dir string, unlock func() error) (*fileLease, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	lease := &fileLease{root: root, unlock: unlock}
	err = errors.Join(root.WriteFile(".gitignore", []byte("*\n"), 0o600), root.MkdirAll("results", 0o700), root.MkdirAll("temp", 0o700))
	if err == nil {
		lease.journal, err = root.OpenFile(journalFile, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	size, err := lease.journal.Seek(0, io.SeekEnd)
	if err == nil {
		lease.end, err = endOfLines(lease.journal, size)
	}
	if err != nil {
		return nil, errors.Join(err, lease.journal.Close(), root.Close())
	}
	lease.torn = lease.end < size
	if size == 0 {
		syncDir(dir)
		syncDir(filepath.Dir(dir))
	}
	return lease, nil
}

// endOfLines returns the offset after the last newline in a file of that size.
func endOfLines(file io.ReaderAt, size int64) (int64, error) {
	buf := make([]byte, min(size, 32<<10))
	for size > 0 {
		tail := buf[:min(size, int64(len(buf)))]
		size -= int64(len(tail))
		if _, err := file.ReadAt(tail, size); err != nil {
			return 0, err
		}
		if at := bytes.LastIndexByte(tail, '\n'); at >= 0 {
			return size + int64(at) + 1, nil
		}
	}
	return 0, nil
}

// syncDir makes new names durable where a directory can be synced, which on Windows it cannot.
func syncDir(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = file.Sync()
		_ = file.Close()
	}
}

func (l *fileLease) owning(change func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unlock == nil {
		return fs.ErrClosed
	}
	return change()
}

func (l *fileLease) Append(_ context.Context, record []byte, durable bool) error {
	return l.owning(func() error {
		if l.torn {
			if err := l.journal.Truncate(l.end); err != nil {
				return err
			}
		}
		written, err := l.journal.WriteAt(slices.Concat(record, []byte{'\n'}), l.end)
		if l.torn = err != nil; l.torn {
			return err
		}
		l.end += int64(written)
		if durable {
			return l.journal.Sync()
		}
		return nil
	})
}

func (l *fileLease) Cut(_ context.Context, lines int, record []byte) error {
	return l.owning(func() error {
		data, err := l.root.ReadFile(journalFile)
		if err != nil {
			return err
		}
		syncDir(l.root.Name()) // The copy of the original must outlive a power cut too.
		data = append(append(firstLines(data, lines), record...), '\n')
		return publish(l.root, data, true, func(temp string) error {
			// Windows may refuse to replace an open file. After a failure, nothing more can be appended.
			if err := errors.Join(l.journal.Close(), l.root.Rename(temp, journalFile)); err != nil {
				return err
			}
			syncDir(l.root.Name())
			l.end, l.torn = int64(len(data)), false
			l.journal, err = l.root.OpenFile(journalFile, os.O_RDWR, 0)
			return err
		})
	})
}

func (l *fileLease) change(name string, write func() error) error {
	if err := CheckFileName(name); err != nil {
		return err
	}
	if isReserved(name) {
		return fmt.Errorf("%w: file name %q is the store's own", ErrInvalid, name)
	}
	return l.owning(func() error {
		if err := l.root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		return write()
	})
}

// WriteFile syncs what steps save, since the journal will say that they did, and what a repair keeps.
func (l *fileLease) WriteFile(_ context.Context, name string, data []byte) error {
	return l.change(name, func() error {
		write := func() error {
			durable := isArtifact(name) || strings.HasPrefix(name, originalPrefix)
			return publish(l.root, data, durable, func(temp string) error { return l.root.Rename(temp, name) })
		}
		if name == stateFile {
			return replaceState(l.root.Name(), data, write)
		}
		return write()
	})
}

func (l *fileLease) AppendFile(_ context.Context, name string, data []byte) error {
	return l.change(name, func() error { return writeTo(l.root, name, os.O_APPEND, data, isArtifact(name)) })
}

func (l *fileLease) Release(context.Context) error {
	return l.owning(func() error {
		unlock := l.unlock
		l.unlock = nil
		return errors.Join(l.journal.Close(), l.root.Close(), unlock())
	})
}
