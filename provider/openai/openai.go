// Package openai reaches OpenAI's models, and the many servers that speak one of its formats.
//
// [New] speaks the Responses API, which OpenAI's current models need in order to reason and call
// tools at once. [NewCompatible] speaks Chat Completions, for OpenRouter, vLLM, llama.cpp and the like.
//
//	p, err := openai.New(provider.Config{APIKey: key})
//	local, err := openai.NewCompatible(provider.Config{BaseURL: "http://127.0.0.1:8080", Model: "qwen3"})
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/baseurl"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// The defaults of a [provider.Config].
const (
	defaultBaseURL        = "https://api.openai.com/v1"
	DefaultModel          = "gpt-6.2-sol"
	defaultEmbeddingModel = "text-embedding-3-small"
)

// minOutputTokens is the least limit that the Responses API takes.
const minOutputTokens = 16

var (
	reasoningModel = regexp.MustCompile(`^(openai/)?(o\d|gpt-([5-9]|\d\d+\.))`)
	// paidCacheModel matches GPT-5.6 and later, which charge for a cache write and can be told to make none.
	paidCacheModel = regexp.MustCompile(`^gpt-(5\.[6-9]|[6-9]|\d\d+\.)`)
)

// New returns the provider "openai", which speaks the Responses API. It asks the server to store
// nothing, and carries encrypted reasoning in the history instead. OpenAI itself needs a key; a server
// at another cfg.BaseURL may not. It does not contact the server: see [provider.Check].
func New(cfg provider.Config) (provider.Provider, error) {
	cfg.Model = cmp.Or(cfg.Model, DefaultModel)
	s, err := connect("openai", cfg)
	if err != nil {
		return nil, err
	}
	dialect := wire.Dialect{Path: "/responses", Write: s.writeResponses, Read: readResponses, Fallbacks: s.responsesFallbacks()}
	if s.official || reasoningModel.MatchString(cfg.Model) {
		dialect.MinTokens = minOutputTokens
	}
	return s.provider(dialect)
}

// NewCompatible returns the provider "openai-compatible", which speaks Chat Completions to the server at
// cfg.BaseURL. It works without a key. cfg.Model may be empty for a server that has only one model.
// Set cfg.ContextWindow and cfg.Prices for a model that Tenon does not know.
func NewCompatible(cfg provider.Config) (provider.Provider, error) {
	const name = "openai-compatible"
	if strings.TrimSpace(cfg.BaseURL) == "" {
		return nil, errors.New(name + ": a base URL is needed, such as http://127.0.0.1:8080/v1")
	}
	cfg.Model = cmp.Or(cfg.Model, "default")
	s, err := connect(name, cfg)
	if err != nil {
		return nil, err
	}
	return s.provider(wire.Dialect{Path: "/chat/completions", Write: s.writeChat, Read: readChat, Fallbacks: chatFallbacks()})
}

type server struct {
	client    *wire.Client
	official  bool
	model     string
	reasoning string
	cache     bool
}

func connect(name string, cfg provider.Config) (*server, error) {
	base, err := baseurl.APIRoot(cmp.Or(strings.TrimSpace(cfg.BaseURL), defaultBaseURL))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	client, err := wire.NewClient(name, base, cfg)
	if err != nil {
		return nil, err
	}
	if cfg.Organization != "" {
		client.Header.Set("OpenAI-Organization", cfg.Organization)
	}
	s := &server{
		client: client, official: strings.HasSuffix("."+base.Hostname(), ".api.openai.com"),
		model: cfg.Model, reasoning: cfg.Reasoning, cache: !cfg.NoCache,
	}
	if s.official {
		return s, client.RequireKey()
	}
	return s, nil
}

func (s *server) provider(dialect wire.Dialect) (provider.Provider, error) {
	if s.official {
		s.client.Info.OutputWithTools = true
		dialect.Probe = func(ctx context.Context) error { return s.client.JSON(ctx, "/models/"+s.model, nil, &struct{}{}) }
	}
	return s.client.Provider(dialect)
}

// sample sets the temperature, which OpenAI's reasoning models take only with reasoning off.
func (s *server) sample(call *wire.Call, body wire.Body) {
	switch {
	case call.Temperature == nil:
	case reasoningModel.MatchString(s.model) && s.reasoning != "none":
		call.Warn(wire.NoTemperature)
	default:
		body["temperature"] = *call.Temperature
	}
}

// declineCache turns the prompt cache off where that was asked for and is possible.
func (s *server) declineCache(body wire.Body) {
	if !s.cache && s.official && paidCacheModel.MatchString(s.model) {
		body["prompt_cache_options"] = wire.Body{"mode": "explicit"} // And nothing is marked.
	}
}

// withProperties adds the member without which the server refuses the schema of an object.
func withProperties(schema wire.Object) wire.Object {
	if wire.IsObjectSchema(schema) && schema.Get("properties") == nil {
		return schema.With("properties", json.RawMessage("{}"))
	}
	return schema
}

// outputFormat describes a schema. Strict mode takes only closed objects whose fields are all required.
func outputFormat(schema json.RawMessage) wire.Body {
	strict := true
	wire.MapSchema(schema, func(node wire.Object) wire.Object {
		if wire.IsObjectSchema(node) {
			var required []string
			_ = json.Unmarshal(node.Get("required"), &required) // Absent means none.
			properties, _ := wire.ParseObject(node.Get("properties"))
			optional := func(property wire.Member) bool { return !slices.Contains(required, property.Key) }
			strict = strict && string(node.Get("additionalProperties")) == "false" && !slices.ContainsFunc(properties, optional)
		}
		return node
	})
	return wire.Body{"name": "answer", "schema": schema, "strict": strict}
}

// relax turns a format's strict mode off, and reports whether it was on.
func relax(format any) bool {
	body, _ := format.(wire.Body)
	if body["strict"] != true {
		return false
	}
	body["strict"] = false
	return true
}

const (
	notStrict = "the server cannot enforce this output schema, so it is only a guide"
	noEffort  = "the server does not accept this reasoning setting, so none is sent"
)

// promptDetails and outputDetails break down the token counts of both formats.
type (
	promptDetails struct {
		Cached  int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	}
	outputDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	}
)

// normalUsage takes the cached tokens out of the prompt's count, which includes them.
func normalUsage(prompt, output int, in promptDetails, out outputDetails) metrics.Usage {
	return metrics.Usage{
		Input: prompt - in.Cached - in.Written, CacheRead: in.Cached, CacheWrite: in.Written,
		Output: output, Reasoning: out.Reasoning,
	}
}
