package cli_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestResumeNeedsNeitherArgumentsNorRepository(t *testing.T) {
	user, repo := clitest.New(t), t.TempDir()
	model := user.Serve(refuseOnce(2))
	user.Run(askProgram(), "one", "two", "--tone", "kind", "--repo", repo, "--run-id", "X").Exits(1)

	flow := askFlow()
	run := flow.Run
	flow.Run = func(ctx context.Context, env *cli.Env, in askInput) (string, error) {
		assert.Equal(t, filepath.Base(repo), filepath.Base(env.Workspace.Dir()))
		return run(ctx, env, in)
	}
	assert.Equal(t, "re: one\nre: two\n", user.Run(cli.New(flow), "--resume").Exits(0).Stdout)
	require.Len(t, model.Requests(), 3)
	assert.Equal(t, "Be kind", model.Requests()[2].System)

	delete(user.Env, "OPENAI_BASE_URL")
	require.NoError(t, os.Remove(repo))
	out := user.Run(askProgram(), "--resume=X").Exits(0)
	assert.Equal(t, "re: one\nre: two\n", out.Stdout)
	assert.Contains(t, out.Stderr, "had finished")
}

func TestResumeRefusesWhatDiffers(t *testing.T) {
	user := clitest.New(t)
	model := user.Serve(refuseOnce(1))
	user.Commit(user.Dir, map[string]string{"a.txt": "a"})
	user.Run(askProgram(), "one", "--run-id", "X").Exits(1)

	assert.Contains(t, user.Run(askProgram(), "--resume=X", "other").Exits(2).Stderr, "the input of run X")
	assert.Contains(t, user.Run(askProgram(), "--resume=X", "--tone", "rude").Exits(2).Stderr, "as they were, or none")
	assert.Contains(t, user.Run(askProgram(), "--resume=X", "--repo", t.TempDir()).Exits(2).Stderr, "is of the repository")
	assert.Contains(t, user.Run(giving("", nil), "--resume=X").Exits(2).Stderr, `a run of "ask"`)

	optional := askFlow()
	optional.Model = cli.Optional
	assert.Contains(t, user.Run(cli.New(optional), "--resume=X", "--provider", "none").Exits(2).Stderr, "no model is set up")

	user.Commit(user.Dir, map[string]string{"a.txt": "b"})
	assert.Contains(t, user.Run(askProgram(), "--resume=X").Exits(2).Stderr, "began at commit")
	assert.Contains(t, user.Run(askProgram(), "one", "--run-id", "X").Exits(2).Stderr, "began at commit")
	assert.Len(t, model.Requests(), 1)

	require.NoError(t, exec.Command("git", "-C", user.Dir, "checkout", "-q", "HEAD~").Run())
	user.Run(askProgram(), "--resume=X", "one").Exits(0)
}

func TestARunThatCameWithACheckoutIsNotResumedUnasked(t *testing.T) {
	user := clitest.New(t)
	user.Serve(refuseOnce(1))
	user.Run(askProgram(), "one", "--run-id", "X").Exits(1)
	user.Commit(user.Dir, nil)
	require.NoError(t, exec.Command("git", "-C", user.Dir, "add", "-f", ".tenon").Run())
	assert.Contains(t, user.Run(askProgram(), "--resume").Exits(2).Stderr, "tracked by git")
	user.Run(askProgram(), "--resume", "--runs", ".tenon/runs").Exits(0)
}

