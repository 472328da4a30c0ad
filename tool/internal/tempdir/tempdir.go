// Package tempdir makes temporary directories that even a killed process does not leave behind for long.
package tempdir

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Beside each temporary directory stands one with ownerSuffix, which the process keeps locked.
// The system releases the lock when the process ends, however it does.
const (
	namePrefix    = "tenon-"
	ownerSuffix   = ".owner"
	claimAttempts = 10
)

// ErrLocked is the error of [Lock] for a directory that is locked already.
var ErrLocked = errors.New("another process is changing the workspace")

// Beside returns a second directory, which ends with the one that Make returned. A command that may write
// to the first cannot write there.
func Beside(dir string) string { return dir + ownerSuffix }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// Make makes a directory with no links in its path, and removes those of processes that have
// ended. remove may be called again.
func Make(ctx context.Context, kind string) (dir string, remove func() error, err error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", nil, err
	}
	// A lock may not reach another machine that mounts the same directory, so each minds its own.
	host, _ := os.Hostname()
	prefix := namePrefix + kind + "-"
	machine := "-" + hash(host)[:6]
	owner, release, err := claim(parent, prefix+"*"+machine+ownerSuffix)
	if err != nil {
		return "", nil, err
	}
	dir = strings.TrimSuffix(owner, ownerSuffix)
	if err := os.Mkdir(dir, 0o700); err != nil {
		defer release()
		return "", nil, errors.Join(err, os.Remove(owner))
	}
	if locksHold(owner) {
		removeAbandoned(ctx, parent, machine+ownerSuffix)
	}
	release = sync.OnceFunc(release)
	return dir, func() error {
		defer release()
		return removeOwned(owner)
	}, nil
}

// claim makes a locked directory. Until it is locked another process may take it for abandoned.
func claim(parent, pattern string) (owner string, release func(), err error) {
	for range claimAttempts {
		if owner, err = os.MkdirTemp(parent, pattern); err != nil {
			break
		}
		if release, err = Lock(owner); err == nil {
			if _, err = os.Lstat(owner); err == nil {
				return owner, release, nil
			}
			release()
		}
		if !errors.Is(err, ErrLocked) && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, errors.Join(err, os.Remove(owner))
		}
	}
	return "", nil, err
}

// locksHold tries a lock that is held. On a file system without locks every directory would look abandoned.
func locksHold(held string) bool {
	release, err := Lock(held)
	if err == nil {
		release()
	}
	return errors.Is(err, ErrLocked)
}

// removeAbandoned leaves what it cannot remove, such as another user's, to a later call.
func removeAbandoned(ctx context.Context, parent, suffix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() || !strings.HasPrefix(name, namePrefix) || !strings.HasSuffix(name, suffix) || ctx.Err() != nil {
			continue
		}
		owner := filepath.Join(parent, name)
		if release, err := Lock(owner); err == nil {
			_ = removeOwned(owner)
			release()
		}
	}
}

// removeOwned removes the owner last, so that a removal which fails or is killed is tried again.
func removeOwned(owner string) error {
	if err := RemoveAll(strings.TrimSuffix(owner, ownerSuffix)); err != nil {
		return err
	}
	return os.RemoveAll(owner)
}

// RemoveAll also removes directories that a command has made read-only, as Go does its modules.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = os.Chmod(dir, 0o700)
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700) // The removal below reports what is left.
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}
