package shop

import (
	"bytes"
	"strings"
)

func Slug(title string) string {
	return strings.Replace(title, " ", "-", -1)
}

func Initial(name string) string {
	return strings.Replace(name, ".", "", 1)
}

func Unix(text []byte) []byte {
	return bytes.Replace(text, []byte("\r"), nil, -1)
}
