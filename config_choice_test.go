package tenon_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/provider"
)

type installed struct {
	name         string
	capabilities []string
}

// ollamaServer imitates an Ollama that has the models, and returns its address as OLLAMA_HOST has it.
func ollamaServer(t *testing.T, models ...installed) string {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/tags", func(w http.ResponseWriter, _ *http.Request) {
		list := []vars{}
		for _, model := range models {
			list = append(list, vars{"name": model.name, "model": model.name})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"models": list})
	})
	mux.HandleFunc("/api/show", func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&asked)
		for _, model := range models {
			if model.name == asked.Model {
				_ = json.NewEncoder(w).Encode(map[string]any{"capabilities": model.capabilities})
				return
			}
		}
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestProviderIsChosenWithAReason(t *testing.T) {
	host := ollamaServer(t,
		installed{"embed:1", []string{"embedding"}},
		installed{"chat:1", []string{"completion"}},
		installed{"huge:120b-cloud", []string{"completion", "tools"}},
		installed{"tools:1", []string{"completion", "tools"}})
	toolless := ollamaServer(t, installed{"chat:1", []string{"completion"}})
	model := tenon.Options{Model: "m"}
	for want, s := range map[string]setup{
		"anthropic, model m: ANTHROPIC_API_KEY is set":                                    {env: vars{"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k", "ANTHROPIC_MODEL": "m"}},
		"openai, model m: .env:1: OPENAI_API_KEY is set":                                  {dotenv: "OPENAI_API_KEY=k", env: vars{"OLLAMA_HOST": host}, Options: model},
		"openai, model m: OPENAI_API_KEY is set":                                          {env: vars{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://api.openai.com/v1"}, Options: model},
		"openai, model m: tenon.toml:2: openai.api_key is set":                            {toml: "anthropic.api_key = '${NOT_SET}'\nopenai.api_key = 'k'", Options: model},
		"openai-compatible, model m: OPENAI_BASE_URL is not OpenAI's endpoint":            {env: vars{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://gateway.example"}, Options: model},
		"openai-compatible, model m: tenon.toml:2: openai_compatible.base_url is set":     {toml: "[openai_compatible]\nbase_url = 'http://127.0.0.1:9'", Options: model},
		"ollama, model m: named by TENON_DEFAULT_PROVIDER":                                {env: vars{"TENON_DEFAULT_PROVIDER": "ollama", "ANTHROPIC_API_KEY": "k", "OLLAMA_MODEL": "m"}},
		"ollama, model tools:1: named by --provider":                                      {env: vars{"OLLAMA_BASE_URL": "http://" + host}, Options: tenon.Options{Provider: "Ollama"}},
		"ollama, model tools:1: no key is set and Ollama is running":                      {env: vars{"OLLAMA_HOST": host}},
		"ollama, model m: no key is set and Ollama is running":                            {env: vars{"OLLAMA_HOST": host}, Options: model},
		"ollama, model chat:1: no key is set and Ollama is running; it cannot call tools": {env: vars{"OLLAMA_HOST": toolless}},
	} {
		cfg, err := s.load(t)
		require.NoError(t, err, want)
		assert.Equal(t, want, cfg.Reason)
		assert.Contains(t, want, cfg.Provider.Info().Name+", model "+cfg.Provider.Info().Model)
	}
}

func TestLoadSucceedsWithNoProvider(t *testing.T) {
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	for want, s := range map[string]setup{
		"Ollama has no local model that can chat":             {env: vars{"OLLAMA_HOST": ollamaServer(t, installed{"embed:1", []string{"embedding"}})}},
		"no Ollama answers":                                   {env: vars{"OLLAMA_HOST": stranger.URL}},
		"tenon.toml:1: openai.api_key: ${NOT_SET} is not set": {toml: "openai.api_key = '${NOT_SET}'"},
	} {
		cfg, err := s.load(t)
		require.NoError(t, err)
		assert.Nil(t, cfg.Provider)
		assert.Contains(t, cfg.Reason, want)
		assert.NotContains(t, cfg.Reason, "\n")
		assert.NotNil(t, cfg.Runs.Store)

		s.Provider = "ollama"
		_, err = s.load(t)
		assert.ErrorIs(t, err, tenon.ErrConfig)
	}
	assert.ErrorIs(t, tenon.ErrNoProvider, tenon.ErrConfig)
}

func TestCancellingTheSearchIsNoConfigurationError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	_, err := tenon.Load(ctx, tenon.Options{LookupEnv: func(name string) (string, bool) { return vars{"OLLAMA_HOST": server.URL}[name], true }})
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, tenon.ErrConfig)
}

func TestRegisteredProviderGetsItsOwnStruct(t *testing.T) {
	type zone struct {
		Name   string
		Weight uint8
	}
	type embedded struct {
		Region string `toml:"region"`
	}
	type own struct {
		embedded
		Login   provider.Secret `toml:"login"`
		Token   string          `toml:"token,omitempty"`
		Proxy   netip.Addr      `toml:"proxy"`
		Seed    int64           `toml:"seed"`
		Zones   []zone          `toml:"zones"`
		Extra   map[string]any  `toml:"extra"`
		Skipped string          `toml:"-"`
	}
	var got own
	s := setup{env: vars{"REGION": "eu"}, Options: tenon.Options{Registry: &provider.Registry{}}, toml: `[my_cloud]
api_key = "canary-common"
login = "canary-typed"
token = "canary-named"
region = "${REGION}"
proxy = "127.0.0.1"
seed = 9007199254740993
extra = { a = [1, "b"] }
[[my_cloud.zones]]
name = "x"
weight = 200
`}
	require.NoError(t, provider.Register(s.Registry, "my-cloud", func(base provider.Config, config own) (provider.Provider, error) {
		got = config
		return spy{"my-cloud", base}, nil
	}))
	cfg, err := s.load(t)
	require.NoError(t, err)
	assert.Equal(t, own{
		embedded: embedded{"eu"}, Login: "canary-typed", Token: "canary-named", Proxy: netip.MustParseAddr("127.0.0.1"),
		Seed: 9007199254740993, Zones: []zone{{"x", 200}}, Extra: map[string]any{"a": []any{int64(1), "b"}},
	}, got)
	assert.Len(t, cfg.Runs.Secrets, 3)
	assert.NotContains(t, string(cfg.Runs.Config), "canary")
	assert.Contains(t, string(cfg.Runs.Config), "${REGION}")

	s.toml = strings.NewReplacer("region =", "regoin =", "seed", "skipped").Replace(s.toml) + "[[my_cloud.zones]]\nweight = 300"
	_, err = s.load(t)
	assert.ErrorContains(t, err, `tenon.toml:5: my_cloud.regoin: unknown key; did you mean "region"?`)
	assert.ErrorContains(t, err, "tenon.toml:7: my_cloud.skipped: unknown key")
	assert.ErrorContains(t, err, "tenon.toml:13: my_cloud.zones[1].weight: 300 is out of range for uint8")
}
