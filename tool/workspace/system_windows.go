package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// lockDir takes a lock that ends with the process: a file that nobody else can open.
func lockDir(dir string) (release func(), err error) {
	name, err := windows.UTF16PtrFromString(filepath.Join(os.TempDir(), "tenon-lock-"+Hash([]byte(strings.ToLower(dir)))))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, errLocked
	} else if err != nil {
		return nil, err
	}
	return func() { _ = windows.CloseHandle(handle) }, nil
}

func keepOwner(*os.Root, fs.FileInfo, ...string) {}
