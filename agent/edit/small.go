package edit

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
)

var (
	//go:embed small.md
	smallPrompt string
	// smallExamples has requests and replies in turn, between lines of "---".
	//
	//go:embed small_examples.md
	smallExamples string
)

// smallSchema requires the questions, so that every reply has the shape of the examples.
func smallSchema() string {
	return strings.Replace(replySchema, `"required": ["analysis", `, `"required": ["analysis", "questions", `, 1)
}

// showExamples starts each request with worked turns, which stay out of the history. A very small model
// imitates those, whereas it copies a system prompt into its answer.
func showExamples(next agent.ModelFunc) agent.ModelFunc {
	var examples []provider.Message
	for i, text := range strings.Split(strings.ReplaceAll(smallExamples, "\r\n", "\n"), "\n---\n") {
		examples = append(examples, provider.TextMessage([]provider.Role{provider.RoleUser, provider.RoleAssistant}[i%2], text))
	}
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		shown := *req
		shown.Messages = slices.Concat(examples, req.Messages)
		return next(ctx, &shown)
	}
}
