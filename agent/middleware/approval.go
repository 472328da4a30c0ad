package middleware

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/internal/question"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

const (
	approvalName = "approve_tools"
	// maxAskedAhead is how far into a reply's calls questions are put before their turn.
	maxAskedAhead = 32
)

// Approval pauses the run before each call of the named tools, until a person answers with a runs.Decision.
// A name may be in any case, and have the wildcards of path.Match; one that matches no tool gives a warning.
// The pause's Tool has the call's name, arguments and id, and its Detail the arguments as text. A denial, with its
// reason, goes back to the model. Several calls of one reply wait together, and run in their order.
//
// List it before [ToolRetry]. It needs a run: outside one, such a call fails the request with runs.ErrNoRun.
// A sub-agent needs an Approval of its own.
func Approval(tools ...string) agent.Middleware {
	return approval(func(agent.ToolCall) bool { return true }, tools)
}

// ApprovalIf is [Approval] for only those calls of the named tools for which needed reports true, such as
// payments above some amount. With no names, it sees the calls of every tool.
//
// The arguments have not yet been checked against the tool's schema, so report true for any that you cannot read.
// needed may be called concurrently, and more than once for a call. Its answer must depend on the call alone.
func ApprovalIf(needed func(agent.ToolCall) bool, tools ...string) agent.Middleware {
	if len(tools) == 0 {
		tools = []string{"*"}
	}
	return approval(needed, tools)
}

func approval(needed func(agent.ToolCall) bool, tools []string) agent.Middleware {
	chosen := names(slices.Clone(tools))
	return func(_ context.Context, s *agent.Session) error {
		if needed == nil {
			return fmt.Errorf("%w: %s: ApprovalIf needs a function", agent.ErrInvalid, approvalName)
		}
		a := &approver{session: s, chosen: chosen, needed: needed, nextTool: s.Tool, nextModel: s.Model}
		s.Tool, s.Model = a.call, a.generate
		return chosen.check(approvalName)
	}
}

type approver struct {
	session   *agent.Session
	chosen    names
	needed    func(agent.ToolCall) bool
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
	index := a.indexOf(call)
	if !a.asks(ctx, index, call) || !question.Recorded(ctx, index) && hasRun(ctx, call) {
		return a.nextTool(ctx, call)
	}
	err := approve(ctx, index, call)
	switch {
	case err == nil:
		return a.nextTool(question.WithApproval(ctx, a.session, call.ID), call)
	case errors.Is(err, runs.ErrPaused) && !call.Spec.ReadOnly:
		a.askAhead(ctx, a.calls(), index)
	}
	return tool.Result{}, err
}

// askAhead puts the questions of later calls now, since the loop stops at the first that waits. Each comes to
// the same position when its turn is. Read-only calls run side by side in scopes of their own, and ask there.
func (a *approver) askAhead(ctx context.Context, calls []provider.ToolCall, waiting int) {
	for i := waiting + 1; i < min(len(calls), maxAskedAhead); i++ {
		t := findTool(a.session, calls[i].Name)
		// Empty arguments may stand for malformed ones, and that call will never run.
		if t == nil || t.Spec().ReadOnly || !agent.Allowed(ctx, calls[i].Name) || strings.TrimSpace(calls[i].Arguments) == "{}" {
			continue
		}
		if call := (agent.ToolCall{ID: calls[i].ID, Spec: t.Spec(), Arguments: []byte(calls[i].Arguments)}); a.asks(ctx, i, call) {
			_ = approve(ctx, i, call) // The answer counts when the call's turn comes.
		}
	}
}

// calls returns those of the reply that is being answered.
func (a *approver) calls() []provider.ToolCall {
	history := a.session.History()
	return history[len(history)-1].Calls()
}

func (a *approver) indexOf(call agent.ToolCall) int {
	return slices.IndexFunc(a.calls(), func(c provider.ToolCall) bool { return c.ID == call.ID })
}

// asks is true for a question that was put before a deploy changed the rule, or a denied call would then run.
func (a *approver) asks(ctx context.Context, index int, call agent.ToolCall) bool {
	return !question.Approved(ctx, a.session, call.ID) && (question.Recorded(ctx, index) || a.chosen.match(call.Spec.Name) && a.needed(call))
}

// hasRun reports a call that finished before a deploy made it need approval.
func hasRun(ctx context.Context, call agent.ToolCall) bool {
	var arguments bytes.Buffer
	recorded, _ := driver.Next(ctx, call.Spec.Name)
	return recorded.Finished && json.Compact(&arguments, call.Arguments) == nil && bytes.Equal(recorded.Input, arguments.Bytes())
}

func approve(ctx context.Context, index int, call agent.ToolCall) error {
	return question.Ask(ctx, index, runs.ToolCall{ID: call.ID, Name: call.Spec.Name, Arguments: call.Arguments})
}
