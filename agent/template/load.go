package template

import (
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
)

// file is one parsed source.
type file struct {
	body   []*statement
	blocks map[string]*statement
	parent *file // what it extends
}

// versions returns the definitions of a block, from f's own up to that of its last ancestor.
func (f *file) versions(block string) (found []*statement) {
	for ; f != nil; f = f.parent {
		if st := f.blocks[block]; st != nil {
			found = append(found, st)
		}
	}
	return found
}

// loader parses a template and the files that it names.
type loader struct {
	options     Options
	files       map[string]*file
	open        []string // the chain of files being parsed
	size        int
	fingerprint hash.Hash
}

func (l *loader) parse(name string, source io.Reader) *file {
	s := scanner{position: position{template: name, line: 1}}
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(source), maxSource+1))
	if err != nil {
		s.failf("%w", err)
	}
	if l.size += len(data); l.size > maxSource {
		s.failf("%w: more than %d MiB of source", ErrLimit, maxSource>>20)
	}
	s.source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if !l.options.KeepTrailingNewline {
		s.source = strings.TrimSuffix(s.source, "\n")
	}
	fmt.Fprintf(l.fingerprint, "%d:%s", len(s.source), s.source)
	s.scan()
	b := treeBuilder{loader: l, file: &file{blocks: map[string]*statement{}}, pending: s.statements}
	b.file.body, _ = b.body(nil)
	return b.file
}

// load returns the file that the tag at from names, or nil if it is optional and missing.
func (l *loader) load(from position, name string, optional bool) *file {
	name = path.Clean(name)
	switch {
	case l.files[name] != nil:
		return l.files[name]
	case !fs.ValidPath(name):
		from.failf("%q is outside Options.FS: a path starts at its root and has no \"..\"", name)
	case slices.Contains(l.open, name):
		from.failf("files form a cycle: %s -> %s", strings.Join(l.open, " -> "), name)
	case len(l.open) >= maxDepth:
		from.failf("%w: files nested more than %d deep", ErrLimit, maxDepth)
	case l.options.FS == nil && optional:
		return nil
	case l.options.FS == nil:
		from.failf("%q cannot be read, because Options.FS is not set: %w", name, fs.ErrNotExist)
	}
	source, err := l.options.FS.Open(name)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		from.failf("%w", err)
	}
	defer source.Close()
	fmt.Fprintf(l.fingerprint, "%q", name)
	l.open = append(l.open, name)
	l.files[name] = l.parse(name, source)
	l.open = l.open[:len(l.open)-1]
	return l.files[name]
}
