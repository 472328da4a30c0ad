package claudecode

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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
)

// stream reads the program's standard output, which has an event a line.
type stream struct {
	ctx   context.Context
	name  string
	task  *agent.Task
	tools *bridge
	// allowed is what the program was started with.
	allowed allowance
	line    []byte
	// stray is the start of what was printed and is no event.
	stray string

	conversation string
	transcript   transcript
	turns        int
	// earlier and latest are the tokens of the model calls, for when no result totals them.
	earlier, latest metrics.Usage
	model           string
	// replying is set while a reply streams. unreadBytes counts the tool results since the last one.
	replying    bool
	unreadBytes int
	// tethered says that the program ends if this process does.
	tethered bool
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
	Error        string                          `json:"error"`
	Attempt      int                             `json:"attempt"`
	DelayMillis  float64                         `json:"retry_delay_ms"`
	Servers      []struct{ Name, Status string } `json:"mcp_servers"`
	Message      struct {
		ID      string
		Content content
	}
	Event struct {
		Type    string
		Message struct {
			Model string
			Usage usage
		}
		Usage usage
		Delta struct{ Text, Thinking string }
	}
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

func (s *stream) retry(e *event) error {
	runs.Emit(s.ctx, metrics.Event{
		Kind: metrics.Retry, Name: s.name, Number: e.Attempt, Duration: time.Duration(e.DelayMillis) * time.Millisecond, Err: apiError(e.Error, e.Error),
	})
	return nil
}

func (s *stream) progress(e *event) error {
	switch delta := e.Event.Delta; {
	case e.Event.Type == "message_start":
		s.turns++
		if s.replying { // The reply before this one was lost, and may be billed in full.
			s.latest.Output = max(s.latest.Output, s.allowed.output)
		}
		s.model, s.replying, s.unreadBytes = cmp.Or(e.Event.Message.Model, s.model), true, 0
		s.earlier, s.latest = s.earlier.Add(s.latest), e.Event.Message.Usage.tokens()
		runs.Emit(s.ctx, metrics.Event{Kind: metrics.Turn, Name: s.name, Number: s.turns})
		return s.journalRisk()
	case e.Event.Type == "message_delta":
		s.latest.Output, s.replying = e.Event.Usage.Output, false
		return s.journalRisk()
	case delta.Text != "":
		runs.Emit(s.ctx, metrics.Event{Kind: metrics.TextDelta, Name: s.name, Text: delta.Text})
	case delta.Thinking != "":
		runs.Emit(s.ctx, metrics.Event{Kind: metrics.ReasoningDelta, Name: s.name, Text: delta.Thinking})
	}
	return nil
}

func (s *stream) reply(e *event) error {
	if s.failure = e.Error; e.Error != "" {
		return nil // The program wrote this message, not the model.
	}
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "tool_use":
			call := &provider.ToolCall{ID: b.ID, Name: strings.TrimPrefix(b.Name, toolPrefix), Arguments: "{}"}
			if bytes.HasPrefix(b.Input, []byte("{")) {
				call.Arguments = string(b.Input)
			}
			s.transcript.call(e.Message.ID, call, call.Name == b.Name && b.Name != outputTool)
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
		s.unreadBytes += len(result.Text)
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
	return s.journalRisk()
}
