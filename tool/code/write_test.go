package code_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestWritingRestsOnWhatWasRead(t *testing.T) {
	dir := t.TempDir()
	byHand := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	byHand("list", "a\n")
	byHand("wide", strings.Repeat("x", 5000)+"\n")
	byHand("latin", "caf\xE9\n")
	ws, err := workspace.Open(dir, workspace.Options{})
	require.NoError(t, err)
	defer ws.Close()
	var reads code.Reads
	call := func(using tool.Tool, args string) error {
		result, err := using.Call(t.Context(), []byte(args))
		reads.Add(result)
		return err
	}
	read := func(name string) { require.NoError(t, call(code.ReadTool(ws), `{"path": "`+name+`"}`)) }
	write := func(name, content string) error {
		return call(code.WriteTool(ws, &reads), `{"path": "`+name+`", "content": "`+content+`"}`)
	}
	edit := func() error {
		return call(code.EditTool(ws, &reads), `{"path": "./list", "find": "a", "replace": "z"}`)
	}

	require.ErrorIs(t, write("list", "x"), code.ErrNotRead)
	read("list")
	byHand("list", "a\nb\n")
	require.ErrorIs(t, write("list", "x"), workspace.ErrConflict)
	require.ErrorIs(t, edit(), workspace.ErrConflict)
	read("list")
	require.NoError(t, edit())
	require.NoError(t, write("list", "x"), "its own edit refreshes the hash")

	require.NoError(t, write("new/file", "1"))
	require.NoError(t, write("new/file", "2"))
	read("wide")
	assert.ErrorIs(t, write("wide", "x"), code.ErrNotRead)
	read("latin")
	assert.ErrorIs(t, write("latin", "x"), workspace.ErrLossy)
	assert.ErrorIs(t, write(".git/config", "x"), workspace.ErrProtected)
}

func TestProgressAndGivingUp(t *testing.T) {
	var events []metrics.Event
	ctx := metrics.WithObserver(t.Context(), metrics.ObserverFunc(func(_ context.Context, e metrics.Event) { events = append(events, e) }))
	_, err := code.ProgressTool().Call(ctx, []byte(`{"message": "half way"}`))
	require.NoError(t, err)
	require.Len(t, events, 1)
	assert.Equal(t, "half way", events[0].Text)

	_, err = code.GiveUpTool().Call(ctx, []byte(`{"reason": "no such file"}`))
	assert.ErrorIs(t, err, code.ErrGaveUp)
	assert.ErrorIs(t, err, tool.ErrFatal)
	assert.ErrorContains(t, err, "no such file")
}
