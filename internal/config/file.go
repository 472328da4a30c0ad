package config

import (
	"fmt"
	"io"
	"os"

	"github.com/tenon-go/tenon/internal/textfile"
)

// The TOML library takes time in the square of the number of keys, so the bound is tight.
const maxFileBytes = 128 << 10

// readText returns a file as UTF-8 with no byte order mark.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than 128 KiB", path)
	}
	return textfile.Decode(data), nil
}
