package realtest

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool"
)

const (
	realModel  = "smollm2-360m-instruct"
	realWindow = 512

	ollamaServer   = "TENON_TEST_OLLAMA"
	llamaCppServer = "TENON_TEST_LLAMA_CPP"
)

// A route is one wire format on one server.
type route struct {
	name string
	// server names the variable that holds the server's URL.
	server      string
	newProvider func(provider.Config) (provider.Provider, error)
}

// onEachRoute works both servers at once. Each sees its requests in the same order on every run,
// since what a server has cached can change its sums.
func onEachRoute(t *testing.T, test func(*testing.T, route)) {
	t.Helper()
	for server, routes := range map[string][]route{
		"ollama": {
			{"native", ollamaServer, ollama.New},
			{"chat", ollamaServer, openai.NewCompatible},
			{"responses", ollamaServer, openai.New},
			{"messages", ollamaServer, anthropic.New},
		},
		"llama.cpp": {
			{"chat", llamaCppServer, openai.NewCompatible},
			{"responses", llamaCppServer, openai.New},
			{"messages", llamaCppServer, anthropic.New},
		},
	} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			for _, r := range routes {
				t.Run(r.name, func(t *testing.T) { test(t, r) })
			}
		})
	}
}

func (r route) connect(t *testing.T, model string) provider.Provider {
	t.Helper()
	url := os.Getenv(r.server)
	if url == "" {
		// These tests have a stage of their own in CI, which is where they must not skip.
		require.Empty(t, os.Getenv("TENON_TEST_REQUIRE_MODELS"), r.server+" is not set")
		t.Skip(r.server + " is not set: run .ci/real-models")
	}
	p, err := r.newProvider(provider.Config{
		BaseURL: url, Model: model, ContextWindow: realWindow, MaxTokens: 64, Temperature: new(0.0),
		Retry: provider.RetryPolicy{MaxAttempts: 1},
	})
	require.NoError(t, err)
	return p
}

func ask(text string) *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.TextMessage(provider.RoleUser, text)}}
}

const capitalQuestion = "What is the capital of France?"

type ownerInput struct {
	Path string `json:"path"`
}

// The owner's name is nowhere in the prompt, so an answer that has it came through the tool.
func ownerTool() tool.Tool {
	return tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
		func(_ context.Context, in ownerInput) (string, error) {
			if strings.HasSuffix(in.Path, "auth.go") {
				return "Marisol", nil
			}
			return "nobody", nil
		})
}

func TestModelCallsAToolAndUsesItsResult(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		p, owner := r.connect(t, realModel), ownerTool()
		spec := owner.Spec()
		req := ask("Who owns auth.go?")
		req.Tools = []provider.Tool{{Name: spec.Name, Description: spec.Description, Schema: spec.Schema}}

		first, err := p.Generate(t.Context(), req)
		require.NoError(t, err)
		require.Len(t, first.Message.Calls(), 1, "the model wrote %q", first.Message.Text())
		call := first.Message.Calls()[0]
		assert.Equal(t, provider.StopEnd, first.Stop)
		assert.Equal(t, spec.Name, call.Name)
		assert.NotEmpty(t, call.ID)

		result, err := owner.Call(t.Context(), json.RawMessage(call.Arguments))
		require.NoError(t, err)
		req.Messages = append(req.Messages, first.Message, provider.Message{Role: provider.RoleTool, Parts: []provider.Part{
			{Result: &provider.ToolResult{CallID: call.ID, Name: call.Name, Text: result.Text}},
		}})
		second, err := p.Generate(t.Context(), req)
		require.NoError(t, err)
		t.Logf("%s(%s), then %q", call.Name, call.Arguments, second.Message.Text())
		assert.Contains(t, second.Message.Text(), "Marisol")
		assert.Greater(t, second.Usage.Prompt(), first.Usage.Prompt()+first.Usage.Output)
	})
}

func TestStreamedTextAndUsage(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		var pieces []string
		req := ask(capitalQuestion)
		req.OnDelta = func(d provider.Delta) { pieces = append(pieces, d.Text) }
		res, err := r.connect(t, realModel).Generate(t.Context(), req)
		require.NoError(t, err)

		assert.Contains(t, res.Message.Text(), "Paris")
		assert.Equal(t, provider.StopEnd, res.Stop)
		assert.Greater(t, len(pieces), 1)
		assert.Equal(t, res.Message.Text(), strings.Join(pieces, ""))
		// Every route renders the same prompt, however it reports the part that was cached.
		assert.Equal(t, 27, res.Usage.Prompt())
		assert.Equal(t, len(pieces)+1, res.Usage.Output, "a token for each piece, and one that ends the reply")
		assert.False(t, res.Usage.Estimated)
	})
}

func TestReplyCutAtTheOutputLimit(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		req := ask("Tell me a long story.")
		req.MaxTokens = 16 // The least that the Responses API allows.
		res, err := r.connect(t, realModel).Generate(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, provider.StopLength, res.Stop)
		assert.Equal(t, req.MaxTokens, res.Usage.Output)
	})
}

// Shown a schema, this model only recites it. An answer that matches is the server's doing.
func TestOutputSchema(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		req := ask(capitalQuestion)
		req.MaxTokens = 16
		req.Output = json.RawMessage(
			`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`)
		res, err := r.connect(t, realModel).Generate(t.Context(), req)
		require.NoError(t, err)

		var answer struct{ City string }
		err = json.Unmarshal([]byte(res.Message.Text()), &answer)
		if r.name == "messages" || r.name == "responses" && r.server == llamaCppServer {
			assert.Empty(t, answer.City, "this route used to ignore a schema: update docs/local-models.md")
			return
		}
		require.NoError(t, err, res.Message.Text())
		assert.Contains(t, answer.City, "Paris")
	})
}

func TestUnknownModel(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		_, err := r.connect(t, "no-such-model").Generate(t.Context(), ask(capitalQuestion))
		if r.server == llamaCppServer {
			assert.NoError(t, err, "llama.cpp answers with its one model, whatever the name")
			return
		}
		assert.ErrorIs(t, err, provider.ErrModelNotFound)
	})
}

func TestContextOverflow(t *testing.T) {
	onEachRoute(t, func(t *testing.T, r route) {
		if testing.Short() && r.server == ollamaServer && (r.name == "responses" || r.name == "messages") {
			t.Skip("slow: Ollama reads a whole window first, and the chat route tests the same check")
		}
		// Each digit is a token, so this passes the estimate and only the server can tell.
		req := ask(strings.Repeat("0123456789", 60))
		req.MaxTokens = 16
		require.Less(t, provider.EstimateTokens(req)+req.MaxTokens, realWindow)
		_, err := r.connect(t, realModel).Generate(t.Context(), req)
		assert.ErrorIs(t, err, provider.ErrContextOverflow)
	})
}
