//go:build unix

package runs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func tryLock(name string) (unlock func() error, err error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if unlock, err = flock(file, syscall.LOCK_EX); err != nil {
		return nil, err
	}
	// The run may have been deleted since the file was opened.
	locked, err := file.Stat()
	named, namedErr := os.Stat(name)
	if err != nil || namedErr != nil || !os.SameFile(locked, named) {
		return nil, errors.Join(ErrBusy, unlock())
	}
	return unlock, nil
}

func flock(file *os.File, how int) (unlock func() error, err error) {
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrBusy
		}
		return nil, errors.Join(err, file.Close())
	}
	// Closing alone would leave the lock with a child that has forked and not yet exec'd.
	return func() error { return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close()) }, nil
}

func isLocked(name string) (bool, error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	unlock, err := flock(file, syscall.LOCK_SH)
	if errors.Is(err, ErrBusy) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, unlock()
}

func removeLock(name string, unlock func() error) error {
	return errors.Join(os.Remove(name), unlock())
}
