package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const (
	maxParallelCalls = 8
	// maxCallsPerTurn stops a model that repeats one call until its output limit.
	maxCallsPerTurn = 128
	minResultBytes  = 1 << 10
)

// pendingCall is a model's call on its way to a result.
type pendingCall struct {
	ToolCall
	// problem is why the call cannot be run, if it cannot.
	problem error
	result  provider.ToolResult
	// fatal is the error with which it ended the agent's run, if it did.
	fatal error
}

// admit returns a reply as the history may keep it: with ids that are unique, names that are legal,
// arguments that are objects, and no blank parts.
func (s *Session) admit(reply provider.Message) (provider.Message, []pendingCall) {
	message := provider.Message{Role: provider.RoleAssistant, Parts: make([]provider.Part, 0, len(reply.Parts))}
	var calls []pendingCall
	for _, part := range reply.Parts {
		if part.Call != nil {
			kept, call := s.admitCall(*part.Call)
			if kept != *part.Call {
				part.Call = new(kept)
			}
			if len(calls) >= maxCallsPerTurn {
				call.problem = fmt.Errorf("not run: a reply may have at most %d calls", maxCallsPerTurn)
			}
			calls = append(calls, call)
		}
		if part.Call != nil || part.Reasoning != nil || strings.TrimSpace(part.Text) != "" {
			message.Parts = append(message.Parts, part)
		}
	}
	return message, calls
}

func (s *Session) admitCall(call provider.ToolCall) (provider.ToolCall, pendingCall) {
	pending := pendingCall{ToolCall: ToolCall{Arguments: []byte(call.Arguments)}}
	if t := s.asOffered(call.Name); t != nil {
		pending.Spec, pending.Arguments = t.spec, tool.Normalize(t.Tool, pending.Arguments)
	} else {
		names := make([]string, len(s.specs))
		for i, spec := range s.specs {
			names[i] = spec.Name
		}
		pending.problem = fmt.Errorf("there is no tool %.80q; the tools are: [%s]", call.Name, strings.Join(names, ", "))
		call.Name = legalName(call.Name)
		pending.Spec = tool.Spec{Name: call.Name, ReadOnly: true}
	}
	if !isObject(pending.Arguments) {
		if pending.problem == nil {
			pending.problem = fmt.Errorf("%w: they must be one JSON object, and were %.200q", tool.ErrArguments, call.Arguments)
		}
		pending.Arguments = []byte("{}")
	}
	if string(pending.Arguments) != call.Arguments {
		call.Arguments = string(pending.Arguments)
	}
	call.ID = s.transcript.claimID(call.ID)
	pending.ID = call.ID
	pending.result = provider.ToolResult{CallID: call.ID, Name: call.Name, Text: notRunNotice, IsError: true}
	return call, pending
}

// legalName keeps a name that the model made up from failing the next request.
func legalName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "unnamed"
	}
	return name[:min(len(name), 64)]
}

// decline answers calls without running them.
func (s *Session) decline(calls []pendingCall, reason string) {
	for i := range calls {
		calls[i].result.Text = reason
	}
	s.answer(calls)
}

func (s *Session) answer(calls []pendingCall) {
	if len(calls) == 0 {
		return
	}
	parts := make([]provider.Part, len(calls))
	for i := range calls {
		parts[i].Result = new(calls[i].result)
	}
	s.transcript.add(provider.Message{Role: provider.RoleTool, Parts: parts})
}

func (s *Session) runCalls(ctx context.Context, calls []pendingCall) error {
	if limit := s.caller.resultLimit(len(calls)); limit != tool.ResultLimit(ctx) {
		ctx = tool.WithResultLimit(ctx, limit)
	}
	var err error
	for start := 0; start < len(calls) && err == nil; {
		end := start + 1
		joins, scoped := s.placement(ctx, &calls[start], start)
		for joins && end < len(calls) {
			if joins, _ = s.placement(ctx, &calls[end], end); joins {
				end++
			}
		}
		if end-start == 1 && !scoped {
			s.runCall(ctx, &calls[start])
		} else {
			s.runTogether(ctx, calls[start:end], start)
		}
		err, start = fatalOf(calls[start:end]), end
	}
	s.answer(calls)
	if err != nil {
		return err
	}
	switch stalls := s.progress.note(calls); stalls {
	case s.progress.limit:
		return fmt.Errorf("%w: %d turns in a row brought only errors and results seen before", ErrStuck, stalls)
	case (s.progress.limit + 1) / 2:
		warn(ctx, s.loop.name(), "%d turns in a row brought nothing new", stalls)
		s.transcript.say(stallNotice)
	}
	return nil
}

