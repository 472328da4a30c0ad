package tenon_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

func TestKeysGoOnlyWhereTheyWereMeantTo(t *testing.T) {
	const gateway, other = "https://gateway.example/v1", "https://other.example/v1"
	const paired = "[openai-compatible]\nbase_url = '" + gateway + "'\napi_key = 'gateway-key'\nheaders.X-Auth = 'h'"
	shell := vars{"ANTHROPIC_API_KEY": "anthropic-key", "OPENAI_API_KEY": "openai-key"}
	compatible := tenon.Options{Provider: "openai-compatible"}
	for name, test := range map[string]struct {
		setup
		key      string
		headers  int
		withheld bool
	}{
		"a bare --base-url gets no key":    {setup: setup{env: shell, Options: tenon.Options{BaseURL: other}}, withheld: true},
		"nor does one on loopback":         {setup: setup{env: shell, Options: tenon.Options{BaseURL: "http://localhost:9"}}, withheld: true},
		"nor one that looks like a vendor": {setup: setup{env: shell, Options: tenon.Options{BaseURL: "https://api.openai.com.example/v1"}}, withheld: true},
		"the vendor's own does":            {setup: setup{env: shell, Options: tenon.Options{BaseURL: "https://eu.api.openai.com/v1"}}, key: "openai-key"},
		"naming the provider consents":     {setup: setup{env: shell, Options: tenon.Options{Provider: "anthropic", BaseURL: other}}, key: "anthropic-key"},
		"both variables are a pair":        {setup: setup{env: vars{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": gateway}}, key: "k"},
		"a gateway keeps the file's key":   {setup: setup{toml: paired, env: shell, Options: compatible}, key: "gateway-key", headers: 1},
		"and that of the env file":         {setup: setup{dotenv: "OPENAI_API_KEY=k\nOPENAI_BASE_URL=" + gateway, env: shell, Options: compatible}, key: "k"},
		"--base-url finds its pair":        {setup: setup{toml: paired, env: shell, Options: tenon.Options{BaseURL: gateway + "/"}}, key: "gateway-key", headers: 1},
		"a gateway's key does not follow":  {setup: setup{toml: paired, env: vars{"OPENAI_BASE_URL": other}}, withheld: true},
		"even if its URL has no value":     {setup: setup{toml: strings.Replace(paired, gateway, "${NOT_SET}", 1), env: vars{"OPENAI_BASE_URL": other}}, withheld: true},
		"an empty key says none":           {setup: setup{toml: strings.Replace(paired, "gateway-key", "", 1), env: shell, Options: compatible}, headers: 1},
		"another table's key stays there":  {setup: setup{toml: "openai.api_key = 'k'", env: vars{"OPENAI_BASE_URL": other}}},
		"without a gateway, rank decides":  {setup: setup{toml: "[anthropic]\napi_key = 'k'\nbase_url = 'http://127.0.0.1:9'", env: shell}, key: "anthropic-key"},
		"Ollama gets no vendor's key":      {setup: setup{env: shell, Options: tenon.Options{Provider: "ollama", Model: "m"}}},
	} {
		cfg, built := test.spied(t)
		require.NotNil(t, cfg.Provider, name)
		assert.Equal(t, test.key, string(built.config.APIKey), name)
		assert.Len(t, built.config.Headers, test.headers, name)
		assert.Equal(t, test.withheld, strings.Contains(cfg.Reason, "is not sent"), "%s: %s", name, cfg.Reason)
	}
}

func TestEveryKnownSecretIsRedactedAndNonePrints(t *testing.T) {
	cfg, _ := setup{
		toml: `[anthropic]
api_key = "canary-overridden"
base_url = "http://me:canary-password@127.0.0.1:9/v1"
headers.Authorization = "Bearer canary-header"
[openai-compatible]
api_key = "${ROUTER}"`,
		dotenv: "OPENAI_API_KEY=canary-shadowed\nGITHUB_TOKEN=canary-github\nOLLAMA_MODEL=no-secret-model\nDB=postgres://u:canary-db@h/d",
		env:    vars{"ANTHROPIC_API_KEY": "canary-used", "OPENAI_API_KEY": "canary-unused", "ROUTER": "canary-router"},
	}.spied(t)
	var secrets []string
	for _, secret := range cfg.Runs.Secrets {
		secrets = append(secrets, strings.Replace(string(secret), "canary-", "", 1))
	}
	assert.ElementsMatch(t, []string{"overridden", "password", "Bearer header", "header", "router", "shadowed", "github", "db", "used", "unused"}, secrets)
	assert.NotContains(t, string(cfg.Runs.Config), "canary")
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		assert.NotContains(t, fmt.Sprintf(verb+verb+verb, cfg, *cfg, cfg.Runs), "canary", verb)
	}
}

func TestEffectiveConfigLoadsToTheSameSettings(t *testing.T) {
	env := vars{"PART": "p", "TENON_MAX_TOKENS": "55", "TENON_TEMPERATURE": "0.5", "TENON_VERBOSE": "yes"}
	first, built := setup{toml: strings.Replace(everyKey, "8.5", "'8.5'", 1), env: env, Options: tenon.Options{Model: "flagged"}}.spied(t)
	assert.Contains(t, string(first.Runs.Config), "max_tokens = 55\n")
	assert.Contains(t, string(first.Runs.Config), "output = 8.5\n")
	second, rebuilt := setup{toml: string(first.Runs.Config)}.spied(t)
	built.config.APIKey, built.config.Headers = "", nil
	assert.Equal(t, built, rebuilt)
	assert.Equal(t, first.Settings, second.Settings)
	assert.Equal(t, string(first.Runs.Config), string(second.Runs.Config))
}

func TestKeyEchoedByServerReachesNoRunFileLogOrError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer canary-0000-demo", r.Header.Get("Authorization"))
		http.Error(w, `{"error":{"message":"bad key canary-0000-demo"}}`, http.StatusUnauthorized)
	}))
	defer server.Close()
	var log bytes.Buffer
	cfg, err := setup{
		dotenv:  "OPENAI_API_KEY=canary-0000-demo\r\nOPENAI_MODEL=m\r\nDEPLOY_TOKEN=canary-1111-demo\r\nOPENAI_BASE_URL=" + server.URL,
		Options: tenon.Options{Log: &log, Verbose: true},
	}.load(t)
	require.NoError(t, err)

	_, err = runs.Execute(t.Context(), cfg.Runs, runs.Options{Name: "leak"}, "Is canary-1111-demo valid?", func(ctx context.Context, prompt string) (*agent.Result, error) {
		return (&agent.Loop{Name: "a", Prompt: "Answer.", Provider: cfg.Provider}).Run(ctx, agent.Request{Prompt: prompt})
	})
	require.ErrorIs(t, err, provider.ErrAuth)
	assert.NotContains(t, fmt.Sprintf("%+v %s", err, &log), "canary")
	var names []string
	require.NoError(t, filepath.WalkDir(cfg.Settings.RunsDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, entry.Name())
		data, err := os.ReadFile(path)
		assert.NotContains(t, string(data), "canary", path)
		return err
	}))
	assert.Subset(t, names, []string{"config.toml", "journal.jsonl", "run.log"})
}
