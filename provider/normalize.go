package provider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider/internal/seam"
)

// prepare returns a copy of req with the defaults filled in and nothing that a server would refuse.
func (a *adapter) prepare(req *Request) Request {
	out := *req
	out.Temperature = cmp.Or(req.Temperature, a.temperature)
	out.MaxTokens = cmp.Or(req.MaxTokens, a.info.MaxTokens)
	out.Messages = make([]Message, 0, len(req.Messages))
	for _, message := range req.Messages {
		if speaks(message) { // A server that is sent an empty turn refuses every later request.
			out.Messages = append(out.Messages, a.sendable(message))
		}
	}
	if len(out.Tools) == 0 {
		out.ToolChoice = ToolsAuto
	}
	if len(out.Output) > 0 && !a.info.OutputWithTools {
		// Such a server holds the model to the schema without showing it, and has one grammar to
		// give: to the tools, or to the answer.
		unbound := len(out.Tools) > 0 && out.ToolChoice != ToolsNone
		if (unbound || !out.HideSchema) && !strings.Contains(out.System, string(out.Output)) {
			out.System = strings.TrimSpace(out.System + "\n\n" + seam.SchemaPrompt + string(out.Output))
		}
		if unbound {
			out.Output = nil
		}
	}
	return out
}

func speaks(message Message) bool {
	return slices.ContainsFunc(message.Parts, func(part Part) bool {
		return part.Call != nil || part.Result != nil || part.File != nil || strings.TrimSpace(part.Text) != ""
	})
}

// sendable drops blank text and other formats' reasoning, gives every call an object for arguments, and
// every file its true type.
func (a *adapter) sendable(message Message) Message {
	parts := make([]Part, 0, len(message.Parts))
	for _, part := range message.Parts {
		switch {
		case part.Reasoning != nil:
			if part.Reasoning.Format != a.info.Name || message.Role != RoleAssistant {
				continue
			}
		case part.Call != nil:
			if !isObject(part.Call.Arguments) {
				call := *part.Call
				call.Arguments = "{}"
				part.Call = &call
			}
		case part.File != nil:
			part.File = new(truly(*part.File))
		case part.Result != nil && len(part.Result.Files) > 0:
			result := *part.Result
			result.Files = make([]File, len(result.Files))
			for i, file := range part.Result.Files {
				result.Files[i] = truly(file)
			}
			part.Result = &result
		case part.Result == nil && strings.TrimSpace(part.Text) == "":
			continue
		}
		parts = append(parts, part)
	}
	return Message{Role: message.Role, Parts: parts}
}

// estimateUsage fills in the counts that a server left out, so that no call looks free.
func estimateUsage(req *Request, resp *Response) {
	usage := &resp.Usage
	size := resp.Message.Size()
	written := min((size+BytesPerToken-1)/BytesPerToken, req.MaxTokens)
	switch {
	case usage.Output == 0 && size > 0:
		usage.Output, usage.Estimated = written, true
	case usage.Output == 0 && usage.Prompt() > 0 && resp.Stop == StopLength: // It all went on reasoning that is not shown.
		usage.Output, usage.Estimated = req.MaxTokens, true
	case usage.Estimated && usage.Prompt() > 0: // The output was counted before the reply ended.
		usage.Output = max(usage.Output, written)
	}
	if usage.Estimated && usage.Prompt() == 0 {
		usage.Input = EstimateTokens(req)
	}
}

// nameCalls gives each call of a reply an id that is new to the conversation. The ids depend only on
// the history, so that they are the same in every process.
func nameCalls(history []Message, resp *Response) {
	var taken map[string]bool
	for _, part := range resp.Message.Parts {
		call := part.Call
		if call == nil {
			continue
		}
		if taken == nil {
			taken = callIDs(history)
		}
		for n := len(taken); taken[call.ID]; n++ {
			call.ID = fmt.Sprintf("call%05d", n) // Nine letters and digits suit every chat template.
		}
		taken[call.ID] = true
		if strings.TrimSpace(call.Arguments) == "" && resp.Stop != StopLength {
			call.Arguments = "{}"
		}
	}
}

func callIDs(history []Message) map[string]bool {
	ids := make(map[string]bool, len(history))
	ids[""] = true
	for _, message := range history {
		for _, part := range message.Parts {
			if part.Call != nil {
				ids[part.Call.ID] = true
			}
		}
	}
	return ids
}
