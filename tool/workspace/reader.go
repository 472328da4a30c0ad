package workspace

import "path"

// A Reader reads many entries, about twice as fast as [Entry.ReadText] if they come in the order of a walk.
// The zero value works. It is for one goroutine, and holds a directory open until Close.
type Reader struct {
	// workspace is nil unless dir is open.
	workspace *Workspace
	dirPath   string
	dir       dirHandle
	buffer    []byte
}

// Content returns the Content of what [Entry.ReadText] would, or an error that matches the same ones.
func (r *Reader) Content(e Entry) (string, error) {
	if dirPath := path.Dir(e.resolved); r.workspace != e.workspace || r.dirPath != dirPath {
		r.Close()
		dir, err := openDirIn(e.workspace.root, dirPath)
		if err != nil {
			return "", pathError(e.Path, err)
		}
		r.workspace, r.dirPath, r.dir = e.workspace, dirPath, dir
	}
	raw, err := r.dir.read(path.Base(e.resolved), r.buffer, e.workspace.maxFileBytes)
	if err != nil {
		return "", pathError(e.Path, err)
	}
	r.buffer = raw
	text, err := e.decode(raw)
	return text.Content, err
}

// Close releases the directory. The Reader may be used again.
func (r *Reader) Close() {
	if r.workspace != nil {
		r.dir.close()
		r.workspace = nil
	}
}
