package mcp_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
)

func TestServersOfEarlierVersions(t *testing.T) {
	for name, c := range map[string]struct {
		fixture
		timeout time.Duration
	}{
		"exits at discovery": {fixture: fixture{Unknown: "exit"}},
		"ignores discovery":  {fixture{Unknown: "ignore"}, 1500 * time.Millisecond},
		"sends batches":      {fixture: fixture{Batches: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.Tools = plain("echo")
			assert.Equal(t, "echo {}", text(t, c.start(t.Context(), t, mcp.Options{ConnectTimeout: c.timeout}), "echo", "{}"))
		})
	}
}

func TestAnswersThatAreNoResult(t *testing.T) {
	f := fixture{Tools: plain("task", "asks", "code-32003", "code-32004", "done"), Results: map[string]string{
		"task": `{"resultType":"task","taskId":"1"}`,
		"asks": `{"resultType":"input_required","requestState":"1"}`,
		"done": `{"resultType":"complete","content":[{"type":"text","text":"ok"}]}`,
	}}
	f.overBoth(t, func(t *testing.T, client *mcp.Client, _ string) {
		for name, want := range map[string]string{"task": `unknown type "task"`, "asks": "has not finished", "code-32003": "quota", "code-32004": "quota"} {
			_, err := call(t, client, name, "{}")
			assert.ErrorContains(t, err, want)
			assert.NotErrorIs(t, err, tool.ErrFatal, name)
		}
		assert.Equal(t, "ok", text(t, client, "done", "{}"))
	})
}

func TestToolsThatTheProtocolRejects(t *testing.T) {
	f := fixture{Tools: []string{
		listing("header", `{"type":"object","properties":{"a":{"type":"string","x-mcp-header":"no spaces"}}}`),
		listing("outside", `{"type":"object","properties":{"a":{"$ref":"other.json#/a"}}}`),
		listing("valid", `{"type":"object","properties":{"a":{"type":"string","x-mcp-header":"Region"}}}`),
	}}
	assert.Equal(t, []string{"mcp__valid"}, names(f.dial(t.Context(), t, mcp.Options{})))
	assert.Equal(t, []string{"mcp__header", "mcp__valid"}, names(f.start(t.Context(), t, mcp.Options{})))
}

func dial(t *testing.T, handler http.HandlerFunc) *mcp.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := mcp.Dial(t.Context(), mcp.Endpoint{URL: server.URL, Client: server.Client()}, mcp.Options{})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestSessionThatHasEnded(t *testing.T) {
	var ended atomic.Bool
	client := dial(t, func(w http.ResponseWriter, r *http.Request) {
		if ended.Load() {
			http.Error(w, `{"jsonrpc":"2.0","id":3,"error":{"code":-32001,"message":"Session not found"}}`, http.StatusNotFound)
			return
		}
		w.Header().Set("Mcp-Session-Id", "1")
		fixture{Tools: plain("echo")}.ServeHTTP(w, r)
	})
	ended.Store(true)
	_, err := call(t, client, "echo", "{}")
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
}

func TestWithoutASessionHangingUpIsTheOnlyCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := sampleServer()
	server.Tools = append(server.Tools, tool.New(tool.Spec{Name: "wait"}, func(ctx context.Context, _ struct{}) (string, error) {
		cancel()
		<-ctx.Done()
		return "", ctx.Err()
	}))
	handler, err := server.Handler(t.Context())
	require.NoError(t, err)
	client := dial(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "2026-07-28", r.Header.Get("Mcp-Protocol-Version"), string(body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
	})
	_, err = find(t, client, "wait").Call(ctx, nil)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "HI", text(t, client, "shout", `{"task":"hi"}`))
}
