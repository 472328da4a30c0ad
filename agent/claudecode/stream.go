package claudecode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxLineBytes = 32 << 20
	// outputTool is the program's own way to take an answer that has a schema.
	outputTool = "StructuredOutput"
	// syntheticModel is named in the replies that the program writes itself.
	syntheticModel = "<synthetic>"
)

// stream reads the program's standard output, which has an event a line.
type stream struct {
	ctx   context.Context
	name  string
	task  *agent.Task
	tools *bridge
	meter *meter
	// systemFile, if there is one, is removed as soon as the program has read it, so that a kill leaves none.
	systemFile string
	line       []byte
	// stray is the start of what was printed and is no event.
	stray string

	conversation string
	transcript   transcript
	turns        int
	// replyID is that of the latest reply to begin.
	replyID string
	// warned says that the observers know of a server that reports no usage.
	warned bool
	// failure is the program's code for the last error from the API.
	failure string
	result  *result
}

type header struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Parent is set on the events of the program's own sub-agents.
	Parent string `json:"parent_tool_use_id"`
}

type event struct {
	header
	Conversation string                          `json:"session_id"`
	Status       string                          `json:"status"`
	Error        string                          `json:"error"`
	Attempt      int                             `json:"attempt"`
	DelayMillis  float64                         `json:"retry_delay_ms"`
	Servers      []struct{ Name, Status string } `json:"mcp_servers"`
	Abandoned    *abandoned                      `json:"abandoned_blocks"`
	Message      struct {
		envelope
		Content content
	}
	Event struct {
		Type    string
		Message envelope
		Usage   usage
		Block   struct{ Type, Name string } `json:"content_block"`
		Delta   struct {
			Text, Thinking string
			Arguments      string `json:"partial_json"`
			Stop           string `json:"stop_reason"`
		}
	}
}

// envelope is what a reply has beside its content.
type envelope struct {
	ID, Model string
	Usage     usage
	Stop      string `json:"stop_reason"`
}

// abandoned marks a reply that broke off. The program keeps its blocks before From.
type abandoned struct {
	From int `json:"from_block_index"`
}

type block struct {
	Type, Text, Thinking, ID, Name string
	Input                          json.RawMessage
	CallID                         string `json:"tool_use_id"`
	IsError                        bool   `json:"is_error"`
	Content                        content
}

// content is a list of blocks, or a string that stands for one.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (s *stream) Write(p []byte) (_ int, err error) {
	defer runs.Recover(&err) // From an observer, on a goroutine of the executor.
	for piece := range bytes.Lines(p) {
		if s.line = append(s.line, piece...); len(s.line) > maxLineBytes {
			return 0, fmt.Errorf("a line of its output is longer than %d MiB", maxLineBytes>>20)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if err := s.read(bytes.TrimSpace(bytes.TrimPrefix(s.line, []byte("\ufeff")))); err != nil {
			return 0, err
		}
		s.line = s.line[:0]
	}
	return len(p), nil
}

// read decodes only the kinds of event that it uses, since later versions add others.
func (s *stream) read(line []byte) error {
	var h header
	if json.Unmarshal(line, &h) != nil {
		if len(line) > 0 && len(s.stray) < logBytes {
			s.stray += clip.Start(string(line), logBytes) + "\n"
		}
		return nil
	}
	var handle func(*event) error
	switch {
	case h.Parent != "":
		return nil
	case h.Type == "result":
		return s.finish(line)
	case h.Type == "system" && h.Subtype == "init":
		handle = s.begin
	case h.Type == "system" && h.Subtype == "api_retry":
		handle = s.retry
	case h.Type == "system" && h.Subtype == "status":
		handle = s.status
	case h.Type == "stream_event":
		handle = s.progress
	case h.Type == "assistant":
		handle = s.reply
	case h.Type == "user":
		handle = s.toolResults
	default:
		return nil
	}
	var e event
	if err := json.Unmarshal(line, &e); err != nil {
		return fmt.Errorf("its %s event cannot be read: %w", h.Type, err)
	}
	return handle(&e)
}

func (s *stream) begin(e *event) error {
	s.conversation = e.Conversation
	if s.systemFile != "" {
		_ = os.Remove(s.systemFile) // It is tried again at the end.
	}
	if s.tools.listener == nil {
		return nil
	}
	status := "missing"
	for _, server := range e.Servers {
		if server.Name == serverName {
			status = server.Status
		}
	}
	if status != "connected" {
		return fmt.Errorf("it has no tools to work with: the status of their MCP server is %q. A proxy or a managed policy may keep it from 127.0.0.1", status)
	}
	return nil
}

