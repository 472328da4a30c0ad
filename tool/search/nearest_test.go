package search_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
)

type compass map[string][]float32

func (c compass) EmbedQuery(_ context.Context, text string) ([]float32, error) { return c[text], nil }

func (c compass) EmbedDocuments(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, c[text])
	}
	return vectors, nil
}

func TestNearestGivesCosines(t *testing.T) {
	documents := []search.Document{{ID: "south"}, {ID: "northeast"}, {ID: "north"}}
	c, err := search.NewCollection(documents, search.CollectionOptions{Embedder: compass{"north": {0, 2}, "northeast": {3, 4}, "south": {0, -1}}})
	require.NoError(t, err)
	found, err := c.Nearest(t.Context(), "north", 5)
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, search.Ranked[string]{ID: "north", Score: 1}, found[0])
	assert.InDelta(t, 0.8, found[1].Score, 1e-6)

	c, err = search.NewCollection(documents, search.CollectionOptions{})
	require.NoError(t, err)
	_, err = c.Nearest(t.Context(), "north", 5)
	assert.ErrorContains(t, err, "no embedder")
}

func TestStemsOfAText(t *testing.T) {
	assert.Equal(t, []string{"pars", "http", "head"}, search.Stems("Parsing the HTTPHeaders"))
}
