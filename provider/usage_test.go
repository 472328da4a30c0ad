package provider_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	"github.com/tenon-go/tenon/provider/gemini"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/openai"
)

// A budget charges an estimated reply at its bound, so a count that covers only part of a reply must be marked.
func TestAnOutputCountThatIsNotFinalIsEstimated(t *testing.T) {
	const (
		text        = `"The quick brown fox jumps over the dog."`
		claudeStart = `{"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1}}}
			{"type":"content_block_start","index":0,"content_block":{"type":"text","text":` + text + `}}
			{"type":"message_delta","delta":{"stop_reason":"end_turn"}`
		chatText   = `{"choices":[{"delta":{"content":` + text + `},"finish_reason":"stop"}]`
		geminiText = `{"candidates":[{"content":{"parts":[{"text":` + text + `}]},"finishReason":"STOP"}]`
	)
	estimated, counted := metrics.Usage{Input: 9, Output: 13, Estimated: true}, metrics.Usage{Input: 9, Output: 1}
	for name, c := range map[string]struct {
		construct func(provider.Config) (provider.Provider, error)
		events    string
		want      metrics.Usage
	}{
		"Claude's placeholder":  {anthropic.New, claudeStart + `}`, estimated},
		"Claude's zero":         {anthropic.New, claudeStart + `,"usage":{"output_tokens":0}}`, estimated},
		"Claude's final count":  {anthropic.New, claudeStart + `,"usage":{"output_tokens":1}}`, counted},
		"chat's first chunk":    {openai.NewCompatible, `{"usage":{"prompt_tokens":9,"completion_tokens":1}}` + "\n" + chatText + `}`, estimated},
		"chat's last chunk":     {openai.NewCompatible, chatText + `,"usage":{"prompt_tokens":9,"completion_tokens":1}}`, counted},
		"Gemini's first chunk":  {gemini.New, `{"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":1}}` + "\n" + geminiText + `}`, estimated},
		"Gemini's last chunk":   {gemini.New, geminiText + "}\n" + `{"usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":1}}`, counted},
		"Ollama's prompt alone": {ollama.New, `{"message":{"content":` + text + `},"done":true,"prompt_eval_count":9}`, estimated},
		"Gemini's thoughts alone": {
			gemini.New, geminiText + `,"usageMetadata":{"promptTokenCount":9,"thoughtsTokenCount":2}}`,
			metrics.Usage{Input: 9, Output: 13, Reasoning: 2, Estimated: true},
		},
		"a response cut off in unseen reasoning": {
			openai.New, `{"type":"response.incomplete","response":{"usage":{"input_tokens":9}}}`, metrics.Usage{Input: 9, Output: 100, Estimated: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var body strings.Builder
			for event := range strings.Lines(c.events) {
				if !strings.HasPrefix(name, "Ollama") {
					body.WriteString("data: ")
				}
				body.WriteString(strings.TrimSpace(event) + "\n\n")
			}
			p, _ := stock{t, name, c.construct}.serve(provider.Config{Model: "house-model", APIKey: "made-up", MaxTokens: 100},
				imitation.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: body.String()})
			resp, err := p.Generate(t.Context(), hello())
			require.NoError(t, err)
			assert.Equal(t, c.want, resp.Usage)
		})
	}
}
