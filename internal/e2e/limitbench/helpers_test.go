package limitbench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/agent/template"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

type files = map[string]string

func errorOf[T any](_ T, err error) error { return err }

func open(t testing.TB, dir string) *workspace.Workspace {
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.Close() })
	return ws
}

func project(t testing.TB, contents files) *workspace.Workspace {
	dir := t.TempDir()
	for name, content := range contents {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return open(t, dir)
}

// numbered repeats text, with each # replaced by the count so far.
func numbered(count int, text string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return out.String()
}

// allocated returns the bytes that fn allocates, whether or not it keeps them.
func allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func call(ctx context.Context, t tool.Tool, args string) (string, error) {
	result, err := t.Call(ctx, json.RawMessage(args))
	return result.Text, err
}

func render(ctx context.Context, source string, vars any) error {
	parsed, err := template.Parse("t", source, template.Options{})
	if err != nil {
		return err
	}
	return errorOf(parsed.Render(ctx, vars))
}

func managing(name, source string) *configure.Configurer {
	return &configure.Configurer{Spec: configure.Spec{Files: []configure.File{{Path: name, Template: source}}}}
}

// load names a provider, so that none is looked for.
func load(ctx context.Context, opts tenon.Options) error {
	opts.Provider, opts.BaseURL = "openai-compatible", "http://127.0.0.1:1/v1"
	opts.LookupEnv = func(string) (string, bool) { return "", false }
	return errorOf(tenon.Load(ctx, opts))
}

// streamOf answers a request with its reader, and opens no socket.
type streamOf struct{ io.Reader }

func (s streamOf) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(s)}, nil
}

func generate(ctx context.Context, reply io.Reader) error {
	model, err := openai.NewCompatible(provider.Config{BaseURL: "http://127.0.0.1:1/v1", HTTPClient: &http.Client{Transport: streamOf{reply}}})
	if err != nil {
		return err
	}
	return errorOf(model.Generate(ctx, &provider.Request{Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Go.")}}))
}
