package search_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	ws, err := workspace.Open("../shell", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	found, err := search.New(ws, search.Options{}).Search(context.Background(), search.Query{Phrasings: []string{"taskkill on Windows"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Hits[0].Path)
	// Output: process_windows.go
}

func index(t *testing.T, files map[string]string) (*search.Index, string) {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return search.New(ws, search.Options{MaxFileSize: 1000}), dir
}

func places(t *testing.T, x *search.Index, phrasings ...string) string {
	found, err := x.Search(t.Context(), search.Query{Phrasings: phrasings})
	assert.NoError(t, err)
	var all []string
	for _, hit := range found.Hits {
		all = append(all, fmt.Sprintf("%s:%d-%d", hit.Path, hit.Start, hit.End))
	}
	return strings.Join(all, " ")
}

func TestRanksByWordsPartsAndPath(t *testing.T) {
	x, _ := index(t, map[string]string{
		"a.go": strings.Repeat("\r\n", 40) + "func retryAfter(HTTPServer)\r\n", "b.go": "func MAX_RETRY", "queue.go": "func größe",
	})
	var group sync.WaitGroup
	for query, want := range map[string]string{
		"retry after": "a.go:41-41 b.go:1-1", "http server": "a.go:41-41", "queue": "queue.go:1-1", "Größe": "queue.go:1-1", "absent": "", "?!": "",
	} {
		group.Go(func() { assert.Equal(t, want, places(t, x, query), query) })
	}
	group.Wait()

	found, err := x.Search(t.Context(), search.Query{Phrasings: []string{"max", "max retry"}, Limit: 1})
	require.NoError(t, err)
	assert.Equal(t, []search.Hit{{Path: "b.go", Start: 1, End: 1, Score: 2.0 / 61, Text: "func MAX_RETRY"}}, found.Hits)
}

func TestAnEditShowsInTheNextSearch(t *testing.T) {
	x, dir := index(t, map[string]string{"f": "apple"})
	assert.Equal(t, "f:1-1", places(t, x, "apple"))

	name := filepath.Join(dir, "f")
	before, err := os.Stat(name)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(name, []byte("melon"), 0o600))
	require.NoError(t, os.Chtimes(name, before.ModTime(), before.ModTime())) // As a coarse clock would leave it.
	assert.Empty(t, places(t, x, "apple"))
	assert.Equal(t, "f:1-1", places(t, x, "melon"))

	require.NoError(t, os.Rename(name, filepath.Join(dir, "g")))
	assert.Equal(t, "g:1-1", places(t, x, "melon"))
}

func TestSaysWhatItSkipped(t *testing.T) {
	x, _ := index(t, map[string]string{".env": "token", ".gitignore": "out", "out": "token", "bin": "token\x00", "big": strings.Repeat("token ", 200)})
	found, err := x.Search(t.Context(), search.Query{Phrasings: []string{"token"}})
	require.NoError(t, err)
	assert.Empty(t, found.Hits)
	assert.Equal(t, workspace.Skipped{Ignored: 1, Hidden: 1, Binary: 1, TooLarge: 1}, found.Skipped)
}

func TestBadQueries(t *testing.T) {
	x, _ := index(t, nil)
	for want, q := range map[string]search.Query{
		"empty": {Phrasings: []string{" "}}, "limit is 5": {Phrasings: strings.Fields("a b c d e f")},
		"negative": {Phrasings: []string{"a"}, Limit: -1}, "outside": {Phrasings: []string{"a"}, Path: ".."},
	} {
		_, err := x.Search(t.Context(), q)
		assert.ErrorContains(t, err, want)
	}
}
