//go:build unix

package middleware_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func open(t *testing.T, dir string, executor shell.Executor) *workspace.Workspace {
	ws, err := workspace.Open(dir, workspace.Options{Executor: executor})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ws.Close()) })
	return ws
}

func commanding(ws *workspace.Workspace, opts middleware.ShellOptions, commands ...string) *agent.Loop {
	var replies []providertest.Reply
	for _, command := range commands {
		replies = append(replies, providertest.Call("shell", `{"command":"`+command+`"}`))
	}
	return newLoop(providertest.ByTurn(append(replies, providertest.Say("done"))...), nil, middleware.Shell(ws, opts))
}

func TestResumedShellRepeatsNothingAndSaysItRestarted(t *testing.T) {
	testenv.Program(t, "sh")
	for calls := int32(1); calls <= 5; calls++ {
		d, dir := newDurable(), t.TempDir()
		build := func() *agent.Loop {
			return commanding(open(t, dir, shell.HostFromEnv()), middleware.ShellOptions{Unconfined: true},
				"mkdir sub; cd sub; x=kept; echo one >>log", "echo two >>log; cat log; echo x=$x")
		}
		_, _ = d.execute(stopAfter(t, calls), build())
		res, err := d.execute(t.Context(), build())
		require.NoError(t, err)
		second := results(res)[1]
		if calls == 2 || calls == 3 {
			assert.Regexp(t, `^\[The shell was restarted.*\none\ntwo\nx=\n`, second)
		} else {
			assert.Equal(t, "one\ntwo\nx=kept\n[exit code 0]", second)
		}
		d.assertReplays(t, build(), res)
		journal, err := d.Store.Read(t.Context(), "run")
		require.NoError(t, err)
		assert.Contains(t, string(journal), "sub/log", "the change is journaled")
	}
}

func TestNextRequestIsToldOfItsNewShell(t *testing.T) {
	testenv.Program(t, "sh")
	loop := commanding(open(t, t.TempDir(), shell.HostFromEnv()), middleware.ShellOptions{Unconfined: true}, "mkdir sub; cd sub")
	res, _ := run(t, loop)
	loop.Provider = providertest.Script(providertest.Call("shell", `{"command":"pwd"}`), providertest.Say("done"))
	res, err := loop.Run(t.Context(), agent.Request{History: res.History, Prompt: "Where?"})
	require.NoError(t, err)
	assert.Regexp(t, `restarted.*\n.*/sub\n`, results(res)[1])
}

func TestShellIsConfinedOrDoesNotRun(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("STORE=dev"), 0o600))
	try := func(executor shell.Executor) (*agent.Result, error) {
		opts := middleware.ShellOptions{Hidden: []string{".env"}}
		return commanding(open(t, dir, executor), opts, "touch inside "+outside+"; cat .env; echo [$STORE]").Run(t.Context(), agent.Request{Prompt: task})
	}
	_, err := try(&shell.Sandbox{Program: "false"})
	assert.ErrorIs(t, err, shell.ErrNoSandbox)
	assert.ErrorContains(t, err, "unconfined = true")
	assert.NoFileExists(t, filepath.Join(dir, "inside"))

	if runtime.GOOS != "linux" {
		t.Skip("the sandbox needs Linux")
	}
	if err := (&shell.Sandbox{Dir: dir, Env: shell.HostFromEnv().Env}).Check(t.Context()); err != nil {
		testenv.Missing(t, err.Error())
	}
	res, err := try(shell.HostFromEnv())
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "inside"))
	assert.NoFileExists(t, outside)
	assert.NotContains(t, results(res)[0], "dev")
	assert.True(t, strings.HasSuffix(results(res)[0], "[]\n[exit code 0]"))
}

func TestFileSearchAddsOnlyWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.go"), []byte("package needle\n"), 0o600))
	ws := open(t, dir, nil)
	build := func() *agent.Loop {
		model := providertest.ByTurn(providertest.Call("glob", `{"pattern":"*.go"}`), providertest.Call("search_code", `{"pattern":"nee.le"}`), providertest.Say("done"))
		return newLoop(model, []tool.Tool{code.GlobTool(ws)}, middleware.Config{EnableFileSearch: true}.For(ws)...)
	}
	res, _ := run(t, build())
	assert.Contains(t, results(res)[0], "a.go")
	assert.Contains(t, results(res)[1], "package needle")
	assertResumes(t, build)
}
