package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/openai"
)

// stock is one of the four providers, under test.
type stock struct {
	*testing.T
	name      string
	construct func(provider.Config) (provider.Provider, error)
}

func eachStock(t *testing.T, test func(t stock)) {
	for name, construct := range map[string]func(provider.Config) (provider.Provider, error){
		"anthropic": anthropic.New, "openai": openai.New, "openai-compatible": openai.NewCompatible, "ollama": ollama.New,
	} {
		t.Run(name, func(t *testing.T) { test(stock{t, name, construct}) })
	}
}

func (t stock) serve(cfg provider.Config, replies ...imitation.Reply) (provider.Provider, *imitation.Server) {
	server := imitation.Start(t, imitation.InOrder(replies...))
	cfg.BaseURL, cfg.Retry.FirstWait = server.URL, max(cfg.Retry.FirstWait, time.Millisecond)
	p, err := t.construct(cfg)
	require.NoError(t, err)
	return p, server
}

func (t stock) generate(req *provider.Request, reply imitation.Reply) (*provider.Response, imitation.Request) {
	p, server := t.serve(provider.Config{Model: "house-model"}, reply)
	resp, err := p.Generate(t.Context(), req)
	require.NoError(t, err)
	return resp, server.Requests()[0]
}

func hello() *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hello")}}
}

func says(pieces ...string) imitation.Reply { return imitation.Reply{Text: pieces} }

func refuses(status int, body string) imitation.Reply {
	return imitation.Reply{Status: status, Body: body}
}

func answered(reply provider.Message) []provider.Message {
	results := provider.Message{Role: provider.RoleTool}
	for _, call := range reply.Calls() {
		results.Parts = append(results.Parts, provider.Part{Result: &provider.ToolResult{CallID: call.ID, Name: call.Name, Text: "done"}})
	}
	return []provider.Message{reply, results}
}

func failureOf(t testing.TB, err error) *provider.Error {
	t.Helper()
	failure, ok := errors.AsType[*provider.Error](err)
	require.True(t, ok, "not a *provider.Error: %v", err)
	return failure
}

func traced(ctx context.Context) (context.Context, *metrics.Trace) {
	trace := &metrics.Trace{}
	return metrics.WithObserver(ctx, trace), trace
}

func TestAnEmptyReplyIsAResponseAndIsNeverSentBack(t *testing.T) {
	eachStock(t, func(t stock) {
		for _, reply := range []imitation.Reply{{}, says(" \n"), {Reasoning: "Hmm."}} {
			req := hello()
			resp, _ := t.generate(req, reply)
			assert.Equal(t, provider.StopEnd, resp.Stop)
			assert.Empty(t, strings.TrimSpace(resp.Message.Text()))

			req.Messages = append(req.Messages, resp.Message, provider.TextMessage(provider.RoleUser, "Well?"))
			_, sent := t.generate(req, says("Yes."))
			assert.NotContains(t, sent.Body, "assistant")
		}
	})
}

func TestCallIDsAreUniqueAndTheSameInEveryProcess(t *testing.T) {
	eachStock(t, func(t stock) {
		converse := func() (ids []string) {
			req := hello()
			for _, calls := range [][]provider.ToolCall{
				{{ID: "t0", Name: "read", Arguments: `{"n":1}`}},
				{{ID: "t0", Name: "read", Arguments: `{"n":2}`}},
				{{Name: "read", Arguments: `{"n":3}`}, {Name: "read", Arguments: `{"n":4}`}},
				nil,
			} {
				resp, _ := t.generate(req, imitation.Reply{Calls: calls})
				require.Len(t, resp.Message.Calls(), len(calls))
				for i, call := range resp.Message.Calls() {
					assert.Equal(t, calls[i].Arguments, call.Arguments)
					ids = append(ids, call.ID)
				}
				req.Messages = append(req.Messages, answered(resp.Message)...)
			}
			return ids
		}
		want := []string{"t0", "call00002", "call00003", "call00004"}
		assert.Equal(t, want, converse())
		assert.Equal(t, want, converse())
	})
}

func TestArgumentsAndReasoningReturnExactlyAfterARestart(t *testing.T) {
	const arguments = `{"z":9007199254740993,"a":1}`
	eachStock(t, func(t stock) {
		req := hello()
		resp, _ := t.generate(req, imitation.Reply{Reasoning: "Look it up.", Text: []string{"On it."},
			Calls: []provider.ToolCall{{ID: "a", Name: "read", Arguments: arguments}, {ID: "b", Name: "list"}}})
		assert.Equal(t, []provider.ToolCall{{ID: "a", Name: "read", Arguments: arguments}, {ID: "b", Name: "list", Arguments: "{}"}}, resp.Message.Calls())
		assert.Equal(t, "req_1", resp.RequestID)

		saved, err := json.Marshal(resp.Message)
		require.NoError(t, err)
		var restored provider.Message
		require.NoError(t, json.Unmarshal(saved, &restored))
		req.Messages = append(req.Messages, answered(restored)...)
		req.Messages[2].Parts[1].Result.IsError = true
		req.Messages[2].Parts[1].Result.Data = json.RawMessage(`"for the program"`)
		_, sent := t.generate(req, says("Done."))
		assert.Contains(t, strings.ReplaceAll(sent.Body, `\"`, `"`), arguments)
		assert.Contains(t, sent.Body, "Look it up.")
		assert.Regexp(t, `"is_error":true|Error: done`, sent.Body)
		assert.NotContains(t, sent.Body, "for the program")
		assert.Equal(t, t.name == "anthropic" || t.name == "openai", strings.Contains(sent.Body, imitation.Signature))

		restored.Parts[0].Reasoning.Format = "another"
		_, sent = t.generate(req, says("Done."))
		assert.NotContains(t, sent.Body, "Look it up.")
	})
}

