package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv("FIXTURE"); spec != "" {
		var f fixture
		_ = json.Unmarshal([]byte(spec), &f)
		f.serveStdio()
		os.Exit(0)
	}
	if os.Getenv("SERVE_SAMPLE") != "" {
		_ = sampleServer().ServeStdio(context.Background(), os.Stdin, os.Stdout)
		os.Exit(0)
	}
	goleak.VerifyTestMain(m)
}

// fixture is a server that writes the protocol by hand, so that no SDK tidies what it says.
type fixture struct {
	// Tools are listed in pages of two.
	Tools []string
	// Circular makes the last page point to itself.
	Circular bool
	// Results has the result of each tool. Any other echoes its name and arguments.
	Results map[string]string
	// Noisy logs 1 MB, and prints other lines, before each reply.
	Noisy bool
	// Unknown is what it does at a method that it does not know: "exit", "ignore", or else answer with an error.
	Unknown string
	// Batches puts each reply over stdio in a batch.
	Batches bool
}

func listing(name, schema string) string {
	return fmt.Sprintf(`{"name":%q,"description":"Does it.","inputSchema":%s}`, name, schema)
}

func plain(names ...string) (tools []string) {
	for _, name := range names {
		tools = append(tools, listing(name, `{"type":"object"}`))
	}
	return tools
}

func (f fixture) reply(request []byte) string {
	var req struct {
		ID     json.RawMessage
		Method string
		Params struct {
			Name, Cursor string
			Arguments    json.RawMessage
		}
	}
	_ = json.Unmarshal(request, &req)
	result := f.Results[req.Params.Name]
	switch {
	case req.ID == nil:
		return ""
	case req.Method == "initialize":
		result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"fixture","version":"1"}}`
	case req.Method == "tools/list":
		start, next := len(req.Params.Cursor), ""
		if start+2 < len(f.Tools) {
			next = req.Params.Cursor + ".."
		} else if f.Circular {
			next = req.Params.Cursor
		}
		result = fmt.Sprintf(`{"tools":[%s],"nextCursor":%q}`, strings.Join(f.Tools[start:min(start+2, len(f.Tools))], ","), next)
	case req.Method != "tools/call" && f.Unknown == "exit":
		os.Exit(1)
	case req.Method != "tools/call" && f.Unknown == "ignore":
		return ""
	case strings.HasPrefix(req.Params.Name, "code"):
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"over the quota"}}`, req.ID, req.Params.Name[len("code"):])
	case req.Method != "tools/call" || req.Params.Name == "reject":
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"not here"}}`, req.ID)
	case req.Params.Name == "picky":
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"a must start with x"}}`, req.ID)
	case req.Params.Name == "crash":
		fmt.Fprintln(os.Stderr, "the last words")
		os.Exit(7)
	case req.Params.Name == "freeze":
		time.Sleep(time.Minute)
	case req.Params.Name == "flood":
		return strings.Repeat("x", 17<<20)
	case req.Params.Name == "ignore":
		return ""
	case result == "":
		result = fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, req.Params.Name+" "+string(req.Params.Arguments))
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, result)
}

func (f fixture) serveStdio() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if f.Noisy {
			fmt.Fprintln(os.Stderr, strings.Repeat("a line of log\n", 1<<20/14))
			fmt.Print("Listening!\n{\"level\":\"info\"}\n{half\n\ufeff")
		}
		reply := f.reply(lines.Bytes())
		if f.Batches && reply != "" {
			reply = "[" + reply + "]"
		}
		fmt.Print(reply, "\r\n")
	}
}

func (f fixture) start(ctx context.Context, t *testing.T, opts mcp.Options) *mcp.Client {
	self, err := os.Executable()
	require.NoError(t, err)
	spec, err := json.Marshal(f)
	require.NoError(t, err)
	env := []string{"FIXTURE=" + string(spec), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
	client, err := mcp.Start(ctx, &shell.Host{}, shell.Command{Args: []string{self}, Env: env}, opts)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func (f fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	reply := f.reply(body)
	if reply == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, reply)
}

func (f fixture) dial(ctx context.Context, t *testing.T, opts mcp.Options) *mcp.Client {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	client, err := mcp.Dial(ctx, mcp.Endpoint{URL: server.URL, Client: server.Client()}, opts)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// overBoth gives test a client on each transport, and the warnings of its start.
func (f fixture) overBoth(t *testing.T, test func(t *testing.T, client *mcp.Client, warnings string)) {
	for name, connect := range map[string]func(context.Context, *testing.T, mcp.Options) *mcp.Client{"stdio": f.start, "http": f.dial} {
		t.Run(name, func(t *testing.T) {
			var trace metrics.Trace
			client := connect(metrics.WithObserver(t.Context(), &trace), t, mcp.Options{})
			warnings := ""
			for _, e := range trace.Events(metrics.Warning) {
				warnings += e.Text + "\n"
			}
			test(t, client, warnings)
		})
	}
}

func names(client *mcp.Client) (all []string) {
	for _, each := range client.Tools() {
		all = append(all, each.Spec().Name)
	}
	return all
}

func find(t *testing.T, client *mcp.Client, name string) tool.Tool {
	for _, each := range client.Tools() {
		if each.Spec().Name == "mcp__"+name {
			return each
		}
	}
	require.Fail(t, "no tool "+name, "among %v", names(client))
	return nil
}

func call(t *testing.T, client *mcp.Client, name, args string) (tool.Result, error) {
	return find(t, client, name).Call(t.Context(), []byte(args))
}

func text(t *testing.T, client *mcp.Client, name, args string) string {
	t.Helper()
	result, err := call(t, client, name, args)
	require.NoError(t, err)
	return result.Text
}
