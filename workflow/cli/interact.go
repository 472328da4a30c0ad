package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
)

// Stream writes text to standard output now, though it may end within a line. With --json it does nothing.
func (e *Env) Stream(text string) {
	if e.JSON || text == "" {
		return
	}
	v := e.view
	v.mu.Lock()
	defer v.mu.Unlock()
	v.erase()
	if v.heldReturn {
		text = "\r" + text
	}
	v.midLine = !strings.HasSuffix(text, "\n")
	if v.broken && v.columns != nil && e.Process.StdoutColumns != nil { // The streams share a screen.
		text = strings.TrimPrefix(text, "\n")
	}
	v.broken = false
	text, v.heldReturn = strings.CutSuffix(text, "\r")
	_, _ = io.WriteString(e.Process.Stdout, escape(text)) // A reader that has left must not cost the reply.
}

// TrapInterrupt has the next Ctrl-C call handler, which must not block, in place of cancelling the program.
// The trap lasts until then, or until release is called.
func (e *Env) TrapInterrupt(handler func()) (release func()) {
	if e.Process.TrapInterrupt == nil {
		return func() {}
	}
	return e.Process.TrapInterrupt(handler)
}

// watchSignals returns a context that an interrupt or SIGTERM cancels, and the function for Process.TrapInterrupt.
func watchSignals() (context.Context, func(handler func()) (release func())) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	var trap atomic.Pointer[func()]
	go func() {
		defer cancel()
		defer signal.Stop(signals)
		for received := range signals {
			handler := trap.Swap(nil)
			if handler == nil || received != os.Interrupt {
				return
			}
			(*handler)()
		}
	}()
	return ctx, func(handler func()) func() {
		trap.Store(&handler)
		return func() { trap.CompareAndSwap(&handler, nil) }
	}
}

func (f *commonFlags) checkInteraction() error {
	if f.json || len(f.exports) > 0 || f.runID != "" || f.resume != "" {
		return Usagef("a conversation has no single run or result, so it takes no --json, --export, --run-id or --resume")
	}
	return nil
}