func TestACallCutByTheLimitIsMarkedAndLeavesTheHistoryValid(t *testing.T) {
	eachStock(t, func(t stock) {
		req := hello()
		req.MaxTokens = 17
		resp, sent := t.generate(req, imitation.Reply{Stop: provider.StopLength, Usage: metrics.Usage{Input: 5, Output: 17},
			Calls: []provider.ToolCall{{ID: "a", Name: "write", Arguments: `{"content":"package a`}}})
		assert.Equal(t, 17, sent.MaxTokens)
		assert.Equal(t, provider.StopLength, resp.Stop)
		assert.Equal(t, metrics.Usage{Input: 5, Output: 17}, resp.Usage)
		assert.False(t, json.Valid([]byte(resp.Message.Calls()[0].Arguments)))

		req.Messages = append(req.Messages, answered(resp.Message)...)
		_, sent = t.generate(req, says("Sorry."))
		assert.NotContains(t, sent.Body, "package a")
	})
}

func TestTextThatLooksLikeACallOrATagIsLeftAlone(t *testing.T) {
	const text, arguments = `{"name":"read_file","arguments":{"path":"go.mod"}}`, `{"content":"<think>a</think>b"}`
	eachStock(t, func(t stock) {
		resp, _ := t.generate(hello(), says(text))
		assert.Equal(t, []provider.Part{{Text: text}}, resp.Message.Parts)

		resp, _ = t.generate(hello(), imitation.Reply{Calls: []provider.ToolCall{{ID: "a", Name: "write", Arguments: arguments}}})
		assert.JSONEq(t, arguments, resp.Message.Calls()[0].Arguments)

		resp, _ = t.generate(hello(), says("<thi", `nk>maybe {"ok":false}</th`, `ink>{"ok":true}`))
		assert.Equal(t, `{"ok":true}`, resp.Message.Text())
	})
}

func TestUsageHasOneForm(t *testing.T) {
	eachStock(t, func(t stock) {
		usage := metrics.Usage{Input: 200, CacheRead: 800, CacheWrite: 50, Output: 15}
		resp, _ := t.generate(hello(), imitation.Reply{Text: []string{"Hi"}, Usage: usage})
		if t.name == "ollama" {
			usage = metrics.Usage{Input: 250, CacheRead: 800, Output: 15} // It does not count cache writes.
		}
		assert.Equal(t, usage, resp.Usage)

		resp, _ = t.generate(hello(), says("Good morning"))
		assert.Equal(t, metrics.Usage{Input: provider.EstimateTokens(hello()), Output: 4, Estimated: true}, resp.Usage)
	})
}

func TestARefusalIsAResponse(t *testing.T) {
	eachStock(t, func(t stock) {
		resp, _ := t.generate(hello(), imitation.Reply{Stop: provider.StopRefusal})
		assert.Equal(t, t.name != "ollama", resp.Stop == provider.StopRefusal) // Ollama has no such reason.
	})
}

func TestTemperatureIsSentOnlyWhenSet(t *testing.T) {
	eachStock(t, func(t stock) {
		req := hello()
		_, sent := t.generate(req, says("Hi"))
		assert.NotContains(t, sent.Body, "temperature")
		req.Temperature = new(0.0)
		_, sent = t.generate(req, says("Hi"))
		assert.Regexp(t, `"temperature":0[,}]`, sent.Body)
	})
}

func TestARejectedTemperatureIsOmittedWithAWarning(t *testing.T) {
	eachStock(t, func(t stock) {
		if t.name == "ollama" {
			return
		}
		ctx, trace := traced(t.Context())
		p, server := t.serve(provider.Config{Model: "house-model", Temperature: new(0.7)},
			refuses(http.StatusBadRequest, `{"error":{"message":"Unsupported parameter: 'temperature'"}}`), says("Hi"))
		for range 2 {
			_, err := p.Generate(ctx, hello())
			require.NoError(t, err)
		}
		require.Len(t, server.Requests(), 3)
		assert.NotContains(t, server.Requests()[2].Body, "temperature")
		assert.Len(t, trace.Events(metrics.Warning), 2, "each conversation is told")

		model := map[bool]string{true: "claude-opus-4-7", false: "gpt-5"}[t.name == "anthropic"]
		p, server = t.serve(provider.Config{Model: model, Temperature: new(0.7)}, says("Hi"))
		_, err := p.Generate(ctx, hello())
		require.NoError(t, err)
		assert.NotContains(t, server.Requests()[0].Body, "temperature")
		assert.Contains(t, trace.Events(metrics.Warning)[2].Text, "temperature")
	})
}

