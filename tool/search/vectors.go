package search

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"github.com/tenon-go/tenon/internal/clip"
)

const (
	embedBatch = 64
	// saveEvery bounds the texts that a killed process has embedded for nothing.
	saveEvery = 8 * embedBatch
	// maxEmbedSize is about what the smallest models in use read of a text.
	maxEmbedSize = 2000
)

// An Embedder turns texts into vectors of one length. The embedders of provider/ollama,
// provider/openai and langchaingo are all one.
type Embedder interface {
	// EmbedDocuments returns one vector for each text, in order.
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	EmbedQuery(ctx context.Context, text string) ([]float32, error)
}

// fingerprint identifies a text. Processors compute both of these checksums in hardware.
func fingerprint(text string) uint64 { return fingerprintOf([]byte(text)) }

func fingerprintOf(data []byte) uint64 {
	return uint64(crc32.ChecksumIEEE(data))<<32 | uint64(checksum(data))
}

// A vectorStore keeps the unit vector of each text by its fingerprint, so that none is embedded twice.
type vectorStore struct {
	embedder Embedder
	cache    cache
	name     string

	turn    turn
	vectors map[uint64][]float32
}

func newVectorStore(embedder Embedder, model string, c cache) *vectorStore {
	if model == "" {
		c = cache{} // Another model's vectors could not be told from this one's.
	}
	return &vectorStore{embedder: embedder, cache: c, name: digest(model) + vectorsExt, turn: newTurn()}
}

// A corpus is the texts to compare a query with.
type corpus struct {
	keys []uint64
	// text returns the text of keys[i], or false if that is gone.
	text func(i int) (string, bool)
	// complete says that the vectors of other texts are of no more use.
	complete bool
}

// compare returns the cosine between the query and each text.
func (s *vectorStore) compare(ctx context.Context, query string, texts corpus) ([]float64, error) {
	target, err := s.embedder.EmbedQuery(ctx, clip.Start(query, maxEmbedSize))
	if err == nil {
		target, err = unit(target, len(target))
	}
	if err != nil {
		return nil, fmt.Errorf("search: embed the query: %w", err)
	}
	if err := s.turn.take(ctx); err != nil {
		return nil, err
	}
	defer s.turn.give()
	if err := s.update(ctx, texts, len(target)); err != nil {
		return nil, err
	}
	similarities := make([]float64, len(texts.keys))
	for i, key := range texts.keys {
		similarities[i] = dot(s.vectors[key], target)
	}
	return similarities, nil
}

// update embeds what is missing. It saves what it got even if it then fails.
func (s *vectorStore) update(ctx context.Context, texts corpus, dimensions int) error {
	if s.vectors == nil {
		s.load()
	}
	var missing []int
	wanted := make(map[uint64]bool, len(texts.keys))
	for i, key := range texts.keys {
		if !wanted[key] && len(s.vectors[key]) != dimensions {
			missing = append(missing, i)
		}
		wanted[key] = true
	}
	before := len(s.vectors)
	maps.DeleteFunc(s.vectors, func(key uint64, v []float32) bool { return len(v) != dimensions || texts.complete && !wanted[key] })
	if len(missing) == 0 && len(s.vectors) == before {
		return nil
	}
	defer s.save(ctx, dimensions)
	done := 0
	for batch := range slices.Chunk(missing, embedBatch) {
		if err := s.embed(ctx, texts, batch, dimensions); err != nil {
			return fmt.Errorf("search: embed %d texts: %w", len(missing), err)
		}
		if done += len(batch); done%saveEvery == 0 {
			s.save(ctx, dimensions)
		}
	}
	return nil
}

func (s *vectorStore) embed(ctx context.Context, texts corpus, batch []int, dimensions int) error {
	var keys []uint64
	var inputs []string
	for _, i := range batch {
		if text, ok := texts.text(i); ok {
			keys, inputs = append(keys, texts.keys[i]), append(inputs, clip.Start(text, maxEmbedSize))
		}
	}
	if len(inputs) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	vectors, err := s.embedder.EmbedDocuments(ctx, inputs)
	if err != nil {
		return err
	}
	if len(vectors) != len(inputs) {
		return fmt.Errorf("the embedder gave %d vectors for %d texts", len(vectors), len(inputs))
	}
	for i, vector := range vectors {
		if vector, err = unit(vector, dimensions); err != nil {
			return err
		}
		s.vectors[keys[i]] = vector
	}
	return nil
}

// unit returns a copy of length 1. A vector of zeros stays one, and is near nothing.
func unit(vector []float32, dimensions int) ([]float32, error) {
	length := math.Sqrt(dot(vector, vector))
	switch {
	case len(vector) == 0 || math.IsNaN(length) || math.IsInf(length, 0):
		return nil, fmt.Errorf("the embedder gave a vector of %d numbers that is empty or not finite", len(vector))
	case len(vector) != dimensions:
		return nil, fmt.Errorf("the embedder gave vectors of both %d and %d numbers", dimensions, len(vector))
	}
	scaled := make([]float32, len(vector))
	for i, x := range vector {
		scaled[i] = x / float32(max(length, 1e-30))
	}
	return scaled, nil
}

func dot(a, b []float32) float64 {
	var even, odd float32 // Two sums keep the processor busier than one.
	b = b[:len(a)]
	for i := 1; i < len(a); i += 2 {
		even += a[i-1] * b[i-1]
		odd += a[i] * b[i]
	}
	if n := len(a); n%2 == 1 {
		even += a[n-1] * b[n-1]
	}
	return float64(even + odd)
}

// The file has the number of dimensions, and then each key with its vector.
func (s *vectorStore) save(ctx context.Context, dimensions int) {
	if s.cache.dir == "" {
		return
	}
	data := binary.LittleEndian.AppendUint32(nil, uint32(dimensions))
	for key, vector := range s.vectors {
		data = binary.LittleEndian.AppendUint64(data, key)
		for _, x := range vector {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
	}
	warnOfCache(ctx, s.cache.write(s.name, data))
}

func (s *vectorStore) load() {
	s.vectors = map[uint64][]float32{}
	data := s.cache.read(s.name)
	if len(data) < 4 {
		return
	}
	size := 8 + 4*int(binary.LittleEndian.Uint32(data))
	for data = data[4:]; len(data) >= size; data = data[size:] {
		vector := make([]float32, (size-8)/4)
		for i := range vector {
			vector[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[8+4*i:]))
		}
		s.vectors[binary.LittleEndian.Uint64(data)] = vector
	}
}