func TestALimitShowsTheWorkSoFarAndHoldsOnResume(t *testing.T) {
	user := clitest.New(t)
	user.Price()
	model := user.Serve(func(req imitation.Request) imitation.Reply {
		reply := echo(req)
		reply.Usage.Output = req.MaxTokens - 1
		return reply
	})
	out := user.Run(askProgram(), "one", "two", "--max-cost", "0.009", "--run-id", "X").Exits(4)
	assert.Equal(t, "re: one\n", out.Stdout)
	assert.Regexp(t, `1 turn.*\$0\.0`, out.Stderr)

	var failure failureJSON
	user.Run(askProgram(), "--resume=X", "--json").Exits(4).Decode(&failure)
	assert.Equal(t, "re: one\n", failure.Partial)
	assert.Equal(t, "budget", failure.Code)
	assert.Positive(t, *failure.CostUSD)
	assert.Len(t, model.Requests(), 1)

	user.Run(askProgram(), printedArgs(t, out.Stderr, "higher limit: ")...).Exits(0)
	assert.Len(t, model.Requests(), 2)
}

func TestTheSuggestedLimitPaysForTheRefusedCall(t *testing.T) {
	user, _ := withModel(t)
	user.Price()
	out := user.Run(askProgram(), "one", "--max-cost", "0.00001", "--max-tokens", "5").Exits(4)
	user.Run(askProgram(), printedArgs(t, out.Stderr, "higher limit: ")...).Exits(0)

	flow := askFlow()
	run := flow.Run
	flow.Run = func(ctx context.Context, env *cli.Env, in askInput) (string, error) {
		return run(runs.WithBudget(ctx, runs.Budget{Tokens: 5}), env, in)
	}
	assert.NotContains(t, user.Run(cli.New(flow), "one", "--max-cost", "10").Exits(4).Stderr, "--max-cost")
}

func TestLimitsWithoutAPriceOrARun(t *testing.T) {
	user, model := withModel(t)
	out := user.Run(askProgram(), "one", "--max-cost", "1").Exits(2)
	assert.Contains(t, out.Stderr, `[prices."`+clitest.Model+`"]`)
	assert.NotContains(t, out.Stderr, "--resume")
	user.Run(askProgram(), "one", "--max-tokens", "5").Exits(4)
	flow := askFlow()
	flow.NoRun = true
	user.Run(cli.New(flow), "one", "--max-tokens", "5").Exits(4)
	assert.Empty(t, model.Requests())
	assert.Contains(t, user.Run(cli.New(flow), "one").Exits(0).Stderr, "1 turn")
}

func TestAResumeChangesProviderOnlyWhenAsked(t *testing.T) {
	user := clitest.New(t)
	model := user.Serve(refuseOnce(2))
	user.Run(askProgram(), "one", "two", "--run-id", "X", "--provider", "openai").Exits(1)
	assert.Contains(t, user.Run(askProgram(), "--resume=X").Exits(2).Stderr, "run X used the provider openai, model "+clitest.Model)
	assert.Len(t, model.Requests(), 2)
	assert.Equal(t, "re: one\nre: two\n", user.Run(askProgram(), "--resume=X", "--provider", "openai-compatible").Exits(0).Stdout)
}

func TestAStepOutOfAttemptsPrintsACommandThatAsksAgain(t *testing.T) {
	user := clitest.New(t)
	model := user.Serve(func(req imitation.Request) imitation.Reply {
		if req.Number == 2 {
			return clitest.Say("bad")
		}
		return clitest.Say("good")
	})
	command := job("job", func(ctx context.Context, env *cli.Env) ([]string, error) {
		ask := func(ctx context.Context, item string) (string, error) {
			isGood := func(_ context.Context, text string) error { return map[string]error{"bad": assert.AnError}[text] }
			typed := agent.Typed[string]{Agent: env.Loop("Answer."), MaxAttempts: 1, Validators: []agent.Validator[string]{isGood}}
			text, _, err := typed.Ask(ctx, agent.Request{Prompt: item})
			return text, err
		}
		flow, err := workflow.Define("all", func(in workflow.Node[[]string]) workflow.Node[[]string] { return workflow.Each(in, "ask", ask) })
		require.NoError(t, err)
		return flow.Run(ctx, []string{"a", "b"})
	})
	command.Model = cli.Required
	program := cli.New(command)
	out := user.Run(program).Exits(1)
	user.Run(program, printedArgs(t, out.Stderr, "afresh: ")...).Exits(0)
	assert.Len(t, model.Requests(), 3)
}

