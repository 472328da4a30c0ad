// Package home expands the ~ of a path. A shell leaves it alone in a file, in quotes and after "--flag=".
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Expand replaces a leading ~/, or ~ alone, by the home directory of that environment. Any other path stays as it is,
// and so does one that gives an error.
func Expand(path string, lookupEnv func(name string) (string, bool)) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~"); !ok || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path, nil
	}
	variable := "HOME"
	if runtime.GOOS == "windows" {
		variable = "USERPROFILE"
	}
	dir, _ := lookupEnv(variable)
	if !filepath.IsAbs(dir) {
		return path, fmt.Errorf("%s starts at the home directory, but %s names none", path, variable)
	}
	return filepath.Join(dir, path[1:]), nil
}
