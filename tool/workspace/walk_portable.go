//go:build !linux && !darwin

package workspace

import (
	"io/fs"
	"os"
)

// A dirHandle reaches the children of an open directory.
type dirHandle struct{ root *os.Root }

func openDirIn(root *os.Root, name string) (dirHandle, error) {
	top, err := root.OpenRoot(name)
	return dirHandle{top}, err
}

func (h dirHandle) close() { _ = h.root.Close() }

func (h dirHandle) openDir(name string) (dirHandle, []fs.DirEntry, error) {
	root, err := h.root.OpenRoot(name)
	if err != nil {
		return dirHandle{}, nil, err
	}
	children, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		_ = root.Close()
	}
	return dirHandle{root}, children, err
}

// describe returns an entry with its kind, size and time.
func (h dirHandle) describe(child fs.DirEntry) (Entry, error) {
	switch info, err := child.Info(); {
	case err != nil:
		return Entry{}, err
	case info.IsDir():
		return Entry{Kind: Dir, ModTime: info.ModTime()}, nil
	case info.Mode().IsRegular():
		return Entry{Size: info.Size(), ModTime: info.ModTime()}, nil
	}
	return Entry{}, ErrNotRegular
}

func (h dirHandle) read(name string, _ []byte, limit int64) ([]byte, error) {
	return readRegular(h.root.OpenFile, name, limit)
}
