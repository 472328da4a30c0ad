package main

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
)

// The contenders here use no library, and show what the work itself costs.

type plainMessage struct{ role, text, callID, tool, arguments string }

func plainGenerate(s *script, messages []plainMessage) (plainMessage, error) {
	call, err := s.reply(len(messages)/2-1, messages[len(messages)-1].text)
	if call == nil {
		return plainMessage{role: "assistant", text: finalAnswer}, err
	}
	return plainMessage{role: "assistant", callID: call.id, tool: toolName, arguments: call.arguments}, nil
}

func plainAdd(ctx context.Context, arguments string) (string, error) {
	var in struct {
		A *int `json:"a"`
		B *int `json:"b"`
	}
	if err := json.Unmarshal([]byte(arguments), &in); err != nil {
		return "", err
	}
	if in.A == nil || in.B == nil {
		return "", errors.New("a and b are required")
	}
	sum, err := add(ctx, terms{*in.A, *in.B})
	return strconv.Itoa(sum), err
}

func plainAgent(s *script) (work, error) {
	return func(ctx context.Context) error {
		messages := []plainMessage{{role: "system", text: systemPrompt}, {role: "user", text: userPrompt}}
		for range s.turns() {
			reply, err := plainGenerate(s, messages)
			if err != nil {
				return err
			}
			if reply.tool != toolName {
				return expect(reply.text, finalAnswer)
			}
			result, err := plainAdd(ctx, reply.arguments)
			if err != nil {
				return err
			}
			messages = append(messages, reply, plainMessage{role: "tool", callID: reply.callID, text: result})
		}
		return errors.New("out of turns")
	}, nil
}

func plainFanOut() (work, error) {
	return func(ctx context.Context) error {
		out, errs := make([]int, graphNodes), make([]error, graphNodes)
		var group sync.WaitGroup
		for i := range out {
			group.Go(func() { out[i], errs[i] = increment(ctx, graphInput) })
		}
		group.Wait()
		return errors.Join(errs...)
	}, nil
}
