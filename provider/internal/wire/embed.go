package wire

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

// embedBatch texts of 8,000 tokens each stay within OpenAI's limit for one request.
const embedBatch = 32

// An EmbedFunc makes one request for the vectors of some texts.
type EmbedFunc func(ctx context.Context, texts []string) ([][]float32, error)

// Embed returns one vector for each text, in order. It asks in batches, and retries each.
func (c *Client) Embed(ctx context.Context, texts []string, embed EmbedFunc) ([][]float32, error) {
	if i := slices.IndexFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }); i >= 0 {
		return nil, c.Errorf(provider.ErrInvalidRequest, "text %d is blank, and has no embedding", i)
	}
	announce := func(r provider.Retry) error {
		runs.Emit(ctx, metrics.Event{Kind: metrics.Retry, Name: c.Info.Model, Number: r.Attempt, Duration: r.Wait, Err: r.Err})
		return nil
	}
	all := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(texts, embedBatch) {
		var vectors [][]float32
		err := c.config.Retry.Do(ctx, announce, func() (err error) {
			vectors, err = embed(ctx, batch)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, vectors...)
		misfit := func(vector []float32) bool { return len(vector) == 0 || len(vector) != len(all[0]) }
		if len(vectors) != len(batch) || slices.ContainsFunc(vectors, misfit) {
			failure := c.Errorf(provider.ErrUnavailable, "the server did not return %d vectors of one length", len(batch))
			failure.Accepted = true
			return nil, failure
		}
	}
	return all, nil
}

// First returns the only vector of a successful call of [Client.Embed] with one text.
func First(vectors [][]float32, err error) ([]float32, error) {
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}
