//go:build linux || darwin

package workspace

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A dirHandle reaches the children of an open directory. It starts from the workspace's os.Root, and
// only ever opens one name without following a link, so it is as confined as that is. It spares each
// file the calls with which os.Root finds its directory, and os.File offers it to the poller.
type dirHandle struct {
	file *os.File
	fd   int
}

func openDirIn(root *os.Root, name string) (dirHandle, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0)
	if err != nil {
		return dirHandle{}, err
	}
	return dirHandle{file, int(file.Fd())}, nil
}

func (h dirHandle) close() { _ = h.file.Close() }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func (h dirHandle) open(name string, flag int) (int, error) {
	return uninterrupted(func() (int, error) {
		return unix.Openat(h.fd, name, flag|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
}

func (h dirHandle) openDir(name string) (dirHandle, []fs.DirEntry, error) {
	fd, err := h.open(name, unix.O_DIRECTORY)
	if err != nil {
		return dirHandle{}, nil, err
	}
	dir := dirHandle{os.NewFile(uintptr(fd), name), fd}
	children, err := dir.file.ReadDir(-1)
	if err != nil {
		dir.close()
	}
	return dir, children, err
}

// describe returns an entry with its kind, size and times.
func (h dirHandle) describe(child fs.DirEntry) (Entry, error) {
	var stat unix.Stat_t
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstatat(h.fd, child.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW) })
	entry := Entry{ModTime: time.Unix(stat.Mtim.Unix()), ChangeTime: time.Unix(stat.Ctim.Unix())}
	switch {
	case err != nil:
		return Entry{}, err
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		entry.Kind = Dir
	case stat.Mode&unix.S_IFMT == unix.S_IFREG:
		entry.Size = stat.Size
	default:
		return Entry{}, ErrNotRegular
	}
	return entry, nil
}

// read returns a file as it was when opened, in buffer if that has room.
func (h dirHandle) read(name string, buffer []byte, limit int64) ([]byte, error) {
	fd, err := h.open(name, unix.O_NONBLOCK) // It may have become a pipe.
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	switch _, err := uninterrupted(func() (int, error) { return 0, unix.Fstat(fd, &stat) }); {
	case err != nil:
		return nil, err
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, ErrNotRegular
	case stat.Size > limit:
		return nil, ErrTooLarge
	}
	size := int(stat.Size)
	for buffer = slices.Grow(buffer[:0], size); len(buffer) < size; {
		n, err := uninterrupted(func() (int, error) { return unix.Read(fd, buffer[len(buffer):size]) })
		if n <= 0 {
			return buffer, err
		}
		buffer = buffer[:len(buffer)+n]
	}
	return buffer, nil
}
