package code_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestToolsShowTrackedFilesWithoutTrackedSecrets(t *testing.T) {
	user := clitest.New(t)
	user.Commit(user.Dir, map[string]string{".env": "API_KEY=canary-tracked\n", "gen/client.py": "def connect(key: str = 'canary-tracked') -> None:\n    pass\n"})
	user.Write(map[string]string{".gitignore": "gen/\n"})
	ws, err := workspace.Open(user.Dir, workspace.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, ws.Close()) }()
	for _, c := range []struct {
		tool tool.Tool
		args string
	}{
		{code.ReadTool(ws), `{"path": "gen/client.py"}`},
		{code.OutlineTool(ws), `{"path": "gen/client.py"}`},
		{code.GrepTool(ws), `{"pattern": "connect"}`},
		{code.GrepTool(ws), `{"pattern": "pass", "context": 1}`},
		{code.SymbolTool(ws), `{"name": "connect"}`},
		{code.FindTool(search.New(ws, search.Options{})), `{"query": "connect"}`},
	} {
		result, err := c.tool.Call(t.Context(), json.RawMessage(c.args))
		require.NoError(t, err)
		assert.Contains(t, result.Text, "connect(key: str = '[REDACTED]')", c.tool.Spec().Name)
	}
}
