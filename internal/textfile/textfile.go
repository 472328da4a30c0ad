// Package textfile reads text as editors really save it: with a byte order mark, in UTF-16 or with CRLF.
package textfile

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the byte order mark of UTF-8.
const BOM = "\uFEFF"

// Decode returns data as UTF-8 with no mark, if it starts with a byte order mark. Other data stays as it is.
func Decode(data []byte) []byte {
	if len(data) == 0 || data[0] < BOM[0] { // No mark starts lower, so most files need no copy.
		return data
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Bad UTF-16 gives U+FFFD, and no error.
	return data
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Clean drops a leading [BOM], and turns CRLF into LF.
func Clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, BOM), "\r\n", "\n")
}

// CleanBytes is [Clean] for bytes. The result may share their memory.
func CleanBytes(text []byte) []byte {
	if text = bytes.TrimPrefix(text, []byte(BOM)); bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}
