package searchbench

import (
	"encoding/json"
	"flag"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

var (
	queries    = flag.String("queries", "testdata/questions.jsonl", "labelled questions, in JSON Lines")
	repos      = flag.String("repos", "", "a directory with each repository at OWNER/NAME, at the revision of its questions")
	hits       = flag.Int("hits", 50, "how many hits to reduce to files")
	embedURL   = flag.String("embed-url", "", "an OpenAI-compatible server, for the fused mode")
	embedModel = flag.String("embed-model", "all-minilm", "its model")
	vectors    = flag.String("vectors", "", "a directory to keep vectors in between runs")
)

type question struct {
	Repo, Root, Query   string
	Relevant, Secondary []string
}

// BenchmarkQuality reports NDCG@10 over distinct files for each repository, and the mean of those.
func BenchmarkQuality(b *testing.B) {
	if *repos == "" {
		b.Skip("-repos is not set")
	}
	data, err := os.ReadFile(*queries)
	require.NoError(b, err)
	byRepo := map[string][]question{}
	for line := range strings.Lines(string(data)) {
		var q question
		require.NoError(b, json.Unmarshal([]byte(line), &q))
		byRepo[q.Repo] = append(byRepo[q.Repo], q)
	}
	opts := search.Options{CacheDir: *vectors, Model: *embedModel}
	if *embedURL != "" {
		opts.Embedder, err = openai.NewEmbedder(provider.Config{BaseURL: *embedURL, Model: *embedModel})
		require.NoError(b, err)
	}
	mean := 0.0
	for _, repo := range slices.Sorted(maps.Keys(byRepo)) {
		score := scoreRepository(b, byRepo[repo], opts)
		b.ReportMetric(score, path.Base(repo))
		mean += score / float64(len(byRepo))
	}
	b.ReportMetric(mean, "NDCG@10")
	b.ReportMetric(0, "ns/op")
}

func scoreRepository(b *testing.B, questions []question, opts search.Options) (mean float64) {
	ws, err := workspace.Open(filepath.Join(*repos, questions[0].Repo, questions[0].Root), workspace.Options{})
	require.NoError(b, err)
	defer ws.Close()
	index := search.New(ws, opts)
	for _, q := range questions {
		found, err := index.Search(b.Context(), search.Query{Phrasings: []string{q.Query}, Limit: *hits})
		require.NoError(b, err)
		var files []string
		for _, hit := range found.Hits {
			if name := path.Join(q.Root, hit.Path); !slices.Contains(files, name) {
				files = append(files, name)
			}
		}
		score := ndcg(files, slices.Concat(q.Relevant, q.Secondary))
		if testing.Verbose() {
			b.Logf("%.2f %q: %s", score, q.Query, files[:min(len(files), 3)])
		}
		mean += score / float64(len(questions))
	}
	return mean
}

func ndcg(files, wanted []string) float64 {
	var gain, ideal float64
	for i := range 10 {
		worth := 1 / math.Log2(float64(i+2))
		if i < len(files) && slices.Contains(wanted, files[i]) {
			gain += worth
		}
		if i < len(wanted) {
			ideal += worth
		}
	}
	return gain / ideal
}

func TestNDCG(t *testing.T) {
	assert.InDelta(t, 1, ndcg([]string{"b", "a", "x"}, []string{"a", "b"}), 1e-9)
	assert.InDelta(t, 0.5, ndcg([]string{"x", "y", "a"}, []string{"a"}), 1e-9)
	assert.Zero(t, ndcg(strings.Fields("0 1 2 3 4 5 6 7 8 9 a"), []string{"a"}))
}
