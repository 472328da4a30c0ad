package shop

import (
	"bytes"
	"strings"
)

func Slug(title string) string {
	return strings.ReplaceAll(title, " ", "-")
}

func Initial(name string) string {
	return strings.Replace(name, ".", "", 1)
}

func Unix(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("\r"), nil)
}
