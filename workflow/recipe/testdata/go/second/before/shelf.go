package library

import (
	"bytes"
	"strings"
)

func ISBN(code string) string {
	return strings.Replace(code, "-", "", -1)
}

func Untab(page, spaces []byte) []byte {
	return bytes.Replace(page, []byte("\t"), spaces, -1)
}
