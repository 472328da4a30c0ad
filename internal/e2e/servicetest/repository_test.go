package servicetest_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	pt "github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const raisePort = `{"analysis":"","summary":"","operations":[{"type":"edit","file":"app.json","find":"80","replace":"81"}]}`

func TestOneExecutorGetsEveryCommandAndAModelHasNoShellUnasked(t *testing.T) {
	testenv.Program(t, "sh")
	var mu sync.Mutex
	var commands []string
	host := shell.HostFromEnv()
	container := shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		mu.Lock()
		commands = append(commands, strings.Join(cmd.Args, " "))
		mu.Unlock()
		cmd.Env = append(slices.Clip(cmd.Env), "PLACE=container")
		return host.Run(ctx, cmd)
	})
	inContainer := shell.Command{Args: []string{"sh", "-c", `test "$PLACE" = container`}}
	ws := open(t, repository(t, map[string]string{"app.json": `{"port": 80}`}), workspace.Options{Executor: container})

	editing, explaining := pt.Always(pt.Say(raisePort)), pt.Always(pt.Say("See app.json:1."))
	proposal, err := (&edit.Editor{Provider: editing, Check: inContainer}).Open(ws).Propose(t.Context(), "Raise the port.", "app.json")
	require.NoError(t, err)
	assert.Zero(t, proposal.Check.ExitCode)
	_, err = (&explain.Explainer{Provider: explaining}).Open(ws).Ask(t.Context(), "Which port?")
	require.NoError(t, err)
	for _, offered := range slices.Concat(editing.Requests()[0].Tools, explaining.Requests()[0].Tools) {
		assert.NotEqual(t, shell.ToolName, offered.Name)
	}
	assert.Empty(t, middleware.Config{}.For(ws))

	loop := loopOf(pt.ByTurn(pt.Call("shell", `{"command":"echo in the $PLACE"}`), pt.Say("Done.")))
	loop.Middleware = []agent.Middleware{middleware.Shell(ws, middleware.ShellOptions{Unconfined: true})}
	_, res, err := agent.Ask(t.Context(), loop, agent.Request{Prompt: "Go."}, validate.Command[string](ws.Executor(), inContainer))
	require.NoError(t, err)
	assert.Contains(t, toolResults(res)[0].Text, "in the container")

	self, err := os.Executable()
	require.NoError(t, err)
	client, err := mcp.Start(t.Context(), container, shell.Command{Args: []string{self}, Env: []string{mcpServerVariable + "=1", "GORACE=atexit_sleep_ms=0"}}, mcp.Options{})
	require.NoError(t, err)
	client.Close()
	assert.Contains(t, commands, self)
	assert.True(t, slices.ContainsFunc(commands, func(command string) bool { return strings.HasPrefix(command, "git ") }))
}

func TestASubAgentKeepsToThePolicyAndAnApprovalOutlivesTheProcess(t *testing.T) {
	files := map[string]string{".github/ci.yml": "on: push\n", "a_test.go": "package a\n", "customers.csv": "needle,private\n", "a.go": "package a // needle\n"}
	dir, store := repository(t, files), t.TempDir()
	write := func(path string) pt.Reply { return pt.Call("write_file", `{"path":"`+path+`","content":"package a"}`) }
	attempts := []pt.Reply{
		write(".github/new.yml"), write("b_test.go"), write(".git/hooks/pre-commit"), pt.Call("read_file", `{"path":"customers.csv"}`), pt.Call("merge", `{}`),
	}
	helperModel := pt.ByTurn(append(attempts, pt.Call("search_code", `{"pattern":"needle"}`), write("b.go"), pt.Say("Done."))...)
	// Each call stands for another process: it shares only the directories.
	process := func() (*runs.Manager, error) {
		ws := open(t, dir, workspace.Options{Protect: []string{"/.github/", "*_test.go"}, Hide: []string{"*.csv"}})
		helper := loopOf(helperModel, code.GrepTool(ws), saying("merge", "merged"))
		helper.MaxStalls, helper.Middleware = 20, []agent.Middleware{edit.Tools(ws)}
		lead := loopOf(pt.ByTurn(pt.Call("helper", `{"task":"Go."}`), pt.Say("Done.")), agent.AsTool(helper, tool.Spec{Name: "helper", Description: "Helps."}))
		lead.Middleware = []agent.Middleware{middleware.Approval("helper")}
		manager := &runs.Manager{Store: runs.NewFileStore(store)}
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "review", ID: "a"}, agent.Request{Prompt: "Go.", Deny: []string{"merge"}}, lead.Run)
		return manager, err
	}

	manager, err := process()
	require.ErrorIs(t, err, runs.ErrPaused)
	assert.Empty(t, helperModel.Requests())
	require.NoError(t, manager.Answer(t.Context(), "a", load(t, manager, "a").Pauses[0].ID, runs.Decision{Approved: true}))
	_, err = process()
	require.NoError(t, err)

	requests := helperModel.Requests()
	results := toolResults(&agent.Result{Messages: requests[len(requests)-1].Messages})
	for i, want := range []string{"protected", "protected", ".git", "hidden", "merge"} {
		assert.True(t, results[i].IsError, results[i].Text)
		assert.Contains(t, results[i].Text, want)
	}
	assert.Contains(t, results[len(attempts)].Text, "a.go")
	assert.NotContains(t, results[len(attempts)].Text, "private")
	assert.Equal(t, "?? b.go", git(t, dir, "", "status", "--porcelain"))
	assert.NoFileExists(t, filepath.Join(dir, ".git/hooks/pre-commit"))
}

