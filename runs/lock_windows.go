package runs

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

const errorSharingViolation = syscall.Errno(32)

// openUnshared locks by letting nobody else open the file, or only readers.
func openUnshared(name string, access, share, disposition uint32) (unlock func() error, err error) {
	wide, err := syscall.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(wide, access, share, nil, disposition, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, errorSharingViolation) {
		return nil, ErrBusy
	} else if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return func() error { return syscall.CloseHandle(handle) }, nil
}

func tryLock(name string) (unlock func() error, err error) {
	return openUnshared(name, syscall.GENERIC_WRITE, 0, syscall.OPEN_ALWAYS)
}

func isLocked(name string) (bool, error) {
	unlock, err := openUnshared(name, syscall.GENERIC_READ, syscall.FILE_SHARE_READ, syscall.OPEN_EXISTING)
	switch {
	case errors.Is(err, ErrBusy):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	}
	return false, unlock()
}

// removeLock leaves the file if a new owner has opened it meanwhile.
func removeLock(name string, unlock func() error) error {
	err := unlock()
	_ = os.Remove(name)
	return err
}
