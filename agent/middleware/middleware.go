package middleware

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/internal/toolname"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

func warn(ctx context.Context, name, format string, args ...any) {
	runs.Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: name, Text: fmt.Sprintf(format, args...)})
}

// fatal returns what ends the run, if err or the context does. After a cancellation that is not err: a resume
// would take a failure that was handled for the cause, and make its call again.
func fatal(ctx context.Context, err error) error {
	if !agent.IsFatal(ctx, err) {
		return nil
	}
	return cmp.Or(ctx.Err(), err)
}

func invalid(name, problem string) error {
	return fmt.Errorf("%w: %s: %s", agent.ErrInvalid, name, problem)
}

const negativeOption = "an option is negative"

// names are tool names, in any case, that may have the wildcards of path.Match.
type names []string

func (n names) check(owner string) error {
	for _, pattern := range n {
		if _, err := path.Match(pattern, ""); err != nil || strings.TrimSpace(pattern) == "" {
			return invalid(owner, fmt.Sprintf("%q is not a tool's name or a pattern", pattern))
		}
	}
	return nil
}

func (n names) match(name string) bool {
	return slices.ContainsFunc(n, func(pattern string) bool { return toolname.Match(pattern, name) })
}

func findTool(s *agent.Session, name string) tool.Tool {
	for _, t := range s.Tools {
		if t != nil && t.Spec().Name == name {
			return t
		}
	}
	return nil
}

// latestResults yields the results of one tool, newest first, with the index of their message.
func latestResults(messages []provider.Message, name string) iter.Seq2[int, *provider.ToolResult] {
	return func(yield func(int, *provider.ToolResult) bool) {
		for i, message := range slices.Backward(messages) {
			for _, part := range slices.Backward(message.Parts) {
				if part.Result != nil && part.Result.Name == name && !yield(i, part.Result) {
					return
				}
			}
		}
	}
}

// modelLimits are journaled, since a resume may have another model, and must decide as the run did.
type modelLimits struct {
	// Window and MaxTokens are 0 if unknown.
	Window    int `json:"window"`
	MaxTokens int `json:"max_tokens"`
}

// assumedWindow stands for one that is unknown.
const assumedWindow = 128_000

func limitsOf(ctx context.Context, name string, p provider.Provider) (modelLimits, error) {
	return runs.Do(ctx, runs.Call{Name: name, Effect: runs.Idempotent}, func(context.Context) (modelLimits, error) {
		info := p.Info()
		return modelLimits{info.ContextWindow, info.MaxTokens}, nil
	})
}

func tokensOf(messages []provider.Message) int {
	return provider.EstimateTokens(&provider.Request{Messages: messages})
}

// rewrite makes history that of this request and of later turns.
func rewrite(s *agent.Session, req *provider.Request, history []provider.Message) error {
	if err := s.Rewrite(history); err != nil {
		return err
	}
	req.Messages = s.History()
	return nil
}
