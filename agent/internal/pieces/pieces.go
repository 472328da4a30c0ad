// Package pieces describes a history in terms of messages that are stored already, so that none is stored twice.
package pieces

import (
	"fmt"
	"reflect"

	"github.com/tenon-go/tenon/provider"
)

// Piece is part of a history: a message that is new, or a range of those that are stored.
type Piece struct {
	Message *provider.Message `json:"message,omitempty"`
	From    int               `json:"from,omitempty"`
	To      int               `json:"to,omitempty"`
}

// positions finds messages by identity, since a message in a history is shared and never changed.
type positions map[*provider.Part]int

func positionsOf(messages []provider.Message) positions {
	known := make(positions, len(messages))
	for i, message := range messages {
		if len(message.Parts) > 0 {
			known[&message.Parts[0]] = i
		}
	}
	return known
}

func (p positions) find(stored []provider.Message, message provider.Message, expected int) int {
	if len(message.Parts) > 0 {
		if at, ok := p[&message.Parts[0]]; ok && len(stored[at].Parts) == len(message.Parts) && stored[at].Role == message.Role {
			return at
		}
	}
	if expected < len(stored) && reflect.DeepEqual(stored[expected], message) {
		return expected
	}
	return -1
}

// Find returns where stored has the message, or -1. An agent may copy messages, so one that equals
// stored[expected] counts too.
func Find(stored []provider.Message, message provider.Message, expected int) int {
	return positionsOf(stored).find(stored, message, expected)
}

// Describe returns history in terms of the stored messages.
func Describe(stored, history []provider.Message) (pieces []Piece) {
	known, next := positionsOf(stored), 0
	for i, message := range history {
		at, last := known.find(stored, message, next), len(pieces)-1
		switch {
		case at < 0:
			pieces = append(pieces, Piece{Message: &history[i]})
			continue
		case last >= 0 && pieces[last].Message == nil && pieces[last].To == at:
			pieces[last].To++
		default:
			pieces = append(pieces, Piece{From: at, To: at + 1})
		}
		next = at + 1
	}
	return pieces
}

// Assemble returns the history that [Describe] was given.
func Assemble(stored []provider.Message, pieces []Piece) (history []provider.Message, err error) {
	for _, p := range pieces {
		switch {
		case p.Message != nil:
			history = append(history, *p.Message)
		case p.From < 0 || p.From > p.To || p.To > len(stored):
			return nil, fmt.Errorf("it refers to messages %d to %d of %d", p.From, p.To, len(stored))
		default:
			history = append(history, stored[p.From:p.To]...)
		}
	}
	return history, nil
}
