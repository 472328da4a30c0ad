package search_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
)

func document(id, title, body string, boost float64) search.Document {
	return search.Document{ID: id, Boost: boost, Fields: []search.Field{{Text: title, Weight: 3}, {Text: body}}}
}

func ids(t *testing.T, documents []search.Document, opts search.CollectionOptions, q search.DocumentQuery) string {
	c, err := search.NewCollection(documents, opts)
	require.NoError(t, err)
	found, err := c.Search(t.Context(), q)
	require.NoError(t, err)
	var all []string
	for _, item := range found {
		all = append(all, item.ID)
	}
	return strings.Join(all, " ")
}

func TestCollectionWeighsFieldsAndBoosts(t *testing.T) {
	documents := []search.Document{
		document("body", "other", "RenameMethod", 0), document("title", "RenameMethod", "other", 0),
		document("boosted", "other", "RenameMethod", 1.1), document("none", "other", "other", 9),
	}
	q := search.DocumentQuery{Phrasings: []string{"renaming methods"}}
	assert.Equal(t, "title boosted body", ids(t, documents, search.CollectionOptions{}, q))
	assert.Empty(t, ids(t, nil, search.CollectionOptions{}, q))
	q.Limit = 1
	assert.Equal(t, "title", ids(t, documents, search.CollectionOptions{}, q))
}

func TestCollectionFusesAndCachesVectors(t *testing.T) {
	documents := []search.Document{document("far", "apple truck", "", 0), document("near", "apple", "", 0), document("worded", "ripe", "", 0)}
	e := &scripted{}
	opts := search.CollectionOptions{Embedder: e, Model: "m", CacheDir: t.TempDir()}
	q := search.DocumentQuery{Phrasings: []string{"ripe fruit"}}
	assert.Equal(t, "worded near far", ids(t, documents, opts, q))
	q.MinSimilarity = 0.9
	assert.Equal(t, "worded near", ids(t, documents, opts, q))
	assert.Len(t, e.texts, len(documents))
}

func TestBadDocuments(t *testing.T) {
	for want, documents := range map[string][]search.Document{
		`the ID "a"`: {{ID: "a"}, {ID: "a"}}, "negative": {{Boost: -1}}, "not finite": {{Fields: []search.Field{{Weight: math.NaN()}}}},
	} {
		_, err := search.NewCollection(documents, search.CollectionOptions{})
		assert.ErrorContains(t, err, want)
	}
}
