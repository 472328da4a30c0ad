package thread

import (
	"slices"

	"github.com/tenon-go/tenon/agent/internal/pieces"
	"github.com/tenon-go/tenon/provider"
)

// added returns the messages of after that before does not have.
func added(before, after []provider.Message) (messages []provider.Message) {
	for _, p := range pieces.Describe(before, after) {
		if p.Message != nil {
			messages = append(messages, *p.Message)
		}
	}
	return slices.Clip(messages)
}

func hasReply(messages []provider.Message) bool {
	return slices.ContainsFunc(messages, func(m provider.Message) bool { return m.Role == provider.RoleAssistant })
}

// storedSize estimates the bytes that messages take in the log.
func storedSize(messages []provider.Message) (size int) {
	const framing = 64
	for _, message := range messages {
		size += message.Size() + framing*len(message.Parts)
		for _, f := range message.Files() {
			size += len(f.Data) * 4 / 3
		}
		for _, part := range message.Parts {
			if part.Reasoning != nil {
				size += len(part.Reasoning.Opaque)
			} else if part.Result != nil {
				size += len(part.Result.Data)
			}
		}
	}
	return size
}
