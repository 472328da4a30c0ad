package catalog_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
	"github.com/tenon-go/tenon/workflow/recipe/catalog/pgcatalog"
)

var (
	source     = flag.String("catalog", "", "a checkout of OpenRewrite's documentation, or a JSON Lines file")
	queryFiles = flag.String("queries", "testdata/tuning.jsonl,testdata/heldout.jsonl", "files of labelled queries, with commas between")
	embedURL   = flag.String("embed-url", "", "an OpenAI-compatible server with all-MiniLM-L6-v2")
	vectorsDir = flag.String("vectors", "", "where to keep the recipes' vectors")
	postgres   = flag.Bool("postgres", false, "also search in a throwaway PostgreSQL, which embeds every recipe again")
)

type labelled struct {
	Query string `json:"query"`
	ID    string `json:"recipe_id"`
}

func readQueries(tb testing.TB, name string) []labelled {
	file, err := os.Open(name)
	require.NoError(tb, err)
	defer file.Close()
	var queries []labelled
	for decoder := json.NewDecoder(file); decoder.More(); {
		var q labelled
		require.NoError(tb, decoder.Decode(&q))
		queries = append(queries, q)
	}
	return queries
}

// remembering keeps the embedding of a query out of its time.
type remembering struct {
	search.Embedder
	vectors map[string][]float32
}

func (r remembering) EmbedQuery(ctx context.Context, text string) (_ []float32, err error) {
	if r.vectors[text] == nil {
		r.vectors[text], err = r.Embedder.EmbedQuery(ctx, text)
	}
	return r.vectors[text], err
}

// finder returns the first five ids for a query.
type finder func(b *testing.B, query string) []string

func finderOf(c *catalog.Catalog, floor float64) finder {
	return func(b *testing.B, query string) []string {
		hits, err := c.Search(b.Context(), catalog.Query{Phrasings: []string{query}, MinSimilarity: floor})
		require.NoError(b, err)
		return ids(hits)
	}
}

// plainFinder is the peer: BM25 over name, id and description.
func plainFinder(b *testing.B, recipes []catalog.Recipe) finder {
	var documents []search.Document
	for _, r := range recipes {
		documents = append(documents, search.Document{ID: r.ID, Fields: []search.Field{{Text: r.Name + " " + r.ID + " " + r.Description}}})
	}
	collection, err := search.NewCollection(documents, search.CollectionOptions{})
	require.NoError(b, err)
	return func(b *testing.B, query string) (found []string) {
		hits, err := collection.Search(b.Context(), search.DocumentQuery{Phrasings: []string{query}, Limit: catalog.DefaultLimit})
		require.NoError(b, err)
		for _, hit := range hits {
			found = append(found, hit.ID)
		}
		return found
	}
}

func inPostgreSQL(b *testing.B, recipes []catalog.Recipe, embedder search.Embedder) *catalog.Catalog {
	pool, err := pgxpool.New(b.Context(), pgtest.Start(b).URL)
	require.NoError(b, err)
	b.Cleanup(pool.Close)
	opts := pgcatalog.Options{Embedder: embedder, Model: "all-minilm"}
	_, err = pgcatalog.Save(b.Context(), pool, recipes, opts)
	require.NoError(b, err)
	c, err := pgcatalog.Open(b.Context(), pool, opts)
	require.NoError(b, err)
	return c
}

// BenchmarkQuality reports the time of the slowest query, and the share whose recipe is among the first five.
func BenchmarkQuality(b *testing.B) {
	if *source == "" {
		b.Skip("give -catalog")
	}
	recipes, err := catalog.Load(b.Context(), *source)
	require.NoError(b, err)
	type mode struct {
		name string
		find finder
	}
	modes := []mode{{"bm25", plainFinder(b, recipes)}, {"words", finderOf(index(b, recipes, catalog.Options{}), 0)}}
	if *embedURL != "" {
		embedder, err := openai.NewEmbedder(provider.Config{BaseURL: *embedURL, Model: "all-minilm"})
		require.NoError(b, err)
		remembered := remembering{embedder, map[string][]float32{}}
		fused := index(b, recipes, catalog.Options{Embedder: remembered, Model: "all-minilm", CacheDir: *vectorsDir})
		modes = append(modes, mode{"vectors", finderOf(fused, 0)}, mode{"vectors-floor", finderOf(fused, catalog.DefaultMinSimilarity)})
		if *postgres {
			modes = append(modes, mode{"postgres-floor", finderOf(inPostgreSQL(b, recipes, remembered), catalog.DefaultMinSimilarity)})
		}
	}
	for _, mode := range modes {
		for name := range strings.SplitSeq(*queryFiles, ",") {
			b.Run(mode.name+"/"+filepath.Base(name), func(b *testing.B) {
				queries, found := readQueries(b, name), 0.0
				for _, q := range queries {
					if slices.Contains(mode.find(b, q.Query), q.ID) {
						found++
					}
				}
				best := make([]time.Duration, len(queries)) // A query's best time leaves out the machine's other work.
				for b.Loop() {
					for i, q := range queries {
						start := time.Now()
						mode.find(b, q.Query)
						took := time.Since(start)
						best[i] = min(cmp.Or(best[i], took), took)
					}
				}
				b.ReportMetric(slices.Max(best).Seconds()*1000, "slowest-ms")
				b.ReportMetric(found, "found")
				b.ReportMetric(found/float64(len(queries)), "share")
			})
		}
	}
}
