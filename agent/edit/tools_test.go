package edit_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

func writer(p *project, model provider.Provider) *agent.Loop {
	return &agent.Loop{Prompt: "Write.", Provider: model, Middleware: []agent.Middleware{edit.Tools(p.ws)}}
}

func TestTwoEditsInOneTurnBothLand(t *testing.T) {
	p := newProject(t, files{"a.txt": "one\nnine\n"})
	model := providertest.Script(providertest.Calls(
		provider.ToolCall{Name: "edit_file", Arguments: `{"path": "a.txt", "find": "one", "replace": "1"}`},
		provider.ToolCall{Name: "edit_file", Arguments: `{"path": "./a.txt", "find": "nine", "replace": "9"}`},
		provider.ToolCall{Name: "read_file", Arguments: `{"path": "a.txt"}`},
	), providertest.Say("Done."))
	_, err := writer(p, model).Run(t.Context(), agent.Request{Prompt: "Go."})
	require.NoError(t, err)
	assert.Equal(t, "1\t1\n2\t9", said(model, 1))
}

func TestACommandSeesTheEditsBeforeItInOneTurn(t *testing.T) {
	testenv.Program(t, "sh")
	p := newProject(t, files{"a.txt": "one\nnine\n"})
	model := providertest.Script(providertest.Calls(
		provider.ToolCall{Name: "edit_file", Arguments: `{"path": "a.txt", "find": "one", "replace": "1"}`},
		provider.ToolCall{Name: "edit_file", Arguments: `{"path": "./a.txt", "find": "nine", "replace": "9"}`},
		provider.ToolCall{Name: "shell", Arguments: `{"command": "cat a.txt"}`},
	), providertest.Say("Done."))
	session := shell.NewSession(shell.HostFromEnv(), shell.SessionOptions{Dir: p.ws.Dir()})
	defer session.Close()
	loop := writer(p, model)
	loop.Tools = []tool.Tool{session.Tool()}
	_, err := loop.Run(t.Context(), agent.Request{Prompt: "Go."})
	require.NoError(t, err)
	assert.Equal(t, "1\n9\n[exit code 0]", said(model, 1))
}

func TestWhatWasReadSurvivesAResume(t *testing.T) {
	p := newProject(t, files{"long": strings.Repeat("line\n", 900)})
	overwrite := providertest.Call("write_file", `{"path": "long", "content": "short\n"}`)
	down := errors.New("down")
	replies := []providertest.Reply{
		providertest.Call("read_file", `{"path": "long", "limit": 50}`), overwrite,
		providertest.Call("read_file", `{"path": "long", "offset": 51}`), providertest.Fail(down),
		overwrite, providertest.Say("Done."),
	}
	model, manager := providertest.Script(replies...), &runs.Manager{Store: runs.NewMemoryStore()}
	execute := func() error {
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "w", ID: "w"}, agent.Request{Prompt: "Go."}, writer(p, model).Run)
		return err
	}
	require.ErrorIs(t, execute(), down)
	assert.Contains(t, said(model, 2), "you have not read all of it")
	require.NoError(t, execute())
	assert.Equal(t, "short\n", p.read("long"))

	journal, err := manager.Store.Read(t.Context(), "w")
	require.NoError(t, err)
	_, err = runs.Replay(context.Background(), journal, writer(newProject(t, nil), model).Run)
	assert.NoError(t, err)
}
