package servicetest_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/eval"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func errorOf[T any](_ T, err error) error { return err }

// A refusal that allocates little has not read or copied the input.
func TestInputPastALimitIsRefusedWithLittleMemory(t *testing.T) {
	ctx, dir := t.Context(), folder(t, map[string]string{"app.json": ""})
	huge := filepath.Join(dir, "app.json")
	require.NoError(t, os.Truncate(huge, 1<<30))
	ws, session := open(t, dir, workspace.Options{}), shell.NewSession(&shell.Host{}, shell.SessionOptions{})
	defer session.Close()
	text, data := strings.Repeat("x", workspace.DefaultMaxPatchSize+1), make([]byte, runs.MaxFileBytes+1)
	ops := make([]workspace.Operation, workspace.MaxOperations+1)
	editor := (&edit.Editor{Provider: pt.Script()}).Open(ws)

	for want, refuse := range map[string]func() error{
		"a path of 4097 bytes is too long":  func() error { return errorOf(ws.Resolve(text[:4097])) },
		"there are 10001, and the limit is": func() error { return errorOf(ws.Apply(ctx, ops...)) },
		"the patch has 16777217 bytes":      func() error { return errorOf(ws.PatchPaths(text)) },
		"too large to read": func() error {
			return errorOf(ws.Apply(ctx, workspace.Operation{Type: workspace.OpDelete, File: "app.json"}))
		},
		"a request has 1 to 262144 bytes":        func() error { return errorOf(editor.Propose(ctx, text[:256<<10+1])) },
		"a command may have at most 1048576":     func() error { return errorOf(session.Run(ctx, text[:1<<20+1])) },
		"results/a has 67108865 bytes":           func() error { return runs.WriteFile(ctx, "results/a", data) },
		"app.json has more than 16 MiB":          func() error { return errorOf(eval.ReadSuite[string, string](huge)) },
		"app.json has more than 256 MiB":         func() error { return errorOf(eval.ReadReport(huge)) },
		"1073741824 bytes, and the limit is 104": func() error { return errorOf(portIs81().Check(ctx, ws)) },
		"128": func() error {
			return errorOf(runs.Execute(ctx, inMemory(), runs.Options{Name: "job", ID: text[:129]}, 0, func(context.Context, int) (int, error) { return 0, nil }))
		},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := refuse()
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(12<<20), want)
	}
}
