package middleware

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

//go:embed selector.md
var selectorPrompt string

const (
	selectorName     = "llm_tool_selector"
	defaultMaxTools  = 5
	selectorAttempts = 2
	// What the selector is shown of the user's messages, and of each description.
	selectorRequestBytes     = 4 << 10
	selectorDescriptionBytes = 400
)

// ToolSelectorOptions configure [ToolSelector]. The zero value works.
type ToolSelectorOptions struct {
	// MaxTools is how many tools are chosen at most: 5 by default.
	MaxTools int `toml:"max_tools" range:"1,"`
	// AlwaysInclude names tools that are offered beside those, as write_todos is. A name may have wildcards.
	AlwaysInclude []string `toml:"always_include"`
	// Prompt replaces the instructions for choosing.
	Prompt string `toml:"prompt"`
	// Provider chooses. It defaults to the agent's.
	Provider provider.Provider `toml:"-"`
}

// ToolSelector has a model choose the tools that the agent is shown, once for each request, and only if there
// are more than MaxTools. A reply that is malformed, or names no tool or an unknown one, is sent back once.
// If that fails too, every tool is offered, with a warning.
//
// It saves tokens and forbids nothing: for that, use agent.Request.Deny.
func ToolSelector(opts ToolSelectorOptions) agent.Middleware {
	return func(_ context.Context, s *agent.Session) error {
		if opts.MaxTools < 0 {
			return invalid(selectorName, negativeOption)
		}
		var dropped []string
		next, decided := s.Model, false
		s.Model = func(ctx context.Context, req *provider.Request) (_ *provider.Response, err error) {
			if !decided {
				if dropped, err = opts.toDrop(ctx, s.Provider, req); err != nil {
					return nil, err
				}
				decided = true
			}
			req.Tools = slices.DeleteFunc(slices.Clone(req.Tools), func(t provider.Tool) bool { return slices.Contains(dropped, t.Name) })
			return next(ctx, req)
		}
		return names(opts.AlwaysInclude).check(selectorName)
	}
}

type selection struct {
	Tools []string `json:"tools"`
}

// toDrop returns the tools that are not to be offered.
func (opts ToolSelectorOptions) toDrop(ctx context.Context, own provider.Provider, req *provider.Request) ([]string, error) {
	var candidates, always []string
	var list strings.Builder
	for _, t := range req.Tools {
		if t.Name == todoToolName || names(opts.AlwaysInclude).match(t.Name) {
			always = append(always, t.Name)
			continue
		}
		candidates = append(candidates, t.Name)
		fmt.Fprintf(&list, "- %s: %s\n", t.Name, clip.Ends(t.Description, selectorDescriptionBytes))
	}
	limit := cmp.Or(opts.MaxTools, defaultMaxTools)
	if len(candidates) <= limit {
		return nil, nil
	}
	namesTools := func(_ context.Context, s selection) error {
		if len(s.Tools) == 0 {
			return errors.New("name at least one tool")
		}
		for _, name := range s.Tools {
			if !slices.Contains(candidates, name) && !slices.Contains(always, name) {
				return fmt.Errorf("there is no tool %.80q in the list", name)
			}
		}
		return nil
	}
	asked := slices.DeleteFunc(slices.Clone(req.Messages), func(m provider.Message) bool { return m.Role != provider.RoleUser })
	choice, _, err := agent.Typed[selection]{
		Agent:      &agent.Loop{Name: selectorName, Prompt: cmp.Or(opts.Prompt, selectorPrompt), Provider: cmp.Or(opts.Provider, own)},
		Validators: []agent.Validator[selection]{namesTools}, MaxAttempts: selectorAttempts,
	}.Ask(ctx, agent.Request{
		Prompt: fmt.Sprintf("<tools>\n%s</tools>\n<request>\n%s</request>\nChoose at most %d.", &list, clip.Ends(render(asked), selectorRequestBytes), limit),
	})
	if err := fatal(ctx, err); err != nil {
		return nil, err
	}
	if err != nil {
		warn(ctx, selectorName, "all %d tools are offered, since choosing among them failed: %v", len(req.Tools), err)
		return nil, nil
	}
	var chosen []string
	for _, name := range choice.Tools {
		if at := slices.Index(candidates, name); at >= 0 {
			if len(chosen) == limit {
				warn(ctx, selectorName, "the model chose more than %d tools, and the first %[1]d are offered", limit)
				break
			}
			chosen, candidates = append(chosen, name), slices.Delete(candidates, at, at+1)
		}
	}
	runs.Emit(ctx, metrics.Event{Kind: metrics.Progress, Name: selectorName, Text: "tools chosen: " + strings.Join(append(chosen, always...), ", ")})
	return candidates, nil
}
