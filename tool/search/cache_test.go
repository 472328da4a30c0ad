package search_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A cached is a directory of files with a cache.
type cached struct {
	*testing.T
	dir, cache string
}

func newCached(t *testing.T, tree files) cached {
	c := cached{t, t.TempDir(), t.TempDir()}
	c.write(tree)
	return c
}

// write waits until the files are old enough for their times to be trusted.
func (c cached) write(tree files) {
	tree.write(c.T, c.dir)
	search.AwaitSettled(c.T, open(c.T, c.dir))
}

// process returns an index that knows only what is in the cache.
func (c cached) process(hide ...string) *search.Index {
	return search.New(open(c.T, c.dir, hide...), search.Options{CacheDir: c.cache})
}

func (c cached) stored() []string {
	names, err := filepath.Glob(filepath.Join(c.cache, "*", "*"))
	require.NoError(c, err)
	return names
}

func (c cached) contents() (all string) {
	for _, name := range c.stored() {
		data, err := os.ReadFile(name)
		require.NoError(c, err)
		all += string(data)
	}
	return all
}

func TestOnlyChangedFilesAreIndexedAgain(t *testing.T) {
	c := newCached(t, files{"one.txt": "apple", "two.txt": "melon", "three.txt": "grape"})
	assert.Equal(t, "one.txt:1-1", places(t, c.process(), "apple"))
	first := c.stored()
	require.Len(t, first, 1)
	assert.Equal(t, "two.txt:1-1", places(t, c.process(), "melon"))
	assert.Equal(t, first, c.stored())

	c.write(files{"one.txt": "lemon"})
	assert.Empty(t, places(t, c.process(), "apple"))
	assert.Equal(t, "one.txt:1-1", places(t, c.process(), "lemon"))
	assert.Contains(t, c.stored(), first[0])
	assert.Equal(t, 2, strings.Count(c.contents(), "one.txt"))
	assert.Equal(t, 1, strings.Count(c.contents(), "two.txt"))
	assert.NotContains(t, c.contents(), "lemon")
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	c := newCached(t, files{"a.go": "func apple() {}", "b.go": "apple()"})
	want := places(t, c.process(), "apple")
	damage := func(change func(data []byte) []byte) {
		names := c.stored()
		require.Len(t, names, 1)
		require.NoError(t, os.WriteFile(names[0], change([]byte(c.contents())), 0o600))
		require.Equal(t, want, places(t, c.process(), "apple"))
		require.NoFileExists(t, names[0])
	}
	for at := 0; at < len(c.contents()); at += 11 {
		damage(func(data []byte) []byte { return data[:at] })
		damage(func(data []byte) []byte { data[at] ^= 1; return data })
	}
	damage(func(data []byte) []byte { return make([]byte, len(data)) })

	x := c.process()
	require.Equal(t, want, places(t, x, "apple"))
	require.NoError(t, os.RemoveAll(c.cache))
	assert.Equal(t, want, places(t, x, "apple"))
}

func TestACacheNeverChangesAResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := strings.Fields("apple melon grape lemon appleTree \n func ( ) { }")
	name := func() string { return fmt.Sprintf("d%d/f%d.go", random.IntN(2), random.IntN(8)) }
	c := newCached(t, files{"d0/keep": "apple", "d1/keep": "lemon"})
	lasting := c.process()
	for step := range 25 {
		changes := files{}
		for range 1 + random.IntN(3) {
			var text strings.Builder
			for range random.IntN(40) {
				text.WriteString(vocabulary[random.IntN(len(vocabulary))] + " \n"[random.IntN(2):])
			}
			changes[name()] = text.String()
		}
		require.NoError(t, os.RemoveAll(filepath.Join(c.dir, name())))
		if step%2 == 0 {
			c.write(changes)
		} else {
			changes.write(t, c.dir)
		}

		q := search.Query{Phrasings: []string{"apple tree lemon"}, Path: []string{"", "", "d0"}[random.IntN(3)]}
		want, err := search.New(open(t, c.dir), search.Options{}).Search(t.Context(), q)
		require.NoError(t, err)
		var together sync.WaitGroup
		for _, x := range []*search.Index{lasting, c.process(), c.process()} {
			together.Go(func() {
				got, err := x.Search(t.Context(), q)
				assert.NoError(t, err)
				assert.Equal(t, want, got, "step %d", step)
			})
		}
		together.Wait()
		require.Less(t, len(c.stored()), 16)
	}
}

