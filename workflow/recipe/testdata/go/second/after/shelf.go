package library

import (
	"bytes"
	"strings"
)

func ISBN(code string) string {
	return strings.ReplaceAll(code, "-", "")
}

func Untab(page, spaces []byte) []byte {
	return bytes.ReplaceAll(page, []byte("\t"), spaces)
}
