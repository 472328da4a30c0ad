package mcp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
)

type ticket struct {
	ID int64 `json:"id"`
}

func sampleServer() *mcp.Server {
	shout := agent.Func(func(_ context.Context, req agent.Request) (*agent.Result, error) {
		return &agent.Result{Text: strings.ToUpper(req.Prompt)}, nil
	})
	return &mcp.Server{Instructions: "Ask.", Tools: []tool.Tool{
		tool.New(tool.Spec{Name: "next", ReadOnly: true}, func(_ context.Context, in ticket) (ticket, error) { return ticket{in.ID + 2}, nil }),
		tool.New(tool.Spec{Name: "fail"}, func(context.Context, struct{}) (string, error) { return "", errors.New("bad key hunter2hunter2") }),
		tool.New(tool.Spec{Name: "panic"}, func(context.Context, struct{}) (string, error) { panic("oops") }),
		agent.AsTool(shout, tool.Spec{Name: "shout"}),
	}}
}

func serve(ctx context.Context, t *testing.T, server *mcp.Server) (*mcp.Client, *mcp.Listener) {
	listener, err := server.Listen(ctx, "")
	require.NoError(t, err)
	t.Cleanup(listener.Close)
	client, err := mcp.Dial(t.Context(), mcp.Endpoint{URL: listener.URL, Token: server.Token}, mcp.Options{TrustHints: true})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client, listener
}

func TestServesToolsAndAgents(t *testing.T) {
	server := sampleServer()
	server.Token = "a-private-token"
	client, listener := serve(runs.WithSecrets(t.Context(), "hunter2hunter2"), t, server)
	assert.Contains(t, listener.URL, "http://127.0.0.1:")
	assert.Equal(t, "Ask.", client.Instructions())
	assert.True(t, find(t, client, "next").Spec().ReadOnly)
	_, err := call(t, client, "fail", "{}")
	assert.EqualError(t, err, "bad key "+runs.Redacted)
	_, err = call(t, client, "panic", "{}")
	assert.ErrorContains(t, err, "oops")
	assert.Equal(t, `{"id":9007199254740997}`, text(t, client, "next", `{"id":9007199254740995}`))
	assert.Equal(t, "HI", text(t, client, "shout", `{"task":"hi"}`))

	_, err = mcp.Dial(t.Context(), mcp.Endpoint{URL: listener.URL}, mcp.Options{})
	assert.ErrorContains(t, err, "Unauthorized")
}

func TestCancellationReachesTheTool(t *testing.T) {
	for _, byClient := range []bool{true, false} {
		started, stopped := make(chan struct{}), make(chan struct{})
		client, listener := serve(t.Context(), t, &mcp.Server{Tools: []tool.Tool{
			tool.New(tool.Spec{Name: "wait"}, func(ctx context.Context, _ struct{}) (string, error) {
				close(started)
				<-ctx.Done()
				close(stopped)
				return "", ctx.Err()
			}),
		}})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			if <-started; byClient {
				cancel()
			} else {
				listener.Close()
			}
		}()
		_, err := find(t, client, "wait").Call(ctx, nil)
		assert.Error(t, err)
		<-stopped
		cancel()
	}
}

func TestWhoIsServed(t *testing.T) {
	open, guarded := &mcp.Server{}, &mcp.Server{Token: "a-private-token", Hosts: []string{"tools.example"}}
	const here, there, token = "127.0.0.1:1", "192.0.2.1:1", "Bearer a-private-token"
	for _, c := range []struct {
		server                     *mcp.Server
		host, peer, origin, bearer string
		want                       int
	}{
		{open, "localhost:80", here, "", "", http.StatusOK},
		{open, "[::1]:80", "[::1]:1", "", "", http.StatusOK},
		{open, "localhost:80", there, "", "", http.StatusForbidden},
		{open, "page.example", here, "", "", http.StatusForbidden},
		{open, "localhost:80", here, "http://page.example", "", http.StatusForbidden},
		{guarded, "localhost", here, "", "", http.StatusUnauthorized},
		{guarded, "localhost", here, "", "Bearer other", http.StatusUnauthorized},
		{guarded, "Tools.Example:443", there, "", token, http.StatusOK},
		{guarded, "192.0.2.2", there, "", token, http.StatusOK},
		{guarded, "page.example", there, "", token, http.StatusForbidden},
	} {
		handler, err := c.server.Handler(t.Context())
		require.NoError(t, err)
		req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
		req.Host, req.RemoteAddr = c.host, c.peer
		req.Header = http.Header{
			"Origin": {c.origin}, "Authorization": {c.bearer}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, req)
		assert.Equal(t, c.want, reply.Code, "%+v", c)
	}
}

func TestRefusesToListen(t *testing.T) {
	twice := sampleServer()
	twice.Tools = append(twice.Tools, twice.Tools[0])
	for want, c := range map[string]struct {
		server *mcp.Server
		addr   string
	}{
		"not loopback":   {&mcp.Server{}, "0.0.0.0:-1"},
		"HOST:PORT":      {&mcp.Server{}, "8080"},
		"needs a Token":  {&mcp.Server{Hosts: []string{"tools.example"}}, ""},
		"duplicate name": {twice, ""},
	} {
		_, err := c.server.Listen(t.Context(), c.addr)
		assert.ErrorContains(t, err, want)
	}
}

func TestStdioAnswersAllThatWasPipedIn(t *testing.T) {
	requests := strings.Join([]string{
		"\ufeff" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`,
		"", "hello", `{"level":"info"}`, `[]`,
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"next","arguments":{"id":40}}}`,
		`{"jsonrpc":"2.0","id":"last","method":"tools/call","params":{"name":"shout","arguments":{"task":"hi"}}}`,
	}, "\r\n")
	var replies strings.Builder
	require.NoError(t, sampleServer().ServeStdio(t.Context(), strings.NewReader(requests), &replies))
	assert.Equal(t, 6, strings.Count(replies.String(), "\n"))
	for want, count := range map[string]int{"serverInfo": 1, `"id":null`: 0, "-32700": 1, "-32600": 2, `{\"id\":42}`: 1, `"HI"`: 1} {
		assert.Equal(t, count, strings.Count(replies.String(), want), want)
	}
}

func TestStdioEndsWithItsInputOrItsContext(t *testing.T) {
	assert.NoError(t, sampleServer().ServeStdio(t.Context(), strings.NewReader(""), io.Discard))

	in, silent := io.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, sampleServer().ServeStdio(ctx, in, io.Discard), context.Canceled)
}
