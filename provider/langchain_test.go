package provider_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tmc/langchaingo/llms"
	lcanthropic "github.com/tmc/langchaingo/llms/anthropic"
	lcopenai "github.com/tmc/langchaingo/llms/openai"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// streamer is a model of a user's own.
type streamer func(ctx context.Context, send func(string)) (string, error)

func (s streamer) Call(context.Context, string, ...llms.CallOption) (string, error) {
	return "", errors.ErrUnsupported
}

func (s streamer) GenerateContent(ctx context.Context, _ []llms.MessageContent, options ...llms.CallOption) (*llms.ContentResponse, error) {
	var set llms.CallOptions
	for _, option := range options {
		option(&set)
	}
	text, err := s(ctx, func(piece string) { _ = set.StreamingFunc(ctx, []byte(piece)) })
	return &llms.ContentResponse{Choices: []*llms.ContentChoice{{Content: text}}}, err
}

func adapt(t *testing.T, model llms.Model) provider.Provider {
	p, err := provider.FromLangChain("mine", model, provider.Config{APIKey: canary, Retry: provider.RetryPolicy{FirstWait: time.Millisecond}})
	require.NoError(t, err)
	return p
}

func TestLangChainsAnthropicClientCarriesAToolLoop(t *testing.T) {
	server := imitation.Start(t, imitation.InOrder(refuses(http.StatusOK, `{"stop_reason":"tool_use","content":[
		{"type":"thinking","thinking":"Both.","signature":"`+imitation.Signature+`"},{"type":"redacted_thinking","data":"xyz"},
		{"type":"tool_use","id":"a","name":"read","input":{"n":1}},{"type":"tool_use","id":"b","name":"read","input":{}}],
		"usage":{"input_tokens":200,"cache_read_input_tokens":800,"output_tokens":15}}`)))
	model, err := lcanthropic.New(lcanthropic.WithBaseURL(server.URL), lcanthropic.WithToken(canary))
	require.NoError(t, err)
	p, req := adapt(t, model), hello()
	resp, err := p.Generate(t.Context(), req)
	require.NoError(t, err)
	assert.Len(t, resp.Message.Calls(), 2)
	assert.Equal(t, metrics.Usage{Input: 200, CacheRead: 800, Output: 15}, resp.Usage)

	req.Messages = append(req.Messages, answered(resp.Message)...)
	_, err = p.Generate(t.Context(), req)
	require.NoError(t, err)
	assert.Contains(t, server.Requests()[1].Body, imitation.Signature)
	assert.Contains(t, server.Requests()[1].Body, `"data":"xyz"`)
}

func TestLangChainsOpenAIClientGetsRetriesAndTypedErrors(t *testing.T) {
	server := imitation.Start(t, imitation.InOrder(
		refuses(http.StatusServiceUnavailable, `{"error":{"message":"busy"}}`),
		refuses(http.StatusOK, `{"choices":[{"finish_reason":"length","message":{"content":"Hi"}}],
			"usage":{"prompt_tokens":1000,"completion_tokens":15,"prompt_tokens_details":{"cached_tokens":800}}}`),
		refuses(http.StatusOK, `{"choices":[]}`),
		refuses(http.StatusUnauthorized, `{"error":{"message":"bad key `+canary+`"}}`)))
	model, err := lcopenai.New(lcopenai.WithBaseURL(server.URL), lcopenai.WithToken(canary))
	require.NoError(t, err)
	p, req := adapt(t, model), hello()
	var deltas []provider.Delta
	req.OnDelta = func(delta provider.Delta) { deltas = append(deltas, delta) }

	resp, err := p.Generate(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, []provider.Delta{{Text: "Hi"}}, deltas)
	assert.Equal(t, provider.StopLength, resp.Stop)
	assert.Equal(t, metrics.Usage{Input: 200, CacheRead: 800, Output: 15}, resp.Usage)
	assert.NotContains(t, server.Requests()[1].Body, "tenon")

	resp, err = p.Generate(t.Context(), req)
	require.NoError(t, err)
	assert.Empty(t, resp.Message.Parts)

	_, err = p.Generate(t.Context(), req)
	require.ErrorIs(t, err, provider.ErrAuth)
	assert.NotContains(t, err.Error(), canary)
}

func TestAnyModelStreamsForAsLongAsItIsNotSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var deltas []string
		var late func(string)
		req := hello()
		req.OnDelta = func(delta provider.Delta) {
			deltas = append(deltas, delta.Text)
			time.Sleep(time.Minute * 20) // A slow consumer is not a silent server.
		}
		resp, err := adapt(t, streamer(func(_ context.Context, send func(string)) (string, error) {
			for _, piece := range []string{"a", "b", "c"} {
				time.Sleep(9 * time.Minute)
				send(piece)
			}
			late = send
			return "abc", nil
		})).Generate(t.Context(), req)
		require.NoError(t, err)
		late("d")
		assert.Equal(t, []string{"a", "b", "c"}, deltas)
		assert.True(t, resp.Usage.Estimated)
	})
}

func TestAModelThatHidesItsCancellationStillFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := adapt(t, streamer(func(ctx context.Context, _ func(string)) (string, error) {
			<-ctx.Done()
			return "half an ans", nil
		}))
		_, err := p.Generate(t.Context(), hello())
		require.ErrorIs(t, err, provider.ErrIdle)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = p.Generate(ctx, hello())
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
