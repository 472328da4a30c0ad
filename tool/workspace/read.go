package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/tenon-go/tenon/internal/textfile"
)

// Text is a file as a model reads it.
type Text struct {
	// Path is the file's resolved path.
	Path string
	// Content is valid UTF-8, with no byte order mark and with LF for each CRLF.
	Content string
	// Lossy is set if the file is not valid in its encoding, so Content has U+FFFD for some bytes.
	Lossy bool
	// raw is kept so that only those who want the hash pay for it.
	raw []byte
}

// Hash returns the [Hash] of the bytes that were read.
func (t Text) Hash() string { return Hash(t.raw) }

// Lines returns the lines without their ends. Line n is at index n-1.
func (t Text) Lines() []string {
	if t.Content == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(t.Content, "\n"), "\n")
}

// Hash identifies a file's bytes: it is their SHA-256 in hexadecimal.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// ReadFile returns a file's exact bytes. It never waits on a pipe or a device ([ErrNotRegular]),
// and refuses a file past the size limit ([ErrTooLarge]) without reading it.
func (w *Workspace) ReadFile(name string) ([]byte, error) {
	entry, err := w.Stat(name)
	if err != nil {
		return nil, err
	}
	return entry.ReadFile()
}

// ReadText reads a file in UTF-8, or in UTF-16 with a byte order mark. It fails as ReadFile does,
// and with [ErrBinary] if the text holds a NUL.
func (w *Workspace) ReadText(name string) (Text, error) {
	entry, err := w.Stat(name)
	if err != nil {
		return Text{}, err
	}
	return entry.ReadText()
}

// ReadFile is [Workspace.ReadFile] without resolving the path again.
func (e Entry) ReadFile() ([]byte, error) {
	content, err := readRegular(e.workspace.root.OpenFile, e.resolved, e.workspace.maxFileBytes)
	if err != nil {
		return nil, pathError(e.Path, err)
	}
	return content, nil
}

// ReadText is [Workspace.ReadText] without resolving the path again.
func (e Entry) ReadText() (Text, error) {
	raw, err := e.ReadFile()
	if err != nil {
		return Text{}, err
	}
	return e.decode(raw)
}

func (e Entry) decode(raw []byte) (Text, error) {
	decoded := textfile.Decode(raw)
	if bytes.IndexByte(decoded, 0) >= 0 {
		return Text{}, fmt.Errorf("%s: %w of %d bytes (or UTF-16 without a byte order mark)", e.Path, ErrBinary, len(raw))
	}
	text := Text{Path: e.resolved, Content: strings.ReplaceAll(string(decoded), "\r\n", "\n"), raw: raw}
	if !utf8.Valid(raw) {
		text.Content = strings.ToValidUTF8(text.Content, "\uFFFD")
		text.Lossy = strings.Contains(text.Content, "\uFFFD")
	}
	return text, nil
}

type openFunc func(name string, flag int, perm os.FileMode) (*os.File, error)

func readRegular(open openFunc, name string, limit int64) ([]byte, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a pipe would block.
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("a directory, %w", ErrNotRegular)
	case !info.Mode().IsRegular():
		return nil, ErrNotRegular
	case info.Size() > limit:
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, info.Size(), limit)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, max(limit, limit+1))); err != nil {
		return nil, err
	}
	if int64(content.Len()) > limit {
		return nil, fmt.Errorf("%w: it grew past the limit of %d bytes", ErrTooLarge, limit)
	}
	return content.Bytes(), nil
}
