//go:build unix

package tempdir

import (
	"errors"
	"io/fs"
	"syscall"
)

// Lock takes a lock that ends with the process, and leaves no file behind.
func Lock(dir string) (release func(), err error) {
	// Not an os.File, which the garbage collector would close, and so unlock.
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	// Another error is a file system without locks, where only goroutines are kept apart.
	if err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(ErrLocked, syscall.Close(fd))
	}
	return func() {
		_ = syscall.Flock(fd, syscall.LOCK_UN) // A child that has forked may share the descriptor.
		_ = syscall.Close(fd)
	}, nil
}
