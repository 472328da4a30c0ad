package edit_test

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs/runstest"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func (p *project) reopen(executor shell.Executor) *workspace.Workspace {
	ws, err := workspace.Open(p.ws.Dir(), workspace.Options{Executor: executor})
	require.NoError(p, err)
	p.Cleanup(func() { require.NoError(p, ws.Close()) })
	return ws
}

func TestWithNoSandboxACheckIsRefusedAtNoCost(t *testing.T) {
	p := newProject(t, files{"conf": "port = 80\n"})
	bare := p.reopen(&shell.Sandbox{Program: filepath.Join(t.TempDir(), "missing")})
	model := providertest.Script(providertest.Say("It is 80."), proposes(replace("conf", "80", "81")))
	editor := &edit.Editor{Provider: model, Check: holds("conf", "81")}
	_, err := editor.Open(bare).Execute(t.Context(), "Use 81.", "conf")
	require.ErrorIs(t, err, shell.ErrNoSandbox)
	_, err = editor.Open(bare).Propose(t.Context(), "Use 81.", "conf")
	require.ErrorIs(t, err, shell.ErrNoSandbox)
	assert.Empty(t, model.Requests())

	_, err = editor.Open(bare).Ask(t.Context(), "Which port?", "conf")
	require.NoError(t, err, "a question runs no check")
	on := func(ws *workspace.Workspace) func(context.Context, string) (*edit.Result, error) {
		return func(ctx context.Context, in string) (*edit.Result, error) {
			return editor.Open(ws).Execute(ctx, in, "conf")
		}
	}
	journal := filepath.Join(t.TempDir(), "journal.jsonl")
	runstest.Record(t, journal, "Use 81.", on(p.ws), runstest.RecordOptions{})
	assert.Equal(t, edit.Applied, runstest.Replay(t, journal, on(bare)).Status, "nor does a replay")
}

func TestACheckShowsPathsRelativeToTheRepository(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the check is written for sh")
	}
	p := newProject(t, files{"conf": "port = 80\n"})
	const script = `d=$(pwd -P); printf '%s\n' "$d/conf:1" "in $d" "${d}2/x" "/usr$d/x" "$(printf '\033')[1m$d/conf"`
	editor := &edit.Editor{Check: shell.Command{Args: []string{"sh", "-c", script}}}
	result, err := editor.Preview(t.Context(), p.reopen(shell.HostFromEnv()), replace("conf", "80", "81"))
	if errors.Is(err, shell.ErrNoSandbox) {
		t.Skip(err)
	}
	require.NoError(t, err)
	assert.Regexp(t, `^conf:1\nin \.\n/.+2/x\n/usr/.+/x\nconf\n$`, result.Check.Output)
}
