package analysis_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

type files map[string]string

func open(t *testing.T, tree files) *workspace.Workspace {
	dir := t.TempDir()
	for name, content := range tree {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ws, err := workspace.Open(dir, workspace.Options{Executor: shell.HostFromEnv()})
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return ws
}

// analyse returns the result for a tree, which must be the same with CRLF and a byte order mark, and
// after a trip through JSON.
func analyse[O any, R fmt.Stringer](t *testing.T, run func(context.Context, *workspace.Workspace, O) (R, error), opts O, tree files) R {
	t.Helper()
	result, err := run(t.Context(), open(t, tree), opts)
	require.NoError(t, err)

	saved := files{}
	for name, content := range tree {
		saved[name] = "\xEF\xBB\xBF" + strings.ReplaceAll(content, "\n", "\r\n")
	}
	again, err := run(t.Context(), open(t, saved), opts)
	require.NoError(t, err)
	shares := regexp.MustCompile(`^Languages: .*`) // They are of bytes on disk.
	assert.Equal(t, shares.ReplaceAllString(result.String(), ""), shares.ReplaceAllString(again.String(), ""), "with CRLF and a BOM")

	encoded, err := json.Marshal(result)
	require.NoError(t, err)
	var decoded R
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, result.String(), decoded.String(), "after JSON")
	return result
}

func joined[T fmt.Stringer](items []T) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, item.String())
	}
	return strings.Join(texts, "; ")
}

func TestCancellationIsAnError(t *testing.T) {
	ws := open(t, files{"a.go": "package a\nfunc F() {}\n"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := analysis.DetectEnvironment(ctx, ws, analysis.EnvironmentOptions{})
	require.ErrorIs(t, err, context.Canceled)
	_, err = analysis.FindComponents(ctx, ws, analysis.ComponentsOptions{})
	require.ErrorIs(t, err, context.Canceled)
	_, err = analysis.DescribeBehaviour(ctx, ws, analysis.BehaviourOptions{Path: "a.go"})
	require.ErrorIs(t, err, context.Canceled)
}

// A file is often read while it is half written.
func TestEveryPrefixOfAFileIsAnalysed(t *testing.T) {
	for name, text := range map[string]string{"a.py": pythonSample, "a.ts": scriptSample, "A.java": javaSample, "a.go": goSample} {
		ws := open(t, nil)
		step := 3
		if name == "a.go" {
			text, step = strings.Replace(text, "import", "var _ =", 1), 7
		}
		for end := 0; end < len(text); end += step {
			require.NoError(t, os.WriteFile(filepath.Join(ws.Dir(), name), []byte(text[:end]), 0o600))
			_, err := analysis.DescribeBehaviour(t.Context(), ws, analysis.BehaviourOptions{Path: name})
			require.NoError(t, err)
			_, err = analysis.FindComponents(t.Context(), ws, analysis.ComponentsOptions{})
			require.NoError(t, err)
		}
	}
}
