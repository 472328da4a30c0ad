package claudecode

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
)

// resultBytes stays under the size at which the program swaps a result for a preview.
const resultBytes = 40_000

// bridge serves Go tools to one run of the program, and journals its tool calls.
type bridge struct {
	listener *mcp.Listener // nil without tools
	token    string
	stop     context.CancelFunc
	// attempt keeps the positions apart from those of an interrupted run, which made other calls.
	attempt string
	calls   atomic.Int64
	// busy is held for reading by each call, so that close can wait for them all.
	busy sync.RWMutex

	mu    sync.Mutex
	fatal error
	// data holds each result's Data, which MCP does not carry, until the program says what the model read.
	data map[shown][]json.RawMessage
}

type shown struct{ tool, text string }

// openBridge serves until ctx ends. A fatal error of a tool calls stop, which must end ctx.
func openBridge(ctx context.Context, tools []tool.Tool, stop context.CancelFunc) (_ *bridge, err error) {
	b := &bridge{token: rand.Text(), attempt: rand.Text()[:6], stop: stop, data: map[shown][]json.RawMessage{}}
	if len(tools) == 0 {
		return b, nil
	}
	server := &mcp.Server{Name: serverName, Token: runs.Secret(b.token)}
	for _, t := range tools {
		server.Tools = append(server.Tools, bridgedTool{t, b})
	}
	b.listener, err = server.Listen(tool.WithResultLimit(ctx, resultBytes), "")
	return b, err
}

// close returns the error with which a tool ended the request, if one did.
func (b *bridge) close() error {
	b.stop()
	if b.listener != nil {
		b.listener.Close()
	}
	b.busy.Lock()
	defer b.busy.Unlock()
	return b.fatal
}

func (b *bridge) journal(ctx context.Context, name string, args json.RawMessage, call func(context.Context) (tool.Result, error)) (tool.Result, error) {
	ctx = runs.Scope(ctx, b.attempt+"-"+strconv.FormatInt(b.calls.Add(1), 10))
	return runs.Do(ctx, runs.Call{Name: name, Kind: runs.KindTool, Input: args}, call)
}

// takeData returns nothing for a text that the program changed, since Data would describe what the model
// never read.
func (b *bridge) takeData(name, text string) json.RawMessage {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := shown{name, strings.TrimSpace(text)}
	waiting := b.data[key]
	if len(waiting) == 0 {
		return nil
	}
	b.data[key] = waiting[1:]
	return waiting[0]
}

type bridgedTool struct {
	tool.Tool
	bridge *bridge
}

func (t bridgedTool) Call(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	b, name := t.bridge, t.Spec().Name
	b.busy.RLock()
	defer b.busy.RUnlock()
	if ctx.Err() != nil {
		return tool.Result{}, ctx.Err()
	}
	result, err := b.journal(ctx, name, args, func(ctx context.Context) (tool.Result, error) {
		result, err := t.Tool.Call(ctx, args)
		if result.Text = runs.Redact(ctx, result.Text); len(result.Text) > resultBytes {
			runs.Emit(ctx, metrics.Event{Kind: metrics.Warning, Name: name, Text: fmt.Sprintf("the result of %s was clipped from %d bytes to %d", name, len(result.Text), resultBytes)})
			result = tool.Result{Text: strings.ToValidUTF8(result.Text[:resultBytes], "") + "\n[the rest is left out: ask for less at a time]"}
		}
		return result, err
	})

	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err == nil && result.Data != nil:
		key := shown{name, strings.TrimSpace(result.Text)}
		b.data[key] = append(b.data[key], result.Data)
	case ctx.Err() != nil || b.fatal != nil:
	case errors.Is(err, runs.ErrPaused):
		b.fatal = fmt.Errorf("%w: %s waits for a person, and Claude Code cannot be resumed inside a request", errors.ErrUnsupported, name)
		b.stop()
	case agent.IsFatal(ctx, err):
		b.fatal = err
		b.stop()
	}
	return result, err
}
