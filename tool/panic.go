package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
)

// PanicError is the error of a tool that panicked. Its message, which the model reads, holds the
// value and not the stack.
type PanicError struct {
	// Value is what was passed to panic.
	Value any
	stack string
}

func (e *PanicError) Error() string { return fmt.Sprintf("the tool panicked: %v", e.Value) }

// Stack returns the stack of the goroutine at the panic.
func (e *PanicError) Stack() string { return e.stack }

// Call calls t, and returns a [*PanicError] if it panics. Use it to run tools of any origin.
func Call(ctx context.Context, t Tool, args json.RawMessage) (_ Result, err error) {
	defer catchPanic(&err)
	return t.Call(ctx, args)
}

// catchPanic must be deferred directly.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{Value: value, stack: string(debug.Stack())}
	}
}
