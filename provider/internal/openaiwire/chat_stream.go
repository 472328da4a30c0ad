package openaiwire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

type chatChunk struct {
	Choices []struct {
		Delta chatDelta
		// Message comes from a server that ignored the request to stream.
		Message      *chatDelta
		FinishReason string `json:"finish_reason"`
		Error        json.RawMessage
	}
	Object, Model string
	Usage         *chatUsage
	Groq          struct{ Usage *chatUsage } `json:"x_groq"`
}

type chatUsage struct {
	wire.Charge
	Prompt        int           `json:"prompt_tokens"`
	Output        int           `json:"completion_tokens"`
	Total         int           `json:"total_tokens"`
	PromptDetails promptDetails `json:"prompt_tokens_details"`
	OutputDetails outputDetails `json:"completion_tokens_details"`
	// Mistral, DeepSeek and Moonshot each have a name of their own for PromptDetails.Cached.
	MistralCached  int `json:"num_cached_tokens"`
	DeepSeekCached int `json:"prompt_cache_hit_tokens"`
	MoonshotCached int `json:"cached_tokens"`
}

type chatDelta struct {
	Content chatContent
	Refusal string
	chatReasoning
	ToolCalls []struct {
		Index    int
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
		// Extra is where Gemini keeps the signature of a call.
		Extra json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
}

// chatContent is a string or, from Mistral's reasoning models, a list of pieces.
type chatContent struct{ text, thinking string }

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] == '"' && bytes.IndexByte(data, '\\') < 0 && utf8.Valid(data) { // As most of a stream is.
		c.text = string(data[1 : len(data)-1])
		return nil
	}
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var pieces []struct {
		Text     string
		Thinking []struct{ Text string }
	}
	err := json.Unmarshal(data, &pieces)
	var text, thinking strings.Builder
	for _, piece := range pieces {
		text.WriteString(piece.Text)
		for _, thought := range piece.Thinking {
			thinking.WriteString(thought.Text)
		}
	}
	c.text, c.thinking = text.String(), thinking.String()
	return err
}

type chatStream struct {
	reply *wire.Reply
	// calls holds the latest call at each index.
	calls   map[int]*wire.Block
	details []map[string]json.RawMessage
	refused bool
}

func readChat(reply *wire.Reply) wire.EventFunc {
	return (&chatStream{reply: reply, calls: map[int]*wire.Block{}}).read
}

func (s *chatStream) read(event []byte) error {
	if string(event) == wire.Done {
		s.finish("")
		return wire.ErrEnd
	}
	var chunk chatChunk
	if err := wire.Decode(event, &chunk); err != nil {
		return err
	}
	s.reply.Model = cmp.Or(chunk.Model, s.reply.Model)
	if usage := cmp.Or(chunk.Usage, chunk.Groq.Usage); usage != nil {
		defer s.count(usage) // It covers this chunk too.
	}
	for _, choice := range chunk.Choices {
		if wire.Present(choice.Error) {
			return wire.Reported(choice.Error)
		} else if choice.FinishReason == "error" {
			return wire.Reported("the model stopped with an error")
		}
		s.add(cmp.Or(choice.Message, &choice.Delta))
		if choice.FinishReason != "" {
			s.finish(choice.FinishReason)
		}
	}
	if chunk.Object == "chat.completion" && (len(chunk.Choices) == 0 || chunk.Choices[0].Message != nil) { // Snowflake gives no reason.
		s.finish("")
	}
	return nil
}

// count takes totals, not increments.
func (s *chatStream) count(usage *chatUsage) {
	s.reply.Charged(usage.Charge)
	if usage.Prompt+usage.Output <= 0 {
		return
	}
	s.reply.Uncounted = false
	usage.PromptDetails.Cached = cmp.Or(usage.PromptDetails.Cached, usage.MistralCached, usage.DeepSeekCached, usage.MoonshotCached)
	s.reply.Apart = max(usage.Total-usage.Prompt-usage.Output, 0) // xAI and Gemini count reasoning only in the total.
	s.reply.Usage = normalUsage(usage.Prompt, usage.Output+s.reply.Apart, usage.PromptDetails, usage.OutputDetails)
}

func (s *chatStream) add(delta *chatDelta) {
	if delta.Content.text != "" || delta.Content.thinking != "" || delta.ReasoningContent != "" || delta.Reasoning != "" || len(delta.ToolCalls) > 0 {
		s.reply.Uncounted = true
	}
	s.reply.Write(wire.Reasoning, cmp.Or(delta.ReasoningContent, delta.Reasoning, delta.Content.thinking))
	if delta.ReasoningContent == "" && delta.Reasoning != "" {
		s.reply.Only(wire.Reasoning).Opaque = InReasoning
	}
	for _, detail := range delta.ReasoningDetails {
		s.addDetail(detail)
	}
	s.reply.Write(wire.Text, delta.Content.text+delta.Refusal)
	s.refused = s.refused || delta.Refusal != ""
	for _, piece := range delta.ToolCalls {
		name, arguments := piece.Function.Name, wire.Unquote(piece.Function.Arguments)
		block := s.calls[piece.Index]
		if startsCall(block, piece.ID, name, arguments) {
			block = s.reply.Add(wire.ToolCall)
			s.calls[piece.Index] = block
		}
		if block != nil {
			block.ID, block.Name = cmp.Or(block.ID, piece.ID), cmp.Or(block.Name, name)
			if wire.Present(piece.Extra) {
				block.Opaque = string(piece.Extra)
			}
			block.Write(arguments)
		}
	}
}

// startsCall reports whether a piece begins a call, rather than continuing the latest one at its index.
// Some servers give every call the index 0, and some of those give no ids either.
func startsCall(latest *wire.Block, id, name, arguments string) bool {
	switch {
	case latest == nil:
		return id != "" || name != "" || arguments != ""
	case name == "" || latest.Name == "":
		return id != "" && latest.ID != "" && id != latest.ID && arguments == ""
	case name != latest.Name, id != "" && id != latest.ID:
		return true
	}
	return strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(latest.String()))
}

// addDetail joins the pieces of OpenRouter's reasoning blocks, whose signatures cover the whole text.
func (s *chatStream) addDetail(raw json.RawMessage) {
	var piece map[string]json.RawMessage
	if json.Unmarshal(raw, &piece) != nil || piece == nil {
		return
	}
	s.reply.Only(wire.Reasoning)
	var last map[string]json.RawMessage
	if len(s.details) > 0 {
		last = s.details[len(s.details)-1]
	}
	if last == nil || wire.Present(piece["data"]) || wire.Present(last["signature"]) ||
		string(last["type"]) != string(piece["type"]) || string(last["index"]) != string(piece["index"]) {
		s.details = append(s.details, piece)
		return
	}
	for key, value := range piece {
		sofar := last[key]
		if (key == "text" || key == "summary") && isString(sofar) && isString(value) {
			last[key] = append(sofar[:len(sofar)-1], value[1:]...)
		} else if wire.Present(value) {
			last[key] = value
		}
	}
}

func isString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

func (s *chatStream) finish(reason string) {
	switch {
	case reason == "length" || reason == "model_length":
		s.reply.Stop = provider.StopLength
	case reason == "content_filter" || s.refused:
		s.reply.Stop = provider.StopRefusal
	case s.reply.Stop == "":
		s.reply.Stop = provider.StopEnd
	}
	if len(s.details) > 0 {
		details, _ := json.Marshal(s.details) // They came from JSON.
		s.reply.Only(wire.Reasoning).Opaque = string(details)
	}
}