func TestAFileThatBecomesHiddenLeavesTheCache(t *testing.T) {
	c := newCached(t, files{"payroll.txt": "apple", "a": "melon", "b": "grape"})
	assert.Equal(t, "payroll.txt:1-1", places(t, c.process(), "apple"))
	assert.Empty(t, places(t, c.process("payroll.txt"), "apple"))
	assert.NotContains(t, c.contents(), "payroll")
}

func TestNothingIsWrittenInTheWorkspace(t *testing.T) {
	c := newCached(t, files{"a": "apple"})
	c.cache = filepath.Join(c.dir, "cache")
	assert.Equal(t, "a:1-1", places(t, c.process(), "apple"))
	assert.NoDirExists(t, c.cache)
}

func TestACacheThatCannotBeWrittenOnlyWarns(t *testing.T) {
	c := newCached(t, files{"a": "apple"})
	files{"file": ""}.write(t, c.cache)
	c.cache = filepath.Join(c.cache, "file")
	var warnings []string
	ctx := metrics.WithObserver(t.Context(), metrics.ObserverFunc(func(_ context.Context, e metrics.Event) { warnings = append(warnings, e.Text) }))
	found, err := c.process().Search(ctx, search.Query{Phrasings: []string{"apple"}})
	require.NoError(t, err)
	assert.Len(t, found.Hits, 1)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "cache was not saved")
}

func TestOnlyOurUnusedCachesAreRemoved(t *testing.T) {
	old := newCached(t, files{"a": "apple"})
	places(t, old.process(), "apple")
	unused, foreign := filepath.Dir(old.stored()[0]), filepath.Join(old.cache, "photos")
	require.NoError(t, os.Mkdir(foreign, 0o700))
	for _, dir := range []string{unused, foreign} {
		require.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().AddDate(0, 0, -31)))
	}
	other := newCached(t, files{"a": "melon"})
	other.cache = old.cache
	places(t, other.process(), "melon")
	assert.NoDirExists(t, unused)
	assert.DirExists(t, foreign)
}

func TestTheIndexStaysWithinMaxMemory(t *testing.T) {
	tree := files{}
	for _, dir := range []string{"a", "b", "c"} {
		for i := range 3000 { // About 42 kB of index for each directory.
			tree[dir+"/words.txt"] += fmt.Sprintf("%d\n", 100_000+i)
		}
	}
	c := newCached(t, tree)
	const limit = 60_000
	x := search.New(open(t, c.dir), search.Options{CacheDir: c.cache, MaxMemory: limit})
	find := func(x *search.Index, path string) (search.Result, error) {
		return x.Search(t.Context(), search.Query{Phrasings: []string{"100007"}, Path: path})
	}
	for _, dir := range []string{"a", "b", "c", "a"} {
		found, err := find(x, dir)
		require.NoError(t, err)
		require.Len(t, found.Hits, 1)
		assert.Equal(t, dir+"/words.txt", found.Hits[0].Path)
		assert.Less(t, len(c.contents()), limit, "the other directories make room")
	}
	_, err := find(x, "")
	require.ErrorIs(t, err, workspace.ErrTooLarge)
	assert.ErrorContains(t, err, "limit of 60000 bytes of memory; search one directory")
	for _, dir := range []string{"a", "b", "c"} {
		_, err = find(x, dir)
		assert.NoError(t, err, "a refusal does not spoil the search of %s", dir)
	}

	unused := cached{t, c.dir, t.TempDir()}
	_, err = find(search.New(open(t, c.dir), search.Options{CacheDir: unused.cache, MaxMemory: 1000}), "")
	require.ErrorIs(t, err, workspace.ErrTooLarge)
	assert.Empty(t, unused.stored(), "too many files are refused before one is indexed")
}
