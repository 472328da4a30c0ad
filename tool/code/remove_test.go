package code_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A model calls tools, and remembers their results.
type model struct {
	*testing.T
	ws    *workspace.Workspace
	reads *code.Reads
}

func modelOn(ws *workspace.Workspace, t *testing.T) model { return model{t, ws, &code.Reads{}} }

func (m model) call(using tool.Tool, in args) (tool.Result, error) {
	raw, err := json.Marshal(in)
	require.NoError(m, err)
	result, err := using.Call(m.Context(), raw)
	m.reads.Add(result)
	return result, err
}

func (m model) try(using tool.Tool, in args) error {
	_, err := m.call(using, in)
	return err
}

func (m model) read(name string) tool.Result { return m.readPart(name, 0, 0) }

func (m model) readPart(name string, offset, limit int) tool.Result {
	result, err := m.call(code.ReadTool(m.ws), args{"path": name, "offset": offset, "limit": limit})
	require.NoError(m, err)
	return result
}

func (m model) edit(name, find, replace string) error {
	return m.try(code.EditTool(m.ws, m.reads), args{"path": name, "find": find, "replace": replace})
}

func (m model) write(name, content string) error {
	return m.try(code.WriteTool(m.ws, m.reads), args{"path": name, "content": content})
}

func (m model) delete(name string) error {
	return m.try(code.DeleteTool(m.ws, m.reads), args{"path": name})
}

func (m model) rename(name, to string) error {
	return m.try(code.RenameTool(m.ws, m.reads), args{"path": name, "to": to})
}

func (m model) content(name string) string {
	content, err := m.ws.ReadFile(name)
	require.NoError(m, err)
	return string(content)
}

func TestWhatGitCannotRestoreMustBeReadFirst(t *testing.T) {
	for _, inCopy := range []bool{false, true} {
		ws := setup(t, files{".gitignore": "*.log\n", "tracked": "1", "image": "\x00", "notes": "1\n2\n", "draft": "3", "a.log": "4"}).ws
		for _, line := range []string{"init -q", "add .gitignore tracked image", "-c user.name=a -c user.email=a@example.com commit -qm start"} {
			git := exec.Command("git", strings.Fields(line)...)
			git.Dir, git.Env = ws.Dir(), []string{"GIT_CONFIG_NOSYSTEM=1"}
			require.NoError(t, git.Run())
		}
		if inCopy {
			var err error
			ws, err = ws.Scratch(t.Context(), workspace.ScratchOptions{Include: []string{"a.log"}})
			require.NoError(t, err)
		}
		m := modelOn(ws, t)
		for _, name := range []string{"notes", "a.log"} {
			require.ErrorIs(t, m.delete(name), code.ErrNotRead)
			require.ErrorIs(t, m.rename(name, "other"), code.ErrNotRead)
			require.ErrorIs(t, m.write(name, ""), code.ErrNotRead)
			require.ErrorIs(t, m.rename("tracked", name), os.ErrExist)
		}
		require.NoError(t, m.delete("image"))
		require.NoError(t, m.rename("tracked", "dir/moved"))
		assert.Equal(t, "1", m.content("dir/moved"))
		require.ErrorIs(t, m.delete("dir"), workspace.ErrNotRegular)
		require.ErrorIs(t, m.delete("missing"), os.ErrNotExist)

		m.readPart("notes", 1, 1)
		require.ErrorIs(t, m.delete("notes"), code.ErrNotRead)
		m.readPart("notes", 2, 1)
		assert.True(t, m.reads.View("notes").Whole)
		require.NoError(t, m.rename("./notes", "kept"))
		require.NoError(t, m.delete("kept"))
		assert.NoFileExists(t, ws.Dir()+"/kept")

		m.reads.Saw(code.View{Path: "draft", Hash: workspace.Hash([]byte("older")), Whole: true})
		require.ErrorIs(t, m.delete("draft"), workspace.ErrConflict)
		m.reads.Saw(code.View{Path: "draft", Hash: workspace.Hash([]byte("3")), Whole: true})
		require.NoError(t, m.delete("draft"))

		require.NoError(t, m.write("own.log", "5"))
		require.NoError(t, m.delete("own.log"))
		assert.Zero(t, m.reads.View("never"))
	}
}
