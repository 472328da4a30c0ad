//go:build unix

package workspace

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// lockDir takes a lock that ends with the process, and leaves no file behind.
func lockDir(dir string) (release func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Another error is a file system without locks, where only goroutines are kept apart.
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(errLocked, file.Close())
	}
	return func() {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // A child that has forked may share the descriptor.
		_ = file.Close()
	}, nil
}

// keepOwner gives files the owner of the one that they replace, if this process may.
func keepOwner(root *os.Root, of fs.FileInfo, names ...string) {
	if stat, ok := of.Sys().(*syscall.Stat_t); ok {
		for _, name := range names {
			_ = root.Lchown(name, int(stat.Uid), int(stat.Gid))
		}
	}
}