func (s *Session) runTogether(ctx context.Context, calls []pendingCall, offset int) {
	slots := make(chan struct{}, maxParallelCalls)
	var group sync.WaitGroup
	for i := range calls {
		ctx := callScope(ctx, offset+i)
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			s.runCall(ctx, &calls[i])
		})
	}
	group.Wait()
}

// fatalOf prefers a failure to a pause, since an answer would not fix it.
func fatalOf(calls []pendingCall) error {
	var errs []error
	for i := range calls {
		if calls[i].fatal != nil {
			errs = append(errs, calls[i].fatal)
		}
	}
	paused := func(err error) bool { return errors.Is(err, runs.ErrPaused) }
	if slices.ContainsFunc(errs, func(err error) bool { return !paused(err) }) {
		errs = slices.DeleteFunc(errs, paused)
	}
	return errors.Join(errs...)
}

func (s *Session) runCall(ctx context.Context, call *pendingCall) {
	defer runs.Recover(&call.fatal) // From middleware or an observer: a tool's own is an error by now.
	var result tool.Result
	var err error
	if call.problem != nil {
		result, err = runs.Do(ctx, call.record(ctx, runs.Idempotent), func(context.Context) (tool.Result, error) { return tool.Result{}, call.problem })
	} else {
		result, err = s.Tool(ctx, call.ToolCall)
	}
	if err == nil {
		call.result.Text, call.result.Data, call.result.IsError = result.Text, result.Data, false
		for _, f := range result.Files {
			call.result.Files = append(call.result.Files, provider.File(f))
		}
		return
	}
	if IsFatal(ctx, err) {
		call.fatal = err
		if cause := ctx.Err(); cause != nil && !errors.Is(err, cause) {
			call.fatal = errors.Join(cause, err)
		}
	}
	// The bound is fixed, since a resume must give the same text whatever the window is then.
	call.result.Text = shorten(runs.Redact(ctx, err.Error()), tool.DefaultResultLimit)
}

func (c *ToolCall) record(ctx context.Context, effect runs.Effect) runs.Call {
	call := runs.Call{Name: c.Spec.Name, Kind: runs.KindTool, Effect: effect, Input: c.Arguments, Retry: c.Retry}
	if id := c.ID; metrics.ObserverFrom(ctx) != nil {
		call.Describe = func(e *metrics.Event) { e.CallID = id }
	}
	return call
}

// callTool is the innermost [ToolFunc].
func (s *Session) callTool(ctx context.Context, call ToolCall) (tool.Result, error) {
	t := s.find(call.Spec.Name)
	if t == nil {
		t = s.asOffered(call.Spec.Name) // The journal may have the result of one that is gone.
	}
	if t == nil {
		return tool.Result{}, fmt.Errorf("there is no tool %q", call.Spec.Name)
	}
	if err := s.heedRecordedQuestion(ctx, call); err != nil {
		return tool.Result{}, err
	}
	record := call.record(ctx, t.spec.Effect())
	record.Keyed = t.spec.Idempotent && !t.spec.ReadOnly
	return runs.Do(ctx, record, func(ctx context.Context) (tool.Result, error) {
		result, err := t.Call(ctx, call.Arguments)
		limit := tool.ResultLimit(ctx)
		if err != nil {
			if text := runs.Redact(ctx, err.Error()); len(text) > limit {
				err = &clippedError{err, shorten(text, limit)}
			}
			return tool.Result{}, err
		}
		if result.Text = runs.Redact(ctx, result.Text); len(result.Text) > limit {
			warn(ctx, t.spec.Name, "the result of %s was clipped from %d bytes to %d", t.spec.Name, len(result.Text), limit)
			result = tool.Result{Text: shorten(result.Text, limit), Files: result.Files}
		}
		if result.Data != nil && !json.Valid(result.Data) {
			return tool.Result{}, tool.Fatal(fmt.Errorf("tool %s returned Data that is not JSON", t.spec.Name))
		}
		if len(result.Files) > 0 {
			result = screenFiles(ctx, t.spec.Name, result, s.caller.info, s.roomForFiles())
		}
		return result, nil
	})
}

type clippedError struct {
	err  error
	text string
}

func (e *clippedError) Error() string { return e.text }
func (e *clippedError) Unwrap() error { return e.err }

// shorten keeps the start and the end of a text, where a listing and a failed command have what matters.
func shorten(text string, limit int) string {
	const markerBytes = 100
	if len(text) <= limit {
		return text
	}
	return clip.Middle(text, (limit-markerBytes)*2/3, (limit-markerBytes)/3, " here: ask for less at a time")
}
