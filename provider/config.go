package provider

import (
	"context"
	"net/http"
	"time"

	"github.com/tenon-go/tenon/runs"
)

// Secret is a string that never prints.
type Secret = runs.Secret

// Config sets up any of the stock providers. A zero field takes that provider's default. Nothing is
// read from the environment.
type Config struct {
	Model string
	// BaseURL is the endpoint, with or without its "/v1".
	BaseURL string
	APIKey  Secret
	// Token, if set, gives the credential for each request in place of APIKey. An empty token
	// is an error: there is no falling back to another key.
	Token func(ctx context.Context) (Secret, error)
	// HTTPClient, if set, carries every request.
	HTTPClient *http.Client
	// Headers are added to every request. They are treated as secrets.
	Headers map[string]Secret
	// Organization is OpenAI's organization id.
	Organization string

	// Temperature is for requests that set none. If nil too, none is sent.
	Temperature *float64
	// MaxTokens is the output limit of requests that set none.
	MaxTokens int
	// ContextWindow overrides what is known of the model. Ollama loads the model with it.
	ContextWindow int
	// SmallModel marks a model that is too weak to use tools well. The explain and edit agents then use
	// shorter prompts, and offer no tools where they can do without. It is never guessed.
	SmallModel bool
	// Reasoning is how hard the model should think: "none", "low", "medium", "high", or another
	// level that the vendor knows. Empty leaves it to the vendor.
	Reasoning string
	// NoCache turns off the prompt caching that Tenon would ask for.
	NoCache bool
	// Prices, by model name, take precedence over the built-in table.
	Prices map[string]Price

	// Timeout is how long the server may stay silent: 60 seconds, or 10 minutes for a local model.
	Timeout time.Duration
	Retry   RetryPolicy
}

// RetryPolicy bounds the retries of a model call. Its zero value makes 4 attempts, waits from
// 1 second, doubling with jitter, and gives up at once when asked to wait more than a minute.
type RetryPolicy struct {
	// MaxAttempts counts the first one too, so 1 turns retries off.
	MaxAttempts int
	FirstWait   time.Duration
	MaxWait     time.Duration
}
