package tempdir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// Lock takes a lock that ends with the process: a file that nobody else can open.
func Lock(dir string) (release func(), err error) {
	name, err := windows.UTF16PtrFromString(filepath.Join(os.TempDir(), "tenon-lock-"+hash(strings.ToLower(dir))))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}
