package geminiwire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

const maxEventBytes = 16 << 20

var otherField = regexp.MustCompile(`^(event|id|retry)?:`)

// frames reads server-sent events of one line each. Google reports a failure in mid-stream as bare JSON after them.
func frames(body io.Reader, handle wire.EventFunc) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	var bare []byte
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		data, isEvent := bytes.CutPrefix(line, []byte("data:"))
		if data = bytes.TrimSpace(data); isEvent && len(data) > 0 {
			if err := handle(data); err != nil {
				return err
			}
		} else if !isEvent && !otherField.Match(line) && len(bare) < maxEventBytes {
			bare = append(bare, line...)
		}
	}
	if err := lines.Err(); err != nil || len(bare) == 0 {
		return cmp.Or(err, io.EOF)
	}
	if bare[0] == '<' {
		return &provider.Error{Kind: provider.ErrModelNotFound, Message: "the server answered with a web page; check the base URL"}
	}
	var events []json.RawMessage // A proxy that drops "alt=sse" brings the whole stream as an array.
	if json.Unmarshal(bare, &events) != nil {
		events = []json.RawMessage{bare}
	}
	for _, event := range events {
		if err := handle(event); err != nil {
			return err
		}
	}
	return io.EOF
}

type part struct {
	Text, ThoughtSignature string
	Thought                bool
	FunctionCall           *struct {
		ID, Name string
		Args     json.RawMessage
	}
}

type chunk struct {
	Candidates []struct {
		Content      struct{ Parts []part }
		FinishReason string
	}
	PromptFeedback struct{ BlockReason string }
	ModelVersion   string
	UsageMetadata  struct {
		PromptTokenCount, CachedContentTokenCount, ToolUsePromptTokenCount, CandidatesTokenCount, ThoughtsTokenCount int
	}
}

type stream struct {
	reply *wire.Reply
	// open is the block that more text of its kind goes on.
	open   *wire.Block
	called bool
}

func read(reply *wire.Reply) wire.EventFunc { return (&stream{reply: reply}).read }

func (s *stream) read(data []byte) error {
	if string(data) == wire.Done {
		return wire.ErrEnd
	}
	var event chunk
	if err := wire.Decode(data, &event); err != nil {
		return err
	}
	s.reply.Model = cmp.Or(strings.TrimPrefix(event.ModelVersion, "models/"), s.reply.Model)
	// The counts are totals so far. The prompt's includes the cache, and the candidates' leaves out the thoughts.
	if u := event.UsageMetadata; u.PromptTokenCount > 0 {
		s.reply.Usage = metrics.Usage{
			Input: u.PromptTokenCount - u.CachedContentTokenCount + u.ToolUsePromptTokenCount, CacheRead: u.CachedContentTokenCount,
			Output: u.CandidatesTokenCount + u.ThoughtsTokenCount, Reasoning: u.ThoughtsTokenCount,
		}
		s.reply.Apart = u.ThoughtsTokenCount
	}
	if event.PromptFeedback.BlockReason != "" {
		s.reply.Stop = provider.StopRefusal
	}
	counted := event.UsageMetadata.PromptTokenCount > 0 && event.UsageMetadata.CandidatesTokenCount > 0
	s.reply.Uncounted = s.reply.Uncounted && !counted
	if len(event.Candidates) == 0 {
		return nil
	}
	for _, part := range event.Candidates[0].Content.Parts {
		s.add(part)
		if !counted && (part.FunctionCall != nil || part.Text != "" && !part.Thought) {
			s.reply.Uncounted = true
		}
	}
	return s.finish(event.Candidates[0].FinishReason)
}

func (s *stream) add(p part) {
	if p.ThoughtSignature != "" {
		opaque, _ := json.Marshal(signed{p.ThoughtSignature}) // A string cannot fail.
		s.reply.Add(wire.Reasoning).Opaque = string(opaque)
	}
	if call := p.FunctionCall; call != nil {
		block := s.reply.Add(wire.ToolCall)
		block.ID, block.Name, s.open, s.called = call.ID, call.Name, nil, true
		if wire.Present(call.Args) {
			block.Write(string(call.Args))
		}
		return
	}
	kind := wire.Text
	if p.Thought {
		kind = wire.Reasoning
	}
	if p.Text != "" {
		if s.open == nil || s.open.Kind != kind {
			s.open = s.reply.Add(kind)
		}
		s.open.Write(p.Text)
	}
}

func (s *stream) finish(reason string) error {
	if reason == "UNEXPECTED_TOOL_CALL" && s.called { // The caller can tell the model that it has no such tool.
		reason = "STOP"
	}
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP":
		s.reply.Stop = cmp.Or(s.reply.Stop, provider.StopEnd)
	case "MAX_TOKENS", "CONTINUATION":
		s.reply.Stop = provider.StopLength
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MALFORMED_RESPONSE", "OTHER":
		return &provider.Error{Kind: provider.ErrUnavailable, Message: "the model's reply broke off: " + reason} // Another attempt may do better.
	case "MISSING_THOUGHT_SIGNATURE":
		return &provider.Error{Kind: provider.ErrInvalidRequest, Message: "the history lacks a thought signature"}
	default: // The rest are filters: SAFETY, RECITATION, BLOCKLIST and more.
		s.reply.Stop = provider.StopRefusal
	}
	return nil
}
