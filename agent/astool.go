package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool"
)

// maxDepth stops agents that delegate to each other without end.
const maxDepth = 8

type depthKey struct{}

type delegation struct {
	Task string `json:"task" jsonschema:"What to do, with all that is needed: the agent sees nothing else."`
}

// AsTool makes a the tool of another agent, or of a server. The tool takes a task, runs a on it in a fresh
// conversation, and returns the answer. Its cost counts toward the caller's, the caller's Allow and Deny
// apply to it, and a resume goes on inside it. Set spec.ReadOnly, if that is true, to let calls run in parallel.
func AsTool(a Agent, spec tool.Spec) tool.Tool {
	spec.Composite = true
	return tool.New(spec, func(ctx context.Context, in delegation) (string, error) {
		depth, _ := ctx.Value(depthKey{}).(int)
		if depth == maxDepth {
			return "", fmt.Errorf("sub-agents are already %d deep: do this yourself", maxDepth)
		}
		req := Request{Prompt: in.Task}
		for p := policyOf(ctx); p != nil; p = p.outer {
			req.Deny = append(req.Deny, p.deny...)
			if req.Allow == nil {
				req.Allow = p.allow
			}
		}
		res, err := a.Run(context.WithValue(ctx, depthKey{}, depth+1), req)
		switch {
		case err == nil:
			return res.Text, nil
		case provider.Temporary(err) || errors.Is(err, provider.ErrAuth) || errors.Is(err, provider.ErrQuota) ||
			errors.Is(err, provider.ErrModelNotFound) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrInvalid) && in.Task != "":
			// No other task would fare better, and a resume should try again.
			return "", tool.Fatal(err)
		default:
			return "", err
		}
	})
}