func TestAnInterruptPrintsACommandThatResumes(t *testing.T) {
	user := clitest.New(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	model := imitation.Start(t, func(req imitation.Request) imitation.Reply {
		if req.Number == 2 {
			interrupt()
			return imitation.Reply{Fault: imitation.Silence}
		}
		return echo(req)
	})
	flow := askFlow()
	flow.ProcessFlags = func(flags *cli.FlagSet) { flags.StringArray("tag", nil, "") }
	program := cli.New(flow, job("other", func(context.Context, *cli.Env) (string, error) { return "", nil }))
	out := user.RunContext(ctx, program, "ask", "one", "two", "--tone", "kind", "--run-id", "X", "--tag", "a", "--tag", "b",
		"--base-url", model.URL, "--model", "m", "--runs", "elsewhere", "--no-progress").Exits(130)

	args := printedArgs(t, out.Stderr, "To resume: ")
	assert.Equal(t, "ask --resume=X --tag a --tag b --model m --base-url "+model.URL+" --runs elsewhere --no-progress", strings.Join(args, " "))
	assert.Equal(t, "re: one\nre: two\n", user.Run(program, args...).Exits(0).Stdout)
	assert.Equal(t, "re: one\nre: two\n", user.Run(program, "--resume=X", "--runs", "elsewhere").Exits(0).Stdout, "the run knows its flow")
	assert.Len(t, model.Requests(), 3)
}

func TestAURLIsClonedAtTheSavedCommitAndItsCredentialsGoNowhere(t *testing.T) {
	const password = "pw-0123456789"
	user, origin := clitest.New(t), t.TempDir()
	user.Serve(refuseOnce(1))
	user.Commit(origin, map[string]string{"a.txt": "first"})
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + origin, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "://", "://me:"+password+"@", 1) + "/.git"

	flow, clone := askFlow(), ""
	run := flow.Run
	flow.Run = func(ctx context.Context, env *cli.Env, in askInput) (string, error) {
		clone = env.Workspace.Dir()
		content, err := env.Workspace.ReadFile("a.txt")
		require.NoError(t, err)
		assert.Equal(t, "first", string(content))
		return run(ctx, env, in)
	}
	outputs := []clitest.Output{user.Run(cli.New(flow), "one", "--repo", url, "--run-id", "X", "-v").Exits(1)}
	assert.Contains(t, outputs[0].Stderr, "Give them again")
	assert.NoDirExists(t, clone)
	user.Commit(origin, map[string]string{"a.txt": "second"})
	outputs = append(outputs,
		user.Run(cli.New(flow), "--resume=X", "--repo", url).Exits(0),
		user.Run(cli.New(flow), "one", "--repo", url+"/absent", "--json").Exits(1),
		user.Run(giving("", nil), url, "--json").Exits(2))

	for _, out := range outputs {
		assert.NotContains(t, out.Stdout+out.Stderr, password)
	}
	require.NoError(t, fs.WalkDir(os.DirFS(user.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assert.NotContains(t, user.Read(name), password, name)
		}
		return err
	}))
}

func TestAFlowChoosesWhatItsRepositoryHides(t *testing.T) {
	flow := job("peek", func(_ context.Context, env *cli.Env) (bool, error) {
		_, err := env.Workspace.Stat("answers.txt")
		return errors.Is(err, workspace.ErrHidden), nil
	})
	flow.Repo, flow.RepoOptions = cli.Required, func(struct{}) workspace.Options { return workspace.Options{Hide: []string{"answers.*"}} }
	user := clitest.New(t)
	user.Write(map[string]string{"answers.txt": "42"})
	out := user.Run(cli.New(flow)).Exits(0)
	assert.Equal(t, "true\n", out.Stdout)
	assert.NotContains(t, out.Stderr, "0 turns")
}
