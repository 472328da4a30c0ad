package ollama

import (
	"cmp"
	"context"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// An Embedder turns texts into vectors. It has the methods of langchaingo's embeddings.Embedder, and
// is safe for concurrent use.
type Embedder struct {
	client *wire.Client
	window int
}

// NewEmbedder returns an embedder for cfg.Model, by default nomic-embed-text. It retries and
// fails as a provider does.
func NewEmbedder(cfg provider.Config) (*Embedder, error) {
	cfg.Model = cmp.Or(cfg.Model, defaultEmbeddingModel)
	client, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	return &Embedder{client: client, window: cfg.ContextWindow}, nil
}

// EmbedDocuments returns one vector for each text, in order. A blank text is an error. So is one that
// is too long for the model, with [provider.ErrContextOverflow]: it is never cut.
func (e *Embedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	return e.client.Embed(ctx, texts, func(ctx context.Context, batch []string) ([][]float32, error) {
		body := wire.Body{"model": e.client.Info.Model, "input": batch, "truncate": false}
		if e.window > 0 {
			body["options"] = wire.Body{"num_ctx": e.window}
		}
		var answer struct{ Embeddings [][]float32 }
		err := e.client.JSON(ctx, "/api/embed", body, &answer)
		return answer.Embeddings, err
	})
}

// EmbedQuery returns the vector of one text.
func (e *Embedder) EmbedQuery(ctx context.Context, text string) ([]float32, error) {
	return wire.First(e.EmbedDocuments(ctx, []string{text}))
}
