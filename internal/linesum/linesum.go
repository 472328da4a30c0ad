// Package linesum writes a JSON object as one line whose last key is a checksum of all before it.
package linesum

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/tenon-go/tenon/internal/plainjson"
)

const (
	checksumFormat = `,"crc":"%08x"}`
	checksumBytes  = len(`,"crc":"00000000"}`)
)

// Line encodes a struct that has at least one field.
func Line[T any](value T) ([]byte, error) {
	data, err := plainjson.Encode(value)
	if err != nil {
		return nil, err
	}
	data = data[:len(data)-1]
	return fmt.Appendf(data, checksumFormat+"\n", crc32.ChecksumIEEE(data)), nil
}

// Damaged reports data that has a checksum and does not match it.
func Damaged(data []byte) bool {
	return bytes.Contains(data[max(0, len(data)-2*checksumBytes):], []byte(`,"crc":"`)) && Check(data) != nil
}

// Check reports a line that has changed since [Line] wrote it. White space around it does not count.
func Check(line []byte) error {
	line = bytes.TrimSpace(line)
	body := line[:max(0, len(line)-checksumBytes)]
	if !bytes.Equal(line[len(body):], fmt.Appendf(nil, checksumFormat, crc32.ChecksumIEEE(body))) {
		return errors.New("it does not match its checksum")
	}
	return nil
}
