// Package question asks a person whether a model's call of a tool may run.
package question

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

func name(index int) string { return "approve-" + strconv.Itoa(index+1) }

// Recorded reports whether the journal has a question about the call at index of a reply, which the code has not come to.
func Recorded(ctx context.Context, index int) bool {
	_, asked := driver.Next(ctx, name(index))
	return asked
}

// approvedKey holds the session too, since a sub-agent's calls may have the same ids.
type approvedKey[Session any] struct {
	session *Session
	callID  string
}

// WithApproval marks a call as approved. A further recorded question about it then belongs to another attempt.
func WithApproval[Session any](ctx context.Context, session *Session, callID string) context.Context {
	return context.WithValue(ctx, approvedKey[Session]{session, callID}, true)
}

// Approved reports whether ctx has that mark.
func Approved[Session any](ctx context.Context, session *Session, callID string) bool {
	return ctx.Value(approvedKey[Session]{session, callID}) != nil
}

// Ask returns nil if the call may run, and otherwise the error that the call gives.
func Ask(ctx context.Context, index int, call runs.ToolCall) error {
	err := runs.Approve(ctx, runs.Question{Name: name(index), Text: "Allow this call of " + call.Name + "?", Detail: string(call.Arguments), Tool: &call})
	switch {
	case errors.Is(err, runs.ErrDenied):
		return fmt.Errorf("not run: %w", err)
	case errors.Is(err, runs.ErrNoRun):
		return tool.Fatal(err)
	}
	return err
}
