package claudecode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tenon-go/tenon/provider"
)

// conversationID keeps a history from naming a file or a title, which --resume also takes.
var conversationID = regexp.MustCompile(`^[0-9a-fA-F-]{36}$`)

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

// messages returns a valid history. Its last reply names the conversation, in a part that no provider is sent.
func (t *transcript) messages(conversation, answer string) []provider.Message {
	replies := t.replies
	if answer != "" && (len(replies) == 0 || len(replies[len(replies)-1].Calls()) > 0) {
		replies = append(replies, provider.TextMessage(provider.RoleAssistant, answer))
	}
	var messages []provider.Message
	for i, reply := range replies {
		if i == len(replies)-1 && conversation != "" {
			reply.Parts = append(reply.Parts, provider.Part{Reasoning: &provider.Reasoning{Format: Name, Opaque: conversation}})
		}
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

// continuation returns the conversation that the history's last reply names, and what the user has said since.
func continuation(history []provider.Message) (conversation string, unsent []string, err error) {
	for _, message := range slices.Backward(history) {
		if message.Role == provider.RoleUser {
			unsent = slices.Insert(unsent, 0, message.Text())
		}
		if message.Role != provider.RoleAssistant {
			continue
		}
		for _, part := range message.Parts {
			if r := part.Reasoning; r != nil && r.Format == Name && conversationID.MatchString(r.Opaque) {
				return r.Opaque, unsent, nil
			}
		}
		return "", nil, fmt.Errorf("%w: Claude Code can go on only from a history of its own", errors.ErrUnsupported)
	}
	return "", unsent, nil
}
