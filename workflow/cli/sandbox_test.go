package cli_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/internal/testkit/testenv/sandboxtest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

// scriptFlow runs its argument in a copy of the repository. It fails with the output if the script does.
func scriptFlow(need cli.Need) *cli.Flow[string, string] {
	return &cli.Flow[string, string]{
		Name: "script", Args: "SCRIPT", Model: cli.Unused, RunsCode: func(string) cli.Need { return need },
		Input: func(_ *cli.Env, args []string, in *string) error { *in = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, script string) (string, error) {
			return runs.Do(ctx, runs.Call{Name: "script", Effect: runs.Idempotent}, func(ctx context.Context) (string, error) {
				scratch, err := env.Workspace.Scratch(ctx, workspace.ScratchOptions{Transient: true})
				if err != nil {
					return "", err
				}
				defer scratch.Close()
				result, err := scratch.Run(ctx, shell.Command{Args: []string{"sh", "-c", script}})
				if err == nil && result.ExitCode != 0 {
					err = errors.New(result.Output)
				}
				return result.Output, err
			})
		},
	}
}

func scriptProgram() *cli.Program { return cli.New(scriptFlow(cli.Required)) }

func userOn(t *testing.T, backend string) *clitest.User {
	user := clitest.New(t)
	user.Env["TENON_SANDBOX_BACKEND"], user.Env["TENON_SANDBOX_DISABLED"] = backend, ""
	return user
}

func TestFlagsOpenTheSandboxAndTheRepositoryCannot(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		user, canary := userOn(t, backend), sandboxtest.NewCanary(t)
		user.Commit(user.Dir, map[string]string{"tenon.toml": "[sandbox]\ndisabled = true\n", ".env": "TENON_SANDBOX_DISABLED=true\n"})
		user.Write(map[string]string{"vars": "MODE=thorough\nNPM_TOKEN=q7Zr2mXw9LpT"})
		script := canary.Script() + `; echo "mode=$MODE token=$NPM_TOKEN"`

		out := user.Run(scriptProgram(), script, "--env-file=vars").Exits(0)
		assert.Equal(t, "mode= token=\n", out.Stdout)
		before, _, _ := strings.Cut(out.Stderr, "\nrun script-")
		assert.Contains(t, strings.ToLower(before), backend, "the first lines name the back end")

		outbox := t.TempDir()
		out = user.Run(scriptProgram(), script+"; echo sent > "+outbox+"/file", "--run-id=open", "--env-file=vars",
			"--allow-read", canary.Path, "--allow-write", outbox, "--pass-env", "MODE", "--pass-env", "NPM_TOKEN").Exits(0)
		assert.Contains(t, out.Stdout, canary.Text+"mode=thorough token=[REDACTED]")
		assert.FileExists(t, filepath.Join(outbox, "file"))
		assert.NotContains(t, user.Read(".tenon/runs/open/journal.jsonl"), "q7Zr2mXw9LpT")

		assert.Equal(t, canary.Text+"\n", user.Run(scriptProgram(), "cat "+canary.Path, "--no-sandbox").Exits(0).Stdout)
	})
}

func TestRunsAndConfigurationInTheRepositoryStayHidden(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		user := userOn(t, backend)
		user.Commit(user.Dir, map[string]string{"a.txt": "a\n"})
		user.Write(map[string]string{"my [runs]/notes.txt": "private", "conf/mine.toml": "# private", "conf/vars": "A=private"})
		flags := []string{"--runs", "my [runs]", "--config", "conf/mine.toml", "--env-file", "conf/vars"}
		const inCopy = `cat a.txt "my [runs]"/notes.txt conf/* 2>/dev/null; true`
		assert.Equal(t, "a\n", user.Run(scriptProgram(), append(flags, inCopy)...).Exits(0).Stdout)
		assert.Equal(t, "a\n", user.Run(scriptProgram(), append(flags, inCopy, "--no-sandbox")...).Exits(0).Stdout)

		// Not even a directory that is allowed shows them.
		elsewhere := t.TempDir()
		for name, text := range map[string]string{"a.txt": "a\n", "mine.toml": "# private"} {
			require.NoError(t, os.WriteFile(filepath.Join(elsewhere, name), []byte(text), 0o600))
		}
		out := user.Run(scriptProgram(), "cd "+elsewhere+"; cat a.txt mine.toml runs/r/journal.jsonl 2>/dev/null; true",
			"--allow-read", elsewhere, "--config", elsewhere+"/mine.toml", "--runs", elsewhere+"/runs", "--run-id=r").Exits(0)
		assert.Equal(t, "a\n", out.Stdout)
	})
}

