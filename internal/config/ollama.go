package config

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
)

// How long Ollama has to list its models: when it is only a guess that one runs, and when it was named.
const (
	probeTimeout = 2 * time.Second
	listTimeout  = 15 * time.Second
)

// ollamaModel asks the server for its models and returns the configured one, else the first that can
// call tools, else the first that can chat. It never picks a cloud model, which sends code elsewhere.
func ollamaModel(ctx context.Context, cfg provider.Config, probing bool) (model, note string, err error) {
	timeout := listTimeout
	if probing {
		timeout = probeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	models, err := ollama.Models(ctx, cfg)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", "", fmt.Errorf("no Ollama answers within %v", timeout)
	case err != nil:
		return "", "", fmt.Errorf("no Ollama answers (%w)", err)
	case cfg.Model != "":
		return cfg.Model, "", nil
	}
	models = slices.DeleteFunc(models, func(m ollama.Model) bool { return !m.Chat || m.Cloud })
	if len(models) == 0 {
		return "", "", fmt.Errorf("the running Ollama has no local model that can chat (try: ollama pull %s)", ollama.DefaultModel)
	}
	if i := slices.IndexFunc(models, func(m ollama.Model) bool { return m.Tools }); i >= 0 {
		return models[i].Name, "", nil
	}
	return models[0].Name, "; it cannot call tools", nil
}
