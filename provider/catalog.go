package provider

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/metrics"
)

// PricesDate is the day on which the built-in prices and context windows were collected.
const PricesDate = "2026-12-25"

const (
	listedMaxTokens   = 32_000
	unlistedMaxTokens = 4096
)

var snapshotDate = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d)$`)

// listed returns a vendor's list price, and the most that a prompt may hold. A name that is not here
// exactly, but for a snapshot date or a gateway's vendor prefix, is unknown: a variant may cost more.
func listed(model string) (price *Price, window int) {
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(model), "anthropic/"), "openai/")
	if strings.HasPrefix(name, "claude-") {
		name = strings.ReplaceAll(name, ".", "-")
	}
	if name == "gpt-4o-2024-05-13" { // Priced apart from its alias.
		return nil, 0
	}
	switch snapshotDate.ReplaceAllString(name, "") {
	case "claude-fable-5-2":
		return flat(8, 40, 0.20, 10), 1_000_000
	case "claude-fable-5-1":
		return flat(10, 50, 0.25, 12.50), 1_000_000
	case "claude-fable-5":
		return flat(10, 50, 1, 12.50), 1_000_000
	case "claude-opus-5-6", "claude-opus-5-5":
		return flat(4, 20, 0.20, 5), 1_000_000
	case "claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6":
		return flat(5, 25, 0.50, 6.25), 1_000_000
	case "claude-opus-4-5":
		return flat(5, 25, 0.50, 6.25), 200_000
	case "claude-sonnet-5-6", "claude-sonnet-5-5":
		return flat(2, 10, 0.10, 2.50), 1_000_000
	case "claude-sonnet-5":
		return flat(2, 10, 0.20, 2.50), 1_000_000
	case "claude-sonnet-4-6":
		return flat(3, 15, 0.30, 3.75), 1_000_000
	case "claude-sonnet-4-5":
		return flat(3, 15, 0.30, 3.75), 200_000
	case "claude-haiku-5-5":
		return flat(0.10, 0.50, 0.01, 0.125).above(100_000, 5, 5), 1_000_000
	case "claude-haiku-4-5":
		return flat(1, 5, 0.10, 1.25), 200_000

	case "gpt-6.2-astra":
		return tiered(8, 40, 0.40, 10), 922_000
	case "gpt-6.2-sol", "gpt-6.1-sol":
		return tiered(2, 10, 0.10, 2.50), 922_000
	case "gpt-6.1-terra":
		return tiered(1, 5, 0.05, 1.25), 922_000
	case "gpt-6-astra":
		return tiered(10, 50, 1, 12.50), 922_000
	case "gpt-6-sol":
		return tiered(2, 10, 0.20, 2.50), 922_000
	case "gpt-6-luna":
		return tiered(0.10, 0.50, 0.01, 0.125), 922_000
	case "gpt-5.6", "gpt-5.6-sol":
		return tiered(5, 30, 0.50, 6.25), 922_000
	case "gpt-5.6-terra":
		return tiered(2, 12, 0.20, 2.50), 922_000
	case "gpt-5.6-luna":
		return tiered(0.20, 1.20, 0.02, 0.25), 922_000
	// Older models charge nothing extra for a cache write.
	case "gpt-5.5":
		return tiered(5, 30, 0.50, 5), 1_050_000
	case "gpt-5.4":
		return tiered(2.50, 15, 0.25, 2.50), 1_050_000
	case "gpt-5.4-mini":
		return flat(0.75, 4.50, 0.075, 0.75), 272_000
	case "gpt-5.2", "gpt-5.3-codex":
		return flat(1.75, 14, 0.175, 1.75), 272_000
	case "gpt-5", "gpt-5.1":
		return flat(1.25, 10, 0.125, 1.25), 272_000
	case "gpt-4.1":
		return flat(2, 8, 0.50, 2), 1_047_576
	case "gpt-4.1-mini":
		return flat(0.40, 1.60, 0.10, 0.40), 1_047_576
	case "gpt-4o":
		return flat(2.50, 10, 1.25, 2.50), 128_000
	case "gpt-4o-mini":
		return flat(0.15, 0.60, 0.075, 0.15), 128_000
	}
	return nil, 0
}

func flat(input, output, cacheRead, cacheWrite metrics.USD) *Price {
	return &Price{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: cacheWrite}
}

// tiered is flat with OpenAI's surcharge on long prompts.
func tiered(input, output, cacheRead, cacheWrite metrics.USD) *Price {
	return flat(input, output, cacheRead, cacheWrite).above(272_000, 2, 1.5)
}

func (p *Price) above(tokens int, inputFactor, outputFactor metrics.USD) *Price {
	p.LongAbove = tokens
	p.Long = flat(p.Input*inputFactor, p.Output*outputFactor, p.CacheRead*inputFactor, p.CacheWrite*inputFactor)
	return p
}

// Info describes c.Model for the provider of that name: c's own settings, then the built-in table of
// [PricesDate]. The price of a model that neither knows is nil. It is an error if a setting is out of range.
func (c Config) Info(name string) (Info, error) {
	if err := c.check(); err != nil {
		return Info{}, fmt.Errorf("%s: %w", name, err)
	}
	price, window := listed(c.Model)
	maxTokens := unlistedMaxTokens
	if window > 0 {
		maxTokens = min(listedMaxTokens, window/8)
	}
	if c.ContextWindow > 0 {
		window, maxTokens = c.ContextWindow, min(maxTokens, max(c.ContextWindow/4, 1))
	}
	if own, ok := c.Prices[c.Model]; ok {
		price = &own
	}
	return Info{
		Name: name, Model: c.Model, Price: price, Secrets: c.secrets(),
		ContextWindow: window, MaxTokens: cmp.Or(c.MaxTokens, maxTokens), SmallModel: c.SmallModel,
	}, nil
}

func (c Config) check() error {
	price := c.Prices[c.Model]
	switch {
	case c.MaxTokens < 0, c.ContextWindow < 0, c.Timeout < 0:
		return errors.New("the token limit, the context window and the timeout must not be negative")
	case c.Retry.MaxAttempts < 0, c.Retry.FirstWait < 0, c.Retry.MaxWait < 0:
		return errors.New("the retry policy must not be negative")
	case !(min(price.Input, price.Output, price.CacheRead, price.CacheWrite) >= 0):
		return fmt.Errorf("the price of %q must be zero or more", c.Model)
	}
	return checkTemperature(c.Temperature)
}

func checkTemperature(t *float64) error {
	if t != nil && (*t < 0 || *t > 2 || math.IsNaN(*t)) {
		return fmt.Errorf("temperature is %v, and must be from 0 to 2", *t)
	}
	return nil
}

func (c Config) secrets() []Secret {
	values := []Secret{c.APIKey}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		values = append(values, c.Headers[name])
	}
	var secrets []Secret
	for _, value := range values {
		text := strings.TrimSpace(string(value))
		if text != "" {
			secrets = append(secrets, Secret(text))
		}
		if token, ok := strings.CutPrefix(text, "Bearer "); ok {
			secrets = append(secrets, Secret(token)) // A server echoes it without the scheme.
		}
	}
	return secrets
}