func TestRunsMayBeKeptAboveTheRepository(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		user := userOn(t, backend)
		user.Commit(filepath.Join(user.Dir, "project"), map[string]string{"a.txt": "a\n"})
		out := user.Run(scriptProgram(), "cat a.txt "+user.Dir+"/r/journal.jsonl 2>/dev/null; true", "--repo=project", "--runs=.", "--run-id=r")
		assert.Equal(t, "a\n", out.Exits(0).Stdout)
	})
}

func TestTheResumeCommandKeepsTheSandboxFlags(t *testing.T) {
	testenv.Program(t, "sh")
	user := clitest.New(t)
	user.Env["MODE"] = "thorough"
	flags := []string{"--network=false", "--allow-read", "~", "--allow-write", user.Env["TMPDIR"], "--pass-env", "MODE", "--no-sandbox"}
	out := user.Run(scriptProgram(), append(flags, "exit 1", "--run-id=r")...).Exits(1)
	flags[2] = "'~'"
	assert.Equal(t, append([]string{"--resume=r"}, flags...), printedArgs(t, out.Stderr, "To resume: "))
}

func TestWithNoSandboxOnlyWhatMustRunCodeIsRefused(t *testing.T) {
	testenv.Program(t, "sh")
	user := userOn(t, sandboxtest.Absent())
	var failure failureJSON
	user.Run(scriptProgram(), "true", "--json").Exits(2).Decode(&failure)
	assert.Equal(t, "no_sandbox", failure.Code)
	assert.Contains(t, failure.Error, "--no-sandbox")
	assert.NoDirExists(t, filepath.Join(user.Dir, runs.DefaultDir))
	user.Run(scriptProgram(), "true", "--no-sandbox").Exits(0)

	optional := job("job", func(context.Context, *cli.Env) (string, error) { return "done", nil })
	optional.RunsCode = func(struct{}) cli.Need { return cli.Optional }
	assert.Contains(t, user.Run(cli.New(optional)).Exits(0).Stderr, "is skipped")

	model := user.Serve(echo)
	user.Write(map[string]string{"shell.toml": "[agents]\nenable_shell_tool = true\n"})
	assert.Contains(t, user.Run(askProgram(), "Why?", "--config=shell.toml").Exits(2).Stderr, "--no-sandbox")
	assert.Empty(t, model.Requests())
	assert.NotContains(t, user.Run(askProgram(), "Why?").Exits(0).Stderr, "sandbox")
}

func TestTheShellToolTakesBothKindsOfSetting(t *testing.T) {
	sandboxtest.Each(t, func(t *testing.T, backend string) {
		user := userOn(t, backend)
		byFlag, byTable, shut := sandboxtest.NewCanary(t), sandboxtest.NewCanary(t), sandboxtest.NewCanary(t)
		user.Write(map[string]string{"shell.toml": "[agents]\nenable_shell_tool = true\nshell_tool.readable = ['" + byTable.Path + "']\n"})
		command := byFlag.Script() + "; " + byTable.Script() + "; " + shut.Script()
		user.Serve(imitation.InOrder(clitest.Call("shell", `{"command": "`+command+`"}`), clitest.Say("Done.")))
		flow := job("job", func(ctx context.Context, env *cli.Env) (string, error) {
			res, err := env.Loop("Be brief.").Run(ctx, agent.Request{Prompt: "Look."})
			return res.Text, err
		})
		flow.Model, flow.Repo = cli.Required, cli.Required
		out := user.Run(cli.New(flow), "--config=shell.toml", "--allow-read", byFlag.Path, "--run-id=r").Exits(0)
		assert.Contains(t, strings.ToLower(out.Stderr), backend)
		journal := user.Read(".tenon/runs/r/journal.jsonl")
		assert.Contains(t, journal, byFlag.Text+byTable.Text)
		assert.NotContains(t, journal, shut.Text)
	})
}

func TestAFlowKeepsAFlagThatTheSandboxAlsoHas(t *testing.T) {
	flow := &cli.Flow[string, string]{
		Name: "deploy", Model: cli.Optional,
		Flags: func(flags *cli.FlagSet, in *string) { flags.StringVar(in, "network", "", "") },
		Run:   func(_ context.Context, _ *cli.Env, in string) (string, error) { return in, nil },
	}
	assert.Equal(t, "testnet\n", clitest.New(t).Run(cli.New(flow), "--network", "testnet").Exits(0).Stdout)
}
