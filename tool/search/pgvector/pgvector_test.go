package pgvector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/pgtest"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/search/pgvector"
)

// A scatter gives each text a vector that depends on it alone.
type scatter struct {
	dimensions int
	// failAfter, if set, is how many texts it embeds before it fails.
	failAfter int64
	embedded  atomic.Int64
}

var errOutage = errors.New("outage")

func (s *scatter) EmbedQuery(_ context.Context, text string) ([]float32, error) {
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(text))), 1))
	vector := make([]float32, s.dimensions)
	for i := range vector {
		vector[i] = float32(random.NormFloat64())
	}
	return vector, nil
}

func (s *scatter) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, _ error) {
	if s.failAfter > 0 && s.embedded.Load() >= s.failAfter {
		return nil, errOutage
	}
	s.embedded.Add(int64(len(texts)))
	for _, text := range texts {
		vector, _ := s.EmbedQuery(ctx, text)
		vectors = append(vectors, vector)
	}
	return vectors, nil
}

func documents(from, to int) (list []pgvector.Document) {
	for i := from; i < to; i++ {
		list = append(list, pgvector.Document{ID: fmt.Sprint("id", i), Text: fmt.Sprint("text", i), Data: json.RawMessage(fmt.Sprint(i))})
	}
	return list
}

func TestPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	server.RequireExtension(t, "vector")
	pool, err := pgxpool.New(t.Context(), server.NewDatabase(t))
	require.NoError(t, err)
	defer pool.Close()
	open := func(table, model string, embedder search.Embedder) *pgvector.Index {
		index, err := pgvector.New(pool, pgvector.Options{Table: table, Embedder: embedder, Model: model})
		require.NoError(t, err)
		return index
	}
	replace := func(t *testing.T, index *pgvector.Index, list []pgvector.Document) int {
		embedded, err := index.Replace(t.Context(), list)
		require.NoError(t, err)
		return embedded
	}
	nearest := func(t *testing.T, index *pgvector.Index, text string) string {
		found, err := index.Nearest(t.Context(), text, 1)
		require.NoError(t, err)
		return found[0].ID
	}

	t.Run("an index that was never filled says so", func(t *testing.T) {
		index := open("unfilled", "m", &scatter{dimensions: 4})
		_, err := index.Nearest(t.Context(), "a", 1)
		assert.ErrorIs(t, err, pgvector.ErrEmpty)
		_, err = index.Data(t.Context())
		assert.ErrorIs(t, err, pgvector.ErrEmpty)
	})

	t.Run("writers take turns and embed each text once", func(t *testing.T) {
		embedder := &scatter{dimensions: 8}
		var writers sync.WaitGroup
		for _, table := range []string{"turns", "turns", "turns", "other"} {
			writers.Go(func() { replace(t, open(table, "m", embedder), documents(0, 70)) })
		}
		writers.Wait()
		assert.EqualValues(t, 2*70, embedder.embedded.Load())
	})

	t.Run("HNSW agrees with an exact search", func(t *testing.T) {
		embedder, list := &scatter{dimensions: 16}, documents(0, 600)
		replace(t, open("order", "m", embedder), list)
		var inMemory []search.Document
		for _, doc := range list {
			inMemory = append(inMemory, search.Document{ID: doc.ID, Summary: doc.Text})
		}
		exact, err := search.NewCollection(inMemory, search.CollectionOptions{Embedder: embedder})
		require.NoError(t, err)
		want, err := exact.Nearest(t.Context(), "query", 10)
		require.NoError(t, err)

		config := pool.Config()
		config.MaxConns = 1 // A session flushes only its own statistics.
		single, err := pgxpool.NewWithConfig(t.Context(), config)
		require.NoError(t, err)
		defer single.Close()
		index, err := pgvector.New(single, pgvector.Options{Table: "order", Embedder: embedder, Model: "m"})
		require.NoError(t, err)
		got, err := index.Nearest(t.Context(), "query", 250)
		require.NoError(t, err)
		require.Len(t, got, 250, "pgvector stops at 40 unless it is told otherwise")
		for i := range want {
			assert.Equal(t, want[i].ID, got[i].ID)
			assert.InDelta(t, want[i].Score, got[i].Score, 1e-5)
		}
		_, err = single.Exec(t.Context(), "SELECT pg_stat_force_next_flush()")
		require.NoError(t, err)
		var scans int
		require.NoError(t, single.QueryRow(t.Context(), "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'order_hnsw'").Scan(&scans))
		assert.Equal(t, 1, scans)
	})

	t.Run("a failed replacement keeps the old content and the new vectors", func(t *testing.T) {
		index := open("resumed", "m", &scatter{dimensions: 8})
		replace(t, index, documents(0, 10))
		embedded, err := open("resumed", "m", &scatter{dimensions: 8, failAfter: 64}).Replace(t.Context(), documents(5, 110))
		require.ErrorIs(t, err, errOutage)
		assert.Equal(t, 64, embedded)
		assert.Equal(t, "id0", nearest(t, index, "text0"))

		assert.Equal(t, 100-64, replace(t, index, documents(5, 110)))
		assert.NotEqual(t, "id0", nearest(t, index, "text0"))
		assert.Zero(t, replace(t, index, documents(5, 110)))
	})

	t.Run("readers never see half a replacement", func(t *testing.T) {
		index := open("live", "m", &scatter{dimensions: 8})
		replace(t, index, documents(0, 20))
		var done atomic.Bool
		var readers sync.WaitGroup
		defer readers.Wait()
		defer done.Store(true)
		readers.Go(func() {
			for !done.Load() {
				data, err := index.Data(t.Context())
				require.NoError(t, err)
				require.Len(t, data, 20)
				require.Equal(t, "id10", nearest(t, index, "text10"))
			}
		})
		for i := range 6 {
			replace(t, index, documents(i, i+20))
		}
	})

	t.Run("models are not mixed", func(t *testing.T) {
		small, large := open("models", "small", &scatter{dimensions: 4}), open("models", "large", &scatter{dimensions: 8})
		replace(t, small, documents(0, 3))
		_, err := large.Nearest(t.Context(), "text1", 1)
		require.ErrorContains(t, err, `from the model "small", not "large"`)
		assert.Equal(t, 3, replace(t, large, documents(0, 3)))
		assert.Equal(t, "id1", nearest(t, large, "text1"))
		_, err = open("models", "large", &scatter{dimensions: 6}).Replace(t.Context(), documents(0, 4))
		assert.ErrorContains(t, err, "both 6 and 8 numbers")
	})

	t.Run("text stays text", func(t *testing.T) {
		const id, data = `'); DROP TABLE odd; -- {"é"}\`, `{"b": 9007199254740995, "a": "\u0000"}`
		index := open("odd", "it's", &scatter{dimensions: 4})
		replace(t, index, []pgvector.Document{{ID: id, Text: "a\x00b", Data: []byte(data)}, {ID: "NULL", Text: strings.Repeat("é", 5000)}})
		assert.Equal(t, id, nearest(t, index, "a\x00b"))
		stored, err := open("odd", "", nil).Data(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []json.RawMessage{[]byte(data), nil}, stored)
	})

	t.Run("bad input changes nothing", func(t *testing.T) {
		index := open("kept", "m", &scatter{dimensions: 4})
		replace(t, index, documents(0, 2))
		for want, list := range map[string][]pgvector.Document{
			"no documents": nil, "needs an ID": {{Text: "a"}}, "two documents": append(documents(0, 1), documents(0, 1)...),
			"not JSON": {{ID: "a", Text: "a", Data: []byte("{")}},
		} {
			_, err := index.Replace(t.Context(), list)
			assert.ErrorContains(t, err, want)
		}
		for want, dimensions := range map[string]int{"empty": 0, "at most 2000": 2001} {
			_, err := open("kept", "m", &scatter{dimensions: dimensions}).Replace(t.Context(), documents(5, 6))
			assert.ErrorContains(t, err, want)
		}
		_, err := index.Nearest(t.Context(), "a", 1001)
		assert.ErrorContains(t, err, "limit")
		assert.Equal(t, "id1", nearest(t, index, "text1"))
		_, err = pgvector.New(pool, pgvector.Options{Table: "a; b"})
		assert.ErrorContains(t, err, "table's name")
	})

	t.Run("a table of something else is left alone", func(t *testing.T) {
		_, err := pool.Exec(t.Context(), "CREATE TABLE accounts AS SELECT 'x' AS id")
		require.NoError(t, err)
		_, err = open("accounts", "m", &scatter{dimensions: 4}).Replace(t.Context(), documents(0, 2))
		require.Error(t, err)
		rows, _ := pool.Query(t.Context(), "SELECT id FROM accounts")
		left, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		assert.Equal(t, []string{"x"}, left)
	})
}
