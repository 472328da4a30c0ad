package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Beside each temporary directory stands an empty one with ownerSuffix, which the process keeps locked.
// The system releases the lock when the process ends, however it does.
const (
	temporaryPrefix = "tenon-"
	ownerSuffix     = ".owner"
	claimAttempts   = 10
)

// makeTemporary makes a directory with no links in its path, and removes those of processes that have
// ended. remove may be called again.
func makeTemporary(ctx context.Context, kind string) (dir string, remove func() error, err error) {
	parent, err := realDir(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	// A lock may not reach another machine that mounts the same directory, so each minds its own.
	host, _ := os.Hostname()
	prefix := temporaryPrefix + kind + "-"
	machine := "-" + Hash([]byte(host))[:6]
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
		if release, err = lockDir(owner); err == nil {
			if _, err = os.Lstat(owner); err == nil {
				return owner, release, nil
			}
			release()
		}
		if !errors.Is(err, errLocked) && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, errors.Join(err, os.Remove(owner))
		}
	}
	return "", nil, err
}

// locksHold tries a lock that is held. On a file system without locks every directory would look abandoned.
func locksHold(held string) bool {
	release, err := lockDir(held)
	if err == nil {
		release()
	}
	return errors.Is(err, errLocked)
}

// removeAbandoned leaves what it cannot remove, such as another user's, to a later call.
func removeAbandoned(ctx context.Context, parent, suffix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() || !strings.HasPrefix(name, temporaryPrefix) || !strings.HasSuffix(name, suffix) || ctx.Err() != nil {
			continue
		}
		owner := filepath.Join(parent, name)
		if release, err := lockDir(owner); err == nil {
			_ = removeOwned(owner)
			release()
		}
	}
}

// removeOwned removes the owner last, so that a removal which fails or is killed is tried again.
func removeOwned(owner string) error {
	if err := os.RemoveAll(strings.TrimSuffix(owner, ownerSuffix)); err != nil {
		return err
	}
	return os.RemoveAll(owner)
}
