package provider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
	"github.com/tenon-go/tenon/provider/openai"
)

func infoOf(t *testing.T, cfg provider.Config) provider.Info {
	info, err := cfg.Info("test")
	require.NoError(t, err)
	return info
}

func TestOnlyListedModelsHaveAPrice(t *testing.T) {
	for model, known := range map[string]bool{
		anthropic.DefaultModel: true, openai.DefaultModel: true,
		"claude-haiku-4-5-20251001": true, "anthropic/claude-sonnet-4.6": true, "openai/gpt-5.4-2026-03-05": true,
		"claude-sonnet-5-6": true, "claude-opus-5-6": true,
		"house-model-7": false, "gpt-5.4-pro": false, "claude-sonnet-5-9": false, "openai/gpt-5.4:online": false, "": false,
	} {
		info := infoOf(t, provider.Config{Model: model})
		assert.Equal(t, known, info.Price != nil, model)
		assert.Equal(t, known, info.ContextWindow > 0, model)
		assert.Positive(t, info.MaxTokens)
	}
}

func TestSettingsComeBeforeTheTable(t *testing.T) {
	info := infoOf(t, provider.Config{Model: "gpt-5", ContextWindow: 4000, Prices: map[string]provider.Price{"gpt-5": {}}})
	assert.Equal(t, provider.Info{Name: "test", Model: "gpt-5", ContextWindow: 4000, MaxTokens: 1000, Price: &provider.Price{}}, info)
}

func TestALongPromptRaisesThePriceOfTheWholeCall(t *testing.T) {
	price := infoOf(t, provider.Config{Model: "gpt-6.2-sol"}).Price
	usage := metrics.Usage{Input: 72_000, CacheRead: 200_000, Output: 1000}
	assert.InDelta(t, 0.144+0.02+0.01, float64(price.Cost(usage).USD), 1e-9)
	usage.Input = 100_000
	assert.InDelta(t, 0.4+0.04+0.015, float64(price.Cost(usage).USD), 1e-9)
}
