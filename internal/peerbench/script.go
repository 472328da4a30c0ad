package main

import (
	"context"
	"fmt"
	"strconv"
)

// What every contender is given.
const (
	systemPrompt    = "Add."
	userPrompt      = "Go."
	finalAnswer     = "Done."
	toolName        = "add"
	toolDescription = "Adds two integers."
	inputTokens     = 10
	outputTokens    = 5
	graphNodes      = 100
	// graphInput is too large for Go to put in an interface without allocating, as real values are.
	graphInput = 1000
)

type terms struct {
	A int `json:"a"`
	B int `json:"b"`
}

func add(_ context.Context, in terms) (int, error) { return in.A + in.B, nil }

func increment(_ context.Context, n int) (int, error) { return n + 1, nil }

// work is one whole run of an agent or a graph, which was built beforehand.
type work func(ctx context.Context) error

// script is the model behind every contender's own interface. It calls add on each turn but the last,
// and fails unless it is sent the right sum.
type script struct {
	calls []scriptedCall
	// hold, if set, is called before the last reply.
	hold func()
}

type scriptedCall struct{ id, arguments, sum string }

func newScript(turns int) *script {
	s := &script{}
	for i := range turns - 1 {
		s.calls = append(s.calls, scriptedCall{"c" + strconv.Itoa(i), fmt.Sprintf(`{"a":%d,"b":2}`, i), strconv.Itoa(i + 2)})
	}
	return s
}

func (s *script) turns() int { return len(s.calls) + 1 }

// reply returns the call to make after so many turns, or nil for the final answer.
func (s *script) reply(turn int, lastResult string) (*scriptedCall, error) {
	if turn > 0 && lastResult != s.calls[turn-1].sum {
		return nil, fmt.Errorf("call %d gave %q, not %s", turn, lastResult, s.calls[turn-1].sum)
	}
	if turn < len(s.calls) {
		return &s.calls[turn], nil
	}
	if s.hold != nil {
		s.hold()
	}
	return nil, nil
}

func expect[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, not %v", got, want)
	}
	return nil
}

func nodeName(i int) string { return "s" + strconv.Itoa(i) }
