package main

import (
	"cmp"
	"errors"

	"github.com/tmc/langchaingo/llms/fake"
	"github.com/tmc/langchaingo/llms/openai"

	"github.com/tenon-go/tenon/provider"
)

// newLangChain adapts a stock langchaingo model: its OpenAI client if [langchain] has a base_url,
// else its fake. Any other llms.Model takes the same last line.
func newLangChain(base provider.Config, _ struct{}) (provider.Provider, error) {
	if base.BaseURL == "" {
		base.Model = "not a model, langchaingo's canned reply"
		return provider.FromLangChain("langchain", fake.NewFakeLLM([]string{"Set base_url and model under [langchain] to ask a real model."}), base)
	}
	if base.Model == "" {
		return nil, errors.New("[langchain] has a base_url and needs a model too")
	}
	// langchaingo takes any of these that is left out from the OPENAI_ variables, and refuses an empty key.
	model, err := openai.New(
		openai.WithBaseURL(base.BaseURL),
		openai.WithModel(base.Model),
		openai.WithToken(cmp.Or(string(base.APIKey), "none")),
		openai.WithOrganization(base.Organization),
	)
	if err != nil {
		return nil, err
	}
	return provider.FromLangChain("langchain", model, base)
}
