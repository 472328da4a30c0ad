package wire

import (
	"slices"

	"github.com/tenon-go/tenon/provider"
)

// A Message is what one side says, as blocks of content.
type Message struct {
	Role    string
	Content []Body
}

// Messages is a history in which the user and the assistant alternate.
type Messages []Message

// Continue returns the message that takes a turn's blocks: the last one if it is of the same side, or else a new one.
func (all *Messages) Continue(turn provider.Role) *Message {
	role := "user"
	if turn == provider.RoleAssistant {
		role = "assistant"
	}
	if len(*all) == 0 || (*all)[len(*all)-1].Role != role {
		*all = append(*all, Message{Role: role})
	}
	return &(*all)[len(*all)-1]
}

// Encode writes the messages as a JSON array.
func (all Messages) Encode(e *Encoder) {
	List(e, all, func(m Message) {
		e.Raw(`{"role":"` + m.Role + `","content":`)
		e.Value(m.Content)
		e.Raw("}")
	})
}

// Drop removes the blocks that are unwanted, and reports whether there were any.
func (all Messages) Drop(unwanted func(block Body) bool) (had bool) {
	for i, m := range all {
		all[i].Content = slices.DeleteFunc(m.Content, unwanted)
		had = had || len(all[i].Content) < len(m.Content)
	}
	return had
}
