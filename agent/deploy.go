package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/agent/internal/question"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

// On a resume, a recorded reply stands as long as it was given to the same messages, in the same schema.
var (
	_ driver.Keeper = modelInput{}
	_ driver.Keeper = taskRecord{}
)

// Keeps reports whether the request differs from the recorded one only in how the agent is set up.
func (in modelInput) Keeps(call driver.Call) (changed string, keeps bool) {
	messagesDigest, settingsDigest, _ := strings.Cut(call.Hash, ".")
	was, now := recordedSettings(in.ctx, call.Hash), &in.chain.settings
	switch {
	case !in.hasMessages(messagesDigest):
		return "", false
	case settingsDigest == in.chain.settingsDigest:
		return "", true
	case was == nil || marshal(was.Output) != runs.Redact(in.ctx, marshal(now.Output)):
		return "", false
	case was.System != runs.Redact(in.ctx, now.System):
		return "the system prompt", true
	case marshal(was.Tools) != runs.Redact(in.ctx, marshal(now.Tools)):
		return "the list of tools", true
	}
	return "a setting of the model", true
}

// Keeps reports whether the task differs from the recorded one only in its system prompt and tools.
func (t taskRecord) Keeps(call driver.Call) (changed string, keeps bool) {
	var was taskRecord
	if json.Unmarshal(call.Input, &was) != nil {
		return "", false
	}
	if changed = "the list of tools"; was.System != t.System {
		changed = "the system prompt"
	}
	t.System, t.Tools, t.BuiltIn = was.System, was.Tools, was.BuiltIn
	return changed, marshal(was) == marshal(t)
}

func recordedSettings(ctx context.Context, hash string) *settings {
	_, digest, _ := strings.Cut(hash, ".")
	record, _ := recorded(ctx, digest) // Without it, nothing is known of the settings.
	return record.Settings
}

// callModel is the innermost [ModelFunc]. It notes if the reply was recorded under other settings.
func (s *Session) callModel(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	resp, err := s.generate(ctx, req)
	s.noteFormerSettings(ctx)
	return resp, err
}

func (s *Session) noteFormerSettings(ctx context.Context) {
	if call, ok := driver.Latest(ctx, "model"); ok && !strings.HasSuffix(call.Hash, s.caller.chain.settingsDigest) {
		s.former = recordedSettings(ctx, call.Hash)
	}
}

// formerTool is a tool as it was offered before a deploy changed or removed it. The arguments of a recorded call
// are read by its schema, so that the history stays what it was.
type formerTool struct{ spec tool.Spec }

func (t formerTool) Spec() tool.Spec { return t.spec }

func (t formerTool) Call(context.Context, json.RawMessage) (tool.Result, error) {
	return tool.Result{}, fmt.Errorf("there is no longer a tool %q", t.spec.Name)
}

// asOffered returns the tool of that name as the turn's reply knew it, with the spec under which it is called now.
func (s *Session) asOffered(name string) *offeredTool {
	now := s.find(name)
	if s.former == nil {
		return now
	}
	at := slices.IndexFunc(s.former.Tools, func(t provider.Tool) bool { return t.Name == name })
	if at < 0 || now != nil && bytes.Equal(now.spec.Schema, s.former.Tools[at].Schema) {
		return now
	}
	was := formerTool{tool.Spec{Name: name, Description: s.former.Tools[at].Description, Schema: s.former.Tools[at].Schema}}
	if now != nil {
		return &offeredTool{was, now.spec}
	}
	return &offeredTool{was, was.spec}
}

// placement says whether the call at index joins its neighbours, and whether it needs a scope of its own even without
// any. A call that began before a deploy keeps its position, whatever has become of its tool and of those beside it.
func (s *Session) placement(ctx context.Context, call *pendingCall, index int) (joins, scoped bool) {
	if s.former != nil {
		if _, begun := driver.Next(callScope(ctx, index), call.Spec.Name); begun {
			return true, true
		}
		if _, begun := driver.Next(ctx, call.Spec.Name); begun {
			return false, false
		}
	}
	return call.Spec.ReadOnly, false
}

// heedRecordedQuestion keeps a denied or waiting call from running after a deploy has removed its approval.
func (s *Session) heedRecordedQuestion(ctx context.Context, call ToolCall) error {
	history := s.History()
	if runs.ID(ctx) == "" || len(history) == 0 || question.Approved(ctx, s, call.ID) {
		return nil
	}
	index := slices.IndexFunc(history[len(history)-1].Calls(), func(c provider.ToolCall) bool { return c.ID == call.ID })
	if index < 0 || !question.Recorded(ctx, index) {
		return nil
	}
	return question.Ask(ctx, index, runs.ToolCall{ID: call.ID, Name: call.Spec.Name, Arguments: call.Arguments})
}

func callScope(ctx context.Context, index int) context.Context {
	return runs.Scope(ctx, strconv.Itoa(index+1))
}
