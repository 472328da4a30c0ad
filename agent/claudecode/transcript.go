package claudecode

import "github.com/tenon-go/tenon/provider"

// transcript gathers the replies of one request. The program sends a reply a block at a time, with the
// results of its calls in between.
type transcript struct {
	replyID string
	replies []provider.Message
	calls   map[string]*toolCall
}

type toolCall struct {
	builtIn   bool
	arguments string
	result    provider.ToolResult
}

func (t *transcript) add(replyID string, part provider.Part) {
	if len(t.replies) == 0 || replyID != t.replyID {
		t.replyID, t.replies = replyID, append(t.replies, provider.Message{Role: provider.RoleAssistant})
	}
	last := &t.replies[len(t.replies)-1]
	last.Parts = append(last.Parts, part)
}

func (t *transcript) call(replyID string, call *provider.ToolCall, builtIn bool) {
	if t.calls == nil {
		t.calls = map[string]*toolCall{}
	}
	if call.ID == "" || t.calls[call.ID] != nil {
		return
	}
	unanswered := provider.ToolResult{CallID: call.ID, Name: call.Name, Text: "The request ended before this call had a result.", IsError: true}
	t.calls[call.ID] = &toolCall{builtIn, call.Arguments, unanswered}
	t.add(replyID, provider.Part{Call: call})
}

// messages returns the replies, each followed by the results of its calls.
func (t *transcript) messages() (messages []provider.Message) {
	for _, reply := range t.replies {
		messages = append(messages, reply)
		results := provider.Message{Role: provider.RoleTool}
		for _, call := range reply.Calls() {
			results.Parts = append(results.Parts, provider.Part{Result: &t.calls[call.ID].result})
		}
		if len(results.Parts) > 0 {
			messages = append(messages, results)
		}
	}
	return messages
}
