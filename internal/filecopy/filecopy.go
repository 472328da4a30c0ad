// Package filecopy copies one file, which package os cannot.
package filecopy

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Stream copies source to a target that must not exist, without holding it in memory.
func Stream(source, target string, perm fs.FileMode) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
