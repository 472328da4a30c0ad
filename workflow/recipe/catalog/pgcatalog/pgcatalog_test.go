package pgcatalog_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
	"github.com/tenon-go/tenon/workflow/recipe/catalog/pgcatalog"
)

func TestRealModelRanksAlikeInPostgreSQLAndInMemory(t *testing.T) {
	url := os.Getenv("TENON_TEST_EMBED_URL")
	if url == "" {
		testenv.Missing(t, "TENON_TEST_EMBED_URL does not name a server with all-MiniLM-L6-v2")
	}
	embedder, err := openai.NewEmbedder(provider.Config{BaseURL: url, Model: "all-minilm"})
	require.NoError(t, err)
	server := pgtest.Start(t)
	server.RequireExtension(t, "vector")
	pool, err := pgxpool.New(t.Context(), server.URL)
	require.NoError(t, err)
	defer pool.Close()

	opts, recipes := pgcatalog.Options{Embedder: embedder, Model: "all-minilm"}, catalog.Builtin()
	for _, want := range []int{len(recipes), 0} {
		embedded, err := pgcatalog.Save(t.Context(), pool, recipes, opts)
		require.NoError(t, err)
		assert.Equal(t, want, embedded)
	}
	shared, err := pgcatalog.Open(t.Context(), pool, opts)
	require.NoError(t, err)
	for _, want := range recipes {
		got, err := shared.Get(want.ID)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	byWords, err := pgcatalog.Open(t.Context(), pool, pgcatalog.Options{})
	require.NoError(t, err)
	local, err := catalog.New(recipes, catalog.Options{Embedder: embedder})
	require.NoError(t, err)

	find := func(c *catalog.Catalog, query string, floor float64) (ids []string) {
		hits, err := c.Search(t.Context(), catalog.Query{Phrasings: []string{query}, MinSimilarity: floor})
		require.NoError(t, err)
		for _, hit := range hits {
			ids = append(ids, hit.ID)
		}
		return ids
	}
	for query, want := range map[string]string{
		"whitespace and tabs are a mess": "org.openrewrite.java.format.AutoFormat",
		"legal notice":                   "org.openrewrite.java.AddLicenseHeader",
	} {
		assert.NotContains(t, find(byWords, query, 0), want)
		assert.Contains(t, find(shared, query, 0), want)
		assert.Equal(t, find(local, query, 0), find(shared, query, 0))
	}
	assert.Empty(t, find(shared, "banana bread", catalog.DefaultMinSimilarity))

	server.Stop(t)
	_, err = shared.Search(t.Context(), catalog.Query{Phrasings: []string{"rename a package"}})
	require.Error(t, err, "an outage must not pass for a worse ranking")
	server.Restart(t)
	pool.Reset()
	assert.Contains(t, find(shared, "rename a package", 0), "org.openrewrite.java.ChangePackage")
}
