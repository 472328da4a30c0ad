package claudecode

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
)

// resultBytes stays under the size at which the program swaps a result for a preview.
const resultBytes = 40_000

// bridge serves Go tools to one run of the program.
type bridge struct {
	listener *mcp.Listener // nil without tools
	token    string
	stop     context.CancelFunc
	meter    *meter

	mu sync.Mutex
	// data holds each result's Data, which MCP does not carry, until the program says what the model read.
	data map[shown][]json.RawMessage
}

type shown struct{ tool, text string }

func openBridge(ctx context.Context, tools []tool.Tool, meter *meter) (_ *bridge, err error) {
	b := &bridge{token: rand.Text(), meter: meter, data: map[shown][]json.RawMessage{}}
	ctx, b.stop = context.WithCancel(ctx)
	if len(tools) == 0 {
		return b, nil
	}
	server := &mcp.Server{Name: serverName, Token: runs.Secret(b.token)}
	for _, t := range tools {
		server.Tools = append(server.Tools, bridgedTool{t, b})
	}
	if b.listener, err = server.Listen(ctx, ""); err != nil {
		b.stop()
	}
	return b, err
}

func (b *bridge) close() {
	b.stop()
	if b.listener != nil {
		b.listener.Close()
	}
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
	result, err := t.Tool.Call(ctx, args)
	files := result.Files
	result.Files = nil
	for _, f := range files {
		if f.MediaType != pdfType {
			result.Files = append(result.Files, f)
			continue
		}
		// MCP has no block for a document that the program is known to pass on to the model.
		result.Text += "\n[" + cmp.Or(f.Name, f.MediaType) + " is not shown: Claude Code takes a PDF only as an attachment]"
	}
	text := result.Text
	if err != nil {
		text += err.Error()
	}
	if !t.bridge.meter.admit(ctx, text, result.Files) {
		<-ctx.Done() // Any answer, even an error, would start the next model call.
		return tool.Result{}, ctx.Err()
	}
	if b := t.bridge; err == nil && result.Data != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		key := shown{t.Spec().Name, strings.TrimSpace(result.Text)}
		b.data[key] = append(b.data[key], result.Data)
	}
	return result, err
}
