package search_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
)

// A scripted embedder has a dimension for fruit and one for vehicles.
type scripted struct {
	texts []string
	// spoil, if set, replaces the answer for a batch.
	spoil func(vectors [][]float32) ([][]float32, error)
}

func (s *scripted) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	count := func(a, b string) float32 { return float32(strings.Count(text, a) + strings.Count(text, b)) }
	return []float32{count("fruit", "apple"), count("vehicle", "truck")}, nil
}

func (s *scripted) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	s.texts = append(s.texts, texts...)
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i], _ = s.EmbedQuery(ctx, text)
	}
	if s.spoil != nil {
		return s.spoil(vectors)
	}
	return vectors, nil
}

func (c cached) withEmbedder(e search.Embedder, model string) *search.Index {
	return search.New(open(c.T, c.dir), search.Options{CacheDir: c.cache, Embedder: e, Model: model})
}

func TestFuseSumsReciprocalRanks(t *testing.T) {
	type ranking = []search.Ranked[string]
	fused := search.Fuse(ranking{{"a", 9}, {"b", 8}, {"a", 7}}, ranking{{"c", 100}, {"b", 0}}, nil)
	assert.Equal(t, ranking{{"b", 2.0 / 62}, {"a", 1.0 / 61}, {"c", 1.0 / 61}}, fused)
}

func TestAFileThatEveryPhrasingFindsComesFirst(t *testing.T) {
	x, _ := index(t, files{"a": "apple apple", "b": "apple melon", "c": "melon melon"})
	assert.Equal(t, "a:1-1 b:1-1", places(t, x, "apple"))
	assert.Equal(t, "b:1-1 a:1-1 c:1-1", places(t, x, "apple", " ", "melon"))
}

func TestVectorsFindWhatWordsMiss(t *testing.T) {
	c := newCached(t, files{"a": "truck", "b": "apple", "c": "ripe apple", ".env": "apple"})
	assert.Equal(t, "c:1-1", places(t, c.process(), "ripe fruit"))
	e := &scripted{}
	assert.Equal(t, "c:1-1 b:1-1", places(t, c.withEmbedder(e, ""), "ripe fruit"))
	assert.Equal(t, []string{"a\ntruck", "b\napple", "c\nripe apple"}, e.texts)
}

func TestATextIsEmbeddedOnceForEachModel(t *testing.T) {
	c := newCached(t, files{"a": "truck", "b": "apple"})
	embedded := func(model, want string) []string {
		e := &scripted{}
		assert.Equal(t, want, places(t, c.withEmbedder(e, model), "some fruit"))
		return e.texts
	}
	assert.Len(t, embedded("m", "b:1-1"), 2)
	assert.Empty(t, embedded("m", "b:1-1"))
	c.write(files{"a": "apple"})
	assert.Equal(t, []string{"a\napple"}, embedded("m", "a:1-1 b:1-1"))
	assert.Len(t, embedded("another", "a:1-1 b:1-1"), 2)

	for _, name := range c.stored() {
		require.NoError(t, os.Truncate(name, 20))
	}
	assert.Len(t, embedded("m", "a:1-1 b:1-1"), 2)
}

func TestVectorsOutliveAFailure(t *testing.T) {
	tree := files{}
	for i := range 70 {
		tree[fmt.Sprint(i)] = "truck"
	}
	c, down := newCached(t, tree), errors.New("down")
	failing := &scripted{spoil: func(vectors [][]float32) ([][]float32, error) {
		if len(vectors) < 64 {
			return nil, down
		}
		return vectors, nil
	}}
	_, err := c.withEmbedder(failing, "m").Search(t.Context(), search.Query{Phrasings: []string{"a vehicle"}})
	require.ErrorIs(t, err, down)

	e := &scripted{}
	assert.NotEmpty(t, places(t, c.withEmbedder(e, "m"), "a vehicle"))
	assert.Len(t, e.texts, 6)
}

func TestBadVectorsAndTooManyChunksAreErrors(t *testing.T) {
	c, q := newCached(t, files{"a": "truck", "b": "apple"}), search.Query{Phrasings: []string{"a vehicle"}}
	for want, vectors := range map[string][][]float32{
		"1 vectors for 2 texts": {{1, 0}}, "both 2 and 3": {{1, 0}, {1, 0, 0}}, "not finite": {{1, 0}, {float32(math.NaN()), 0}}, "empty": {{}, {}},
	} {
		e := &scripted{spoil: func([][]float32) ([][]float32, error) { return vectors, nil }}
		_, err := c.withEmbedder(e, "").Search(t.Context(), q)
		require.ErrorContains(t, err, want)
	}
	e := &scripted{}
	_, err := search.New(open(t, c.dir), search.Options{Embedder: e, MaxEmbedded: 1}).Search(t.Context(), q)
	require.ErrorContains(t, err, "2 chunks to embed, and the limit is 1")
	assert.Empty(t, e.texts)
}

func TestOneWordGoesToTheEmbedderOnlyIfNoFileHasIt(t *testing.T) {
	e := &scripted{}
	x := newCached(t, files{"a": "truck", "b": "apple"}).withEmbedder(e, "")
	assert.Equal(t, "b:1-1", places(t, x, "apple"))
	assert.Empty(t, e.texts)
	assert.Equal(t, "b:1-1", places(t, x, "fruit"))
}
