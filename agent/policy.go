package agent

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/tenon-go/tenon/agent/internal/toolname"
)

// policy is the Allow and Deny of one request, inside those of the requests around it.
type policy struct {
	allow, deny []string
	outer       *policy
}

type policyKey struct{}

func policyOf(ctx context.Context) *policy {
	p, _ := ctx.Value(policyKey{}).(*policy)
	return p
}

func withPolicy(ctx context.Context, req *Request) context.Context {
	if req.Allow == nil && len(req.Deny) == 0 {
		return ctx
	}
	return context.WithValue(ctx, policyKey{}, &policy{req.Allow, req.Deny, policyOf(ctx)})
}

// WithAllowed returns a context under which the Allow and Deny of req apply, as well as those of ctx. An
// [Agent] of your own calls its tools under it, so that they apply to its sub-agents. A malformed pattern is
// [ErrInvalid].
func WithAllowed(ctx context.Context, req Request) (context.Context, error) {
	if err := checkPatterns(slices.Concat(req.Allow, req.Deny)); err != nil {
		return ctx, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return withPolicy(ctx, &req), nil
}

// Allowed reports whether the requests that ctx runs inside permit a tool. [Loop] obeys it, and so should
// an [Agent] of your own: see [WithAllowed].
func Allowed(ctx context.Context, name string) bool {
	matches := func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	}
	denies := func(pattern string) bool { return matches(pattern) || toolname.Match(pattern, name) }
	for p := policyOf(ctx); p != nil; p = p.outer {
		if slices.ContainsFunc(p.deny, denies) || p.allow != nil && !slices.ContainsFunc(p.allow, matches) {
			return false
		}
	}
	return true
}

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("the tool name %q: %w", pattern, err)
		}
	}
	return nil
}