func TestAProposalIsAPatchOnItsBase(t *testing.T) {
	ctx := t.Context()
	for name, propose := range map[string]func(*workspace.Workspace) (patch, base string, err error){
		"edit": func(ws *workspace.Workspace) (string, string, error) {
			res, err := (&edit.Editor{Provider: pt.Always(pt.Say(raisePort))}).Open(ws).Propose(ctx, "Raise the port.", "app.json")
			return res.Patch, res.Base, err
		},
		"configure": func(ws *workspace.Workspace) (string, string, error) {
			report, err := portIs81().Propose(ctx, ws)
			if err != nil {
				return "", "", err
			}
			return report.Patch, report.Base, nil
		},
		"any loop on a scratch copy": func(ws *workspace.Workspace) (string, string, error) {
			scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{})
			require.NoError(t, err)
			defer scratch.Close()
			loop := loopOf(pt.ByTurn(pt.Call("read_file", `{"path":"app.json"}`), pt.Call("write_file", `{"path":"app.json","content":"{\"port\": 81}\n"}`), pt.Say("Done.")))
			loop.Middleware = []agent.Middleware{edit.Tools(scratch)}
			_, err = loop.Run(ctx, agent.Request{Prompt: "Raise the port."})
			require.NoError(t, err)
			diff, err := scratch.Diff(ctx)
			return diff.Patch, diff.Base, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repository(t, map[string]string{"app.json": "{\"port\": 80}\n"})
			patch, _, _ := propose(open(t, dir, workspace.Options{MaxPatchBytes: 10}))
			assert.Empty(t, patch, "past the limit of size")

			ws := open(t, dir, workspace.Options{})
			patch, base, err := propose(ws)
			require.NoError(t, err)
			assert.Empty(t, git(t, dir, "", "status", "--porcelain", "--ignored"))
			assert.Equal(t, git(t, dir, "", "rev-parse", "HEAD"), base)
			git(t, dir, patch, "apply")
			again, err := portIs81().Propose(ctx, ws)
			require.NoError(t, err)
			assert.Empty(t, again.Patch, "the repository complies now")
		})
	}
}

func portIs81() *configure.Configurer {
	return &configure.Configurer{Spec: configure.Spec{Files: []configure.File{{Path: "app.json", Template: `{"port": 81}`}}}}
}

func TestAMovedHeadIsAConflict(t *testing.T) {
	dir := repository(t, map[string]string{"app.json": `{"port": 80}`})
	ws := open(t, dir, workspace.Options{})
	proposal, err := (&edit.Editor{Provider: pt.Always(pt.Say(raisePort))}).Open(ws).Propose(t.Context(), "Raise the port.", "app.json")
	require.NoError(t, err)
	git(t, dir, "", "commit", "--allow-empty", "-qm", "Push")
	_, err = ws.ApplyDiff(t.Context(), proposal.Diff)
	assert.ErrorIs(t, err, workspace.ErrConflict)
}
