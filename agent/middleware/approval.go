package middleware

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const (
	approvalName = "approve_tools"
	// maxAskedAhead is how far into a reply's calls questions are put before their turn.
	maxAskedAhead = 32
)

// Approval pauses the run before each call of the named tools, until a person answers with a runs.Decision.
// A name may be in any case, and have the wildcards of path.Match; one that matches no tool gives a warning.
// The pause's Detail holds the arguments. A denial, with its reason, goes back to the model. Several calls of
// one reply wait together, and run in their order.
//
// List it before [ToolRetry]. It needs a run: outside one, such a call fails the request with runs.ErrNoRun.
// A sub-agent needs an Approval of its own.
func Approval(tools ...string) agent.Middleware {
	chosen := names(slices.Clone(tools))
	return func(_ context.Context, s *agent.Session) error {
		a := &approver{session: s, chosen: chosen, nextTool: s.Tool, nextModel: s.Model}
		s.Tool, s.Model = a.call, a.generate
		return chosen.check(approvalName)
	}
}

type approver struct {
	session   *agent.Session
	chosen    names
	nextTool  agent.ToolFunc
	nextModel agent.ModelFunc
	checked   bool
}

// generate looks for misspelt names, which it can only once every middleware has added its tools.
func (a *approver) generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if !a.checked && len(a.session.Tools) > 0 {
		for _, pattern := range a.chosen {
			if !slices.ContainsFunc(a.session.Tools, func(t tool.Tool) bool { return names{pattern}.match(t.Spec().Name) }) {
				warn(ctx, approvalName, "%q is to be approved, but this agent has no such tool", pattern)
			}
		}
	}
	a.checked = true
	return a.nextModel(ctx, req)
}

func (a *approver) call(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
	if !a.chosen.match(call.Spec.Name) {
		return a.nextTool(ctx, call)
	}
	history := a.session.History()
	calls := history[len(history)-1].Calls()
	index := slices.IndexFunc(calls, func(c provider.ToolCall) bool { return c.ID == call.ID })
	err := approve(ctx, index, call.Spec.Name, string(call.Arguments))
	switch {
	case err == nil:
		return a.nextTool(ctx, call)
	case errors.Is(err, runs.ErrDenied):
		return tool.Result{}, fmt.Errorf("not run: %w", err)
	case errors.Is(err, runs.ErrNoRun):
		return tool.Result{}, tool.Fatal(err)
	case errors.Is(err, runs.ErrPaused) && !call.Spec.ReadOnly:
		a.askAhead(ctx, calls, index)
	}
	return tool.Result{}, err
}

// askAhead puts the questions of later calls now, since the loop stops at the first that waits. Each comes to
// the same position when its turn is. Read-only calls run side by side in scopes of their own, and ask there.
func (a *approver) askAhead(ctx context.Context, calls []provider.ToolCall, waiting int) {
	for i := waiting + 1; i < min(len(calls), maxAskedAhead); i++ {
		call := calls[i]
		t := findTool(a.session, call.Name)
		// Empty arguments may stand for malformed ones, and that call will never run.
		if t != nil && !t.Spec().ReadOnly && a.chosen.match(call.Name) && agent.Allowed(ctx, call.Name) && strings.TrimSpace(call.Arguments) != "{}" {
			_ = approve(ctx, i, call.Name, call.Arguments) // The answer counts when the call's turn comes.
		}
	}
}

func approve(ctx context.Context, index int, name, arguments string) error {
	return runs.Approve(ctx, runs.Question{Name: fmt.Sprintf("approve-%d", index+1), Text: "Allow this call of " + name + "?", Detail: arguments})
}