func (s *stream) status(e *event) error {
	switch e.Status {
	case "requesting":
		return s.meter.request()
	case "compacting":
		return s.meter.compacting()
	}
	return nil
}

func (s *stream) retry(e *event) error {
	err := s.meter.retrying()
	runs.Emit(s.ctx, metrics.Event{
		Kind: metrics.Retry, Name: s.name, Number: e.Attempt, Duration: time.Duration(e.DelayMillis) * time.Millisecond, Err: apiError(e.Error, e.Error),
	})
	return err
}

func (s *stream) progress(e *event) error {
	delta := e.Event.Delta
	s.meter.streamed(len(delta.Text) + len(delta.Thinking) + len(delta.Arguments))
	switch {
	case e.Event.Type == "message_start":
		return s.replyBegins(e.Event.Message)
	case e.Event.Block.Type == "tool_use":
		return s.meter.toolNamed(e.Event.Block.Name)
	case e.Event.Type == "message_delta" && delta.Stop != "": // The program makes one up, with no reason, for a failed reply.
		return s.replyEnds(e.Event.Usage, delta.Stop)
	case e.Event.Type == "message_stop":
		return s.meter.replyStops(e.Abandoned)
	case delta.Text != "":
		runs.Emit(s.ctx, metrics.Event{Kind: metrics.TextDelta, Name: s.name, Text: delta.Text})
	case delta.Thinking != "":
		runs.Emit(s.ctx, metrics.Event{Kind: metrics.ReasoningDelta, Name: s.name, Text: delta.Thinking})
	}
	return nil
}

func (s *stream) replyBegins(reply envelope) error {
	s.turns, s.replyID = s.turns+1, reply.ID
	err := s.meter.replyBegins(reply.Model, reply.Usage)
	runs.Emit(s.ctx, metrics.Event{Kind: metrics.Turn, Name: s.name, Number: s.turns})
	return err
}

func (s *stream) replyEnds(final usage, stop string) error {
	counted, err := s.meter.replyEnds(final, stop == "max_tokens")
	if !counted && !s.warned && runs.Budgeted(s.ctx) {
		s.warned = true
		runs.Warnf(s.ctx, "the server of %s did not report its usage, so the budget is charged the most that each call could have used", Name)
	}
	return err
}

func (s *stream) reply(e *event) error {
	if s.failure = e.Error; e.Error != "" {
		return nil // The program wrote this message, not the model.
	}
	if whole := e.Message.envelope; whole.Stop != "" && whole.ID != s.replyID && whole.Model != syntheticModel { // It was not streamed.
		if err := errors.Join(s.replyBegins(whole), s.replyEnds(whole.Usage, whole.Stop)); err != nil {
			return err
		}
	}
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "tool_use":
			call := &provider.ToolCall{ID: b.ID, Name: strings.TrimPrefix(b.Name, toolPrefix), Arguments: "{}"}
			if bytes.HasPrefix(b.Input, []byte("{")) {
				call.Arguments = string(b.Input)
			}
			s.transcript.call(e.Message.ID, call, call.Name == b.Name && b.Name != outputTool)
			if err := s.meter.toolCalled(b.Name); err != nil {
				return err
			}
		case b.Type == "text" && strings.TrimSpace(b.Text) != "":
			s.transcript.add(e.Message.ID, provider.Part{Text: b.Text})
		}
	}
	return nil
}

func (s *stream) toolResults(e *event) error {
	for _, b := range e.Message.Content {
		call := s.transcript.calls[b.CallID]
		if call == nil {
			continue
		}
		var texts []string
		for _, part := range b.Content {
			texts = append(texts, cmp.Or(part.Text, "["+part.Type+"]"))
		}
		result := &call.result
		result.Text, result.IsError = strings.Join(texts, "\n"), b.IsError
		unmetered := 0 // The bridge has told the meter of its own.
		if call.builtIn {
			unmetered = resultTokens(result.Text)
		}
		if err := s.meter.returned(unmetered, b.IsError); err != nil {
			return err
		}
		if !call.builtIn {
			if len(texts) > 0 && !b.IsError {
				result.Data = s.tools.takeData(result.Name, texts[0])
			}
			continue
		}
		if err := s.task.RecordCall(s.ctx, json.RawMessage(call.arguments), *result); err != nil {
			return err
		}
	}
	return nil
}
