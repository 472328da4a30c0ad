package search

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
)

const (
	// cacheFormat must change with the layout of a file, and with how words, chunks or roles are found.
	cacheFormat = "3"
	cachePrefix = "tenon-index-"

	segmentExt   = ".segment"
	vectorsExt   = ".vectors"
	temporaryExt = ".partial"

	// A cache that nobody has used for this long is removed, as is a file that nobody finished.
	unusedAge    = 30 * 24 * time.Hour
	abandonedAge = time.Hour
)

// A cache is a directory of checksummed files, each of which appears whole or not at all. Any of them
// may vanish at any time at the price of some work, so processes need no lock. The zero value holds nothing.
type cache struct{ dir string }

func openCache(parent, subject string) cache {
	if parent == "" {
		return cache{}
	}
	return cache{filepath.Join(parent, cachePrefix+digest(cacheFormat+" "+subject))}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// list returns the names that end in ext.
func (c cache) list(ext string) []string {
	if c.dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(c.dir) // What cannot be listed is built again.
	var names []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ext) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// read returns nil for a file that is missing or damaged, and removes the latter.
func (c cache) read(name string) []byte {
	if c.dir == "" {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	if err != nil {
		return nil
	}
	if end := len(data) - 4; end > 0 && checksum(data[:end]) == binary.LittleEndian.Uint32(data[end:]) {
		_ = os.Chtimes(c.dir, time.Time{}, time.Now()) // In use: see sweep.
		return data[:end]
	}
	c.remove(name)
	return nil
}

func (c cache) write(name string, data []byte) error {
	if c.dir == "" {
		return nil
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, "*"+temporaryExt)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, binary.Write(file, binary.LittleEndian, checksum(data)), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(c.dir, name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func (c cache) remove(name string) {
	if c.dir != "" {
		_ = os.Remove(filepath.Join(c.dir, name)) // Another process may have been first.
	}
}

// sweep removes what killed processes left, and the neighbouring caches that are out of use.
func (c cache) sweep() {
	if c.dir == "" {
		return
	}
	removeIfOlder := func(path string, age time.Duration) {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(path)
		}
	}
	for _, name := range c.list(temporaryExt) {
		removeIfOlder(filepath.Join(c.dir, name), abandonedAge)
	}
	parent := filepath.Dir(c.dir)
	neighbours, _ := os.ReadDir(parent)
	for _, entry := range neighbours {
		if name := entry.Name(); strings.HasPrefix(name, cachePrefix) && len(name) == len(filepath.Base(c.dir)) {
			removeIfOlder(filepath.Join(parent, name), unusedAge)
		}
	}
}

func warnOfCache(ctx context.Context, err error) {
	if err != nil {
		runs.Warnf(ctx, "the search cache was not saved: %v", err)
	}
}

// A turn is a lock that a cancelled search need not wait for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }
