package ollama

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
	"github.com/tenon-go/tenon/provider/internal/wiretest"
)

func generate(t *testing.T, cfg provider.Config, prompt string, replies ...imitation.Reply) ([]imitation.Request, []metrics.Event, error) {
	t.Helper()
	server, trace := imitation.Start(t, imitation.InOrder(replies...)), &metrics.Trace{}
	cfg.BaseURL = server.URL
	p, err := New(cfg)
	require.NoError(t, err)
	_, err = p.Generate(metrics.WithObserver(t.Context(), trace), &provider.Request{Messages: []provider.Message{provider.TextMessage(provider.RoleUser, prompt)}})
	return server.Requests(), trace.Events(metrics.Warning), err
}

func reads(tokens int) imitation.Reply {
	return imitation.Reply{Text: []string{"Hi"}, Usage: metrics.Usage{Input: tokens, Output: 1}}
}

func TestAPromptIsNeverCutSilently(t *testing.T) {
	prompt := "Always answer in French.\n" + strings.Repeat("word ", 12000)

	sent, _, err := generate(t, provider.Config{ContextWindow: 4096}, prompt, reads(4096))
	require.ErrorIs(t, err, provider.ErrContextOverflow)
	assert.Empty(t, sent)

	for _, reply := range []imitation.Reply{
		reads(2000), reads(DefaultContextWindow),
		{Status: http.StatusBadRequest, Body: `{"error":"the input length exceeds the context length"}`},
	} {
		sent, _, err = generate(t, provider.Config{}, prompt, reply)
		require.ErrorIs(t, err, provider.ErrContextOverflow)
		require.Len(t, sent, 1)
		var failure *provider.Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, reply.Usage, failure.Usage)
	}
	assert.Equal(t, []string{"16384", "false", "false"}, []string{sent[0].Field("options", "num_ctx"), sent[0].Field("truncate"), sent[0].Field("shift")})

	for tokens, warned := range map[int]int{8192: 1, 12030: 0} {
		_, warnings, err := generate(t, provider.Config{}, prompt, reads(tokens))
		require.NoError(t, err)
		assert.Len(t, warnings, warned)
	}
}

func TestReasoningIsLeftOutForAModelThatCannotThink(t *testing.T) {
	sent, warnings, err := generate(t, provider.Config{Reasoning: "high"}, "Hello",
		imitation.Reply{Status: http.StatusBadRequest, Body: `{"error":"\"small\" does not support thinking"}`}, reads(5))
	require.NoError(t, err)
	assert.Equal(t, []string{`"high"`, ""}, []string{sent[0].Field("think"), sent[1].Field("think")})
	assert.Len(t, warnings, 1)
}

func TestWhatTheServerWouldDropOfAToolsSchemaIsDescribed(t *testing.T) {
	const schema = `{"properties":{"any":true,"who":{"$ref":"#/$defs/User"},"n":{"type":"integer"}}}`
	assert.JSONEq(t, `{"properties":{"any":{},"who":{"description":"{\"$ref\":\"#/$defs/User\"}"},"n":{"type":"integer"}}}`,
		string(wire.MapSchema([]byte(schema), readable)))
}

func TestOnlyALocalModelIsFree(t *testing.T) {
	for _, c := range []struct {
		cfg  provider.Config
		want *provider.Price
	}{
		{provider.Config{}, &provider.Price{}},
		{provider.Config{Model: "gpt-5"}, &provider.Price{}},
		{provider.Config{Model: "wordcloud"}, &provider.Price{}},
		{provider.Config{Model: "gpt-oss:120b-cloud"}, nil},
		{provider.Config{BaseURL: "https://ollama.com"}, nil},
		{provider.Config{Model: "m:cloud", Prices: map[string]provider.Price{"m:cloud": {Input: 1}}}, &provider.Price{Input: 1}},
	} {
		p, err := New(c.cfg)
		require.NoError(t, err)
		assert.Equal(t, c.want, p.Info().Price, c.cfg.Model)
		assert.False(t, p.Info().OutputWithTools)
	}
}

func TestTheHostMayHaveAnyUsualForm(t *testing.T) {
	for text, want := range map[string]string{
		"": defaultBaseURL, "0.0.0.0": defaultBaseURL, ":11434": defaultBaseURL, "http://0.0.0.0:11434/": defaultBaseURL,
		"::1": "http://[::1]:11434", " box.test:8080\r": "http://box.test:8080", "box": "http://box:11434",
		"https://box.test/llm/v1/": "https://box.test/llm", "http://box/api": "http://box",
	} {
		base, err := parseHost(text)
		require.NoError(t, err)
		assert.Equal(t, want, base.String())
	}
}

func TestModelsSaysWhichCanCallTools(t *testing.T) {
	server := imitation.Start(t, func(req imitation.Request) imitation.Reply {
		body, ok := map[string]string{
			``:        `{"models":[{"name":"coder","size":7},{"name":"embed"},{"name":"gone"},{"name":"far","remote_host":"https://far.test"}]}`,
			`"coder"`: `{"capabilities":["completion","tools"],"model_info":{"general.architecture":"q","q.context_length":40960}}`,
			`"embed"`: `{"capabilities":["embedding"]}`,
			`"far"`:   `{"capabilities":["completion","thinking"]}`,
		}[req.Field("model")]
		if !ok {
			return imitation.Reply{Status: http.StatusNotFound}
		}
		return imitation.Reply{Status: http.StatusOK, Body: body}
	})
	models, err := Models(t.Context(), provider.Config{BaseURL: server.URL})
	require.NoError(t, err)
	assert.Equal(t, []Model{
		{Name: "coder", Size: 7, ContextWindow: 40960, Chat: true, Tools: true}, {Name: "embed", Embedding: true},
		{Name: "gone"}, {Name: "far", Chat: true, Thinking: true, Cloud: true},
	}, models)
}

func TestEmbeddingsAreBatchedAndNeverCut(t *testing.T) {
	server := imitation.Start(t, func(req imitation.Request) imitation.Reply {
		var texts []string
		assert.NoError(t, json.Unmarshal([]byte(req.Field("input")), &texts))
		assert.Equal(t, "false", req.Field("truncate"))
		return imitation.Reply{Status: http.StatusOK, Body: `{"embeddings":[[` + strings.Join(texts, "],[") + `]]}`}
	})
	embedder, err := NewEmbedder(provider.Config{BaseURL: server.URL})
	require.NoError(t, err)
	vectors, err := embedder.EmbedDocuments(t.Context(), slices.Repeat([]string{"1", "2"}, 20))
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([][]float32{{1}, {2}}, 20), vectors)
	assert.Len(t, server.Requests(), 2)
}

func FuzzStream(f *testing.F) { wiretest.Fuzz(f, "/api/chat", read) }

func TestAHiddenSchemaBindsButIsNotInThePrompt(t *testing.T) {
	server := imitation.Start(t, imitation.InOrder(reads(20), reads(20)))
	p, err := New(provider.Config{BaseURL: server.URL})
	require.NoError(t, err)
	for _, hide := range []bool{false, true} {
		_, err = p.Generate(t.Context(), &provider.Request{
			Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hi")},
			Output:   []byte(`{"type":"object","required":["marker"]}`), HideSchema: hide,
		})
		require.NoError(t, err)
	}
	assert.Equal(t, 2, strings.Count(server.Requests()[0].Body, "marker"))
	assert.Equal(t, 1, strings.Count(server.Requests()[1].Body, "marker"))
}

func TestACloudModelIsShownTheSchemaSinceNothingBindsIt(t *testing.T) {
	server := imitation.Start(t, imitation.InOrder(reads(20)))
	p, err := New(provider.Config{BaseURL: server.URL, Model: "m:cloud"})
	require.NoError(t, err)
	for i, hide := range []bool{false, true} {
		_, err = p.Generate(t.Context(), &provider.Request{
			Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hi")},
			Output:   []byte(`{"type":"object","required":["marker"]}`), HideSchema: hide,
		})
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(server.Requests()[i].System, "marker"))
	}
}
