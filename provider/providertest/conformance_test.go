package providertest_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/provider/providertest"
)

var constructors = map[string]func(provider.Config) (provider.Provider, error){
	"anthropic": anthropic.New, "openai": openai.New, "openai-compatible": openai.NewCompatible, "ollama": ollama.New,
}

// obey answers the suite's prompts from what reached the server, so that a part lost on the way shows.
func obey(req imitation.Request) imitation.Reply {
	if req.URL == "/api/show" {
		return imitation.Reply{Status: http.StatusOK, Body: "{}"}
	}
	reply := imitation.Reply{Reasoning: "Let me see.", Usage: metrics.Usage{Input: 30, Output: 9}}
	_, keys, _ := strings.Cut(req.Prompts[0], "Keys: ")
	switch {
	case len(req.Results) > 0:
		reply.Text = req.Results
	case req.MayCall:
		for i, key := range strings.Split(keys, ", ") {
			reply.Calls = append(reply.Calls, provider.ToolCall{ID: fmt.Sprint("c", i), Name: "lookup", Arguments: `{"key":"` + key + `"}`})
		}
	case req.HasSchema:
		reply.Text = []string{`{"sum"`, `:5}`}
	case strings.HasPrefix(req.Prompts[0], "Count"):
		reply.Text, reply.Stop, reply.Usage.Output = []string{"1, 2"}, provider.StopLength, req.MaxTokens
	default:
		reply.Text = append([]string{req.System}, req.Prompts...)
	}
	return reply
}

func TestStockProvidersConform(t *testing.T) {
	for name, construct := range constructors {
		t.Run(name, func(t *testing.T) {
			p, err := construct(provider.Config{BaseURL: imitation.Start(t, obey).URL})
			require.NoError(t, err)
			providertest.TestProvider(t, p)
		})
	}
}

// TestLive spends money, so a key in the environment is not enough to start it.
func TestLive(t *testing.T) {
	name := os.Getenv("TENON_LIVE")
	if name == "" {
		t.Skip("set TENON_LIVE to anthropic, openai, openai-compatible or ollama to test a real service")
	}
	require.Contains(t, constructors, name, "TENON_LIVE")
	prefix := strings.ToUpper(strings.TrimSuffix(name, "-compatible"))
	p, err := constructors[name](provider.Config{
		Model:     os.Getenv("TENON_LIVE_MODEL"),
		Reasoning: os.Getenv("TENON_LIVE_REASONING"),
		BaseURL:   cmp.Or(os.Getenv(prefix+"_BASE_URL"), os.Getenv(prefix+"_HOST")),
		APIKey:    provider.Secret(os.Getenv(prefix + "_API_KEY")),
		MaxTokens: 4096,
	})
	require.NoError(t, err)
	providertest.TestProvider(t, p)
}
