package usertest

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A journal knows an error by its code, so two sentinels with one code would match each other after a resume.
func TestErrorCodesAreDistinct(t *testing.T) {
	source, sentinel := os.DirFS(checkout(t)), regexp.MustCompile(`\bNewError\("(\w+)"`)
	declaredIn := map[string]string{}
	require.NoError(t, fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range sentinel.FindAllStringSubmatch(string(text), -1) {
			assert.Empty(t, declaredIn[match[1]], "%s uses the code %q again", path, match[1])
			declaredIn[match[1]] = path
		}
		return err
	}))
	assert.Equal(t, "runs/errors.go", declaredIn["budget"])
}
