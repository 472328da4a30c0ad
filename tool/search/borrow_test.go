package search_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

func fruit() files {
	return files{"one.txt": "apple", "two.txt": "melon", "three.txt": "grape", "four.txt": "peach", "five.txt": "guava"}
}

func (c cached) workspace(hide ...string) *workspace.Workspace {
	ws, err := workspace.Open(c.dir, workspace.Options{CacheDir: c.cache, Hide: hide})
	require.NoError(c, err)
	c.Cleanup(func() { ws.Close() })
	return ws
}

func TestAWorkspaceGivesItsCacheToEachIndex(t *testing.T) {
	c := newCached(t, fruit())
	assert.Equal(t, "one.txt:1-1", places(t, search.New(c.workspace(), search.Options{NoCache: true}), "apple"))
	assert.Empty(t, c.stored())
	assert.Equal(t, "one.txt:1-1", places(t, search.New(c.workspace(), search.Options{}), "apple"))
	assert.Len(t, c.stored(), 1)
}

func TestScratchCopiesShareTheOriginalsCacheAndAddNothing(t *testing.T) {
	c := newCached(t, fruit())
	var first []string
	for range 3 {
		scratch, err := c.workspace().Scratch(t.Context(), workspace.ScratchOptions{})
		require.NoError(t, err)
		files{"one.txt": "lemon", "added.txt": "mango"}.write(t, scratch.Dir()) // Of the same size.
		require.NoError(t, os.Remove(filepath.Join(scratch.Dir(), "two.txt")))
		search.AwaitSettled(t, scratch)

		x := search.New(scratch, search.Options{})
		for query, want := range map[string]string{"apple": "", "melon": "", "lemon": "one.txt:1-1", "mango": "added.txt:1-1", "grape": "three.txt:1-1"} {
			assert.Equal(t, want, places(t, x, query), query)
		}
		if first == nil {
			first = c.stored()
		}
		require.Len(t, first, 1)
		assert.Equal(t, first, c.stored())
		assert.Contains(t, x.SegmentNames(), filepath.Base(first[0]))
	}
	assert.Equal(t, "one.txt:1-1", places(t, c.process(), "apple"))
	assert.Equal(t, first, c.stored())
}

func TestACloneBorrowsOnlyWhatItHasAndMaySee(t *testing.T) {
	c := newCached(t, nil)
	clitest.New(t).Commit(c.dir, fruit())
	c.write(files{"one.txt": "lemon"})
	find := func(query string, hide ...string) (string, []string) {
		clone, err := workspace.Clone(t.Context(), c.dir, workspace.Options{CacheDir: c.cache, Hide: hide})
		require.NoError(t, err)
		defer clone.Close()
		search.AwaitSettled(t, clone)
		x := search.New(clone, search.Options{})
		return places(t, x, query), x.SegmentNames()
	}
	found, _ := find("apple")
	assert.Equal(t, "one.txt:1-1", found)
	assert.Empty(t, c.stored())

	places(t, c.process(), "lemon")
	stored := c.stored()
	found, segments := find("lemon grape")
	assert.Equal(t, "three.txt:1-1", found)
	assert.Contains(t, segments, filepath.Base(stored[0]))
	found, _ = find("grape", "three.txt")
	assert.Empty(t, found)
	assert.Equal(t, stored, c.stored())
}
