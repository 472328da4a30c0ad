package claudewire

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/seam"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// piece is the start of a content block, or a delta.
type piece struct {
	Type, ID, Name, Text, Thinking, Signature, Data string
	Input                                           json.RawMessage
	PartialJSON                                     string `json:"partial_json"`
	StopReason                                      string `json:"stop_reason"`
}

type usage struct {
	wire.Charge
	Input      *int `json:"input_tokens"`
	Output     int  `json:"output_tokens"`
	CacheRead  int  `json:"cache_read_input_tokens"`
	CacheWrite int  `json:"cache_creation_input_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

type stream struct {
	reply *wire.Reply
	id    string
	// blocks holds nil for a block of a kind that is not part of a message.
	blocks map[int]*wire.Block
}

func read(reply *wire.Reply) wire.EventFunc {
	return (&stream{reply: reply, blocks: map[int]*wire.Block{}}).read
}

func (s *stream) read(data []byte) error {
	if string(data) == wire.Done {
		return wire.ErrEnd
	}
	var event struct {
		Type    string
		Index   int
		Start   piece `json:"content_block"`
		Delta   piece
		Usage   usage
		Message struct {
			ID, Model string
			Usage     usage
		}
	}
	if err := wire.Decode(data, &event); err != nil {
		return err
	}
	switch event.Type {
	case "message_start":
		if len(s.blocks) > 0 && event.Message.ID != s.id { // A gateway began anew, and the first reply stays half written.
			return &provider.Error{Kind: provider.ErrUnavailable, Message: "a second reply began inside the first"}
		}
		s.id, s.reply.Model = event.Message.ID, event.Message.Model
		s.count(event.Message.Usage)
		s.reply.Uncounted = true // The output here is a placeholder.
	case "content_block_start":
		s.blocks[event.Index], s.reply.Uncounted = s.start(event.Start), true
	case "content_block_delta":
		block, started := s.blocks[event.Index]
		if !started {
			return fmt.Errorf("a delta for block %d, which never started", event.Index)
		}
		if block != nil {
			block.Opaque += event.Delta.Signature
			block.Write(event.Delta.Text + event.Delta.Thinking + event.Delta.PartialJSON)
		}
	case "message_delta":
		s.count(event.Usage)
		s.reply.Uncounted = s.reply.Uncounted && event.Usage.Output <= 0
		if event.Delta.StopReason == "schema_enforcement_failed" { // Anthropic says to discard the reply and ask again.
			return &provider.Error{Kind: provider.ErrUnavailable, Message: "the model's output never matched the schema"}
		}
		if event.Delta.StopReason != "" {
			s.reply.Stop = stopReason(event.Delta.StopReason)
		}
	case "message_stop":
		s.reply.Stop = cmp.Or(s.reply.Stop, provider.StopEnd)
		return wire.ErrEnd
	}
	return nil
}

func (s *stream) start(start piece) *wire.Block {
	var block *wire.Block
	switch start.Type {
	case "text":
		block = s.reply.Add(wire.Text)
		block.Write(start.Text)
	case "thinking":
		block = s.reply.Add(wire.Reasoning)
		block.Opaque = start.Signature
		block.Write(start.Thinking)
	case "redacted_thinking":
		block = s.reply.Add(wire.Reasoning)
		block.Opaque = seam.Redacted + start.Data
	case "tool_use":
		block = s.reply.Add(wire.ToolCall)
		block.ID, block.Name = start.ID, start.Name
		if given, _ := wire.ParseObject(start.Input); len(given) > 0 { // A gateway may send the call whole.
			block.Write(string(start.Input))
		}
	}
	return block
}

// count takes the totals so far. An event leaves out, or gives as zero, those that it does not know.
func (s *stream) count(u usage) {
	s.reply.Charged(u.Charge)
	total := &s.reply.Usage
	if u.Input != nil && (*u.Input > 0 || u.CacheRead+u.CacheWrite > 0) {
		total.Input = *u.Input
	}
	total.Output = cmp.Or(u.Output, total.Output)
	total.CacheRead = cmp.Or(u.CacheRead, total.CacheRead)
	total.CacheWrite = cmp.Or(u.CacheWrite, total.CacheWrite)
	total.Reasoning = cmp.Or(u.Details.Thinking, total.Reasoning)
}

func stopReason(reason string) provider.StopReason {
	switch reason {
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		return provider.StopLength
	case "refusal":
		return provider.StopRefusal
	}
	return provider.StopEnd
}