func TestOneRequestAlwaysHasTheSameBytes(t *testing.T) {
	const properties = `"properties":{"why":{"type":"string"},"answer":{"type":"string"}}`
	schema := json.RawMessage(`{"type":"object",` + properties + `}`)
	eachStock(t, func(t stock) {
		req := hello()
		for i := range 10 {
			req.Tools = append(req.Tools, provider.Tool{Name: fmt.Sprint("tool", i), Schema: schema})
		}
		p, server := t.serve(provider.Config{}, says("Hi"))
		for range 50 {
			_, err := p.Generate(t.Context(), req)
			require.NoError(t, err)
		}
		first := server.Requests()[0].Body
		assert.Contains(t, first, properties)
		for _, sent := range server.Requests() {
			require.Equal(t, first, sent.Body)
		}
	})
}

func TestASchemaDoesNotSilenceToolsOnAServerThatCannotDoBoth(t *testing.T) {
	eachStock(t, func(t stock) {
		req := hello()
		req.Tools, req.Output = []provider.Tool{{Name: "read", Schema: []byte(`{"type":"object"}`)}}, []byte(`{"title":"Verdict"}`)
		_, sent := t.generate(req, says("{}"))
		assert.True(t, sent.MayCall)
		assert.False(t, sent.HasSchema)
		assert.Contains(t, sent.System, "Verdict")

		req.ToolChoice, req.System = provider.ToolsNone, sent.System
		_, sent = t.generate(req, says("{}"))
		assert.Equal(t, 1, strings.Count(sent.System, "Verdict"))
		assert.False(t, sent.MayCall)
		assert.True(t, sent.HasSchema)
	})
}

func TestOneToolsSchemaDoesNotFailEveryRequest(t *testing.T) {
	const either = `{"type":"object","properties":{"id":true,"url":{"anyOf":[true,false]}},"oneOf":[{"required":["id"]},{"required":["url"]}]}`
	eachStock(t, func(t stock) {
		req := hello()
		req.Tools = []provider.Tool{{Name: "fetch", Schema: []byte(either)}, {Name: "now", Schema: []byte(`{"type":"object"}`)}}
		ctx, trace := traced(t.Context())
		p, server := t.serve(provider.Config{}, says("Hi"))
		for range 2 {
			_, err := p.Generate(ctx, req)
			require.NoError(t, err)
		}
		sent := server.Requests()
		last := sent[len(sent)-1].Field("tools")
		if t.name == "anthropic" || t.name == "openai-compatible" {
			assert.Len(t, sent, 3, "the refusal is remembered")
			assert.NotEmpty(t, trace.Events(metrics.Warning))
			assert.Contains(t, last, `"description":"{\"oneOf\":[{\"required\":[\"id\"]}`)
		} else {
			assert.Len(t, sent, 2)
		}
		if strings.HasPrefix(t.name, "openai") {
			assert.Contains(t, last, `"properties":{}`)
		}
	})
}

func TestALargeEventIsRead(t *testing.T) {
	eachStock(t, func(t stock) {
		resp, _ := t.generate(hello(), says(strings.Repeat("x", 600<<10)))
		assert.Len(t, resp.Message.Text(), 600<<10)
	})
}

func TestBadRequestsAndSettingsAreRefusedBeforeAnythingIsSent(t *testing.T) {
	eachStock(t, func(t stock) {
		p, server := t.serve(provider.Config{}, says("Hi"))
		messages := hello().Messages
		for _, req := range []*provider.Request{
			nil, {}, {Messages: []provider.Message{provider.TextMessage(provider.RoleUser, " ")}},
			{Messages: []provider.Message{provider.TextMessage("system", "a")}},
			{Messages: []provider.Message{provider.TextMessage(provider.RoleTool, "a")}},
			{Messages: messages, MaxTokens: -1}, {Messages: messages, Temperature: new(3.0)},
			{Messages: messages, Output: []byte("{")}, {Messages: messages, Tools: []provider.Tool{{Name: "a"}}},
			{Messages: messages, ToolChoice: "maybe"}, {Messages: messages, ToolChoice: provider.ToolsRequired},
		} {
			_, err := p.Generate(t.Context(), req)
			assert.ErrorIs(t, err, provider.ErrInvalidRequest)
		}
		assert.Empty(t, server.Requests())

		for _, cfg := range []provider.Config{
			{BaseURL: "ftp://user:hunter2hunter2@localhost"}, {BaseURL: "http://"}, {BaseURL: server.URL, Timeout: -1},
			{BaseURL: server.URL, Model: "m", Prices: map[string]provider.Price{"m": {Input: -1}}},
		} {
			_, err := t.construct(cfg)
			require.ErrorContains(t, err, t.name)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	})
}
