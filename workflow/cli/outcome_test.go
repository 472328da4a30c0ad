package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestOnlyTheResultGoesToStandardOutput(t *testing.T) {
	user, _ := withModel(t)
	user.Price()
	out := user.Run(askProgram(), "hello").Exits(0)
	assert.Equal(t, "re: hello\n", out.Stdout)
	assert.Regexp(t, `provider: openai-compatible, model scripted: .*OPENAI_BASE_URL`, out.Stderr)
	assert.Contains(t, out.Stderr, "so far 120 tokens · $0.0012")
	assert.Regexp(t, `\n1 turn · 0 tool calls · 100 tokens in, 20 out · \$0.0012 · .*\n$`, out.Stderr)
	assert.NotContains(t, out.Stderr, "\r")

	assert.NotContains(t, user.Run(askProgram(), "hello", "--no-progress").Exits(0).Stderr, "so far")
	assert.Contains(t, user.Run(askProgram(), "hello", "-v").Exits(0).Stderr, "DEBUG")
}

func TestEachKindOfErrorHasItsExitCode(t *testing.T) {
	for err, code := range map[error]int{
		errors.New("broke"): 1, runs.ErrDenied: 1, agent.ErrInvalidOutput: 1, context.Canceled: 1,
		cli.Usagef("bad"): 2, runs.ErrNoPrice: 2,
		runs.ErrBudget: 4, agent.ErrTurnLimit: 4, agent.ErrStuck: 4, workflow.ErrRepeatLimit: 4, cli.ErrLimit: 4,
	} {
		var failure failureJSON
		clitest.New(t).Run(giving("", fmt.Errorf("step: %w", err)), "--json").Exits(code).Decode(&failure)
		assert.Equal(t, code, failure.ExitCode)
		assert.Equal(t, "step: "+err.Error(), failure.Error)
		assert.Equal(t, err.Error() == "bad", failure.Resume == "", "only wrong usage is not worth a resume")
	}
}

func TestAServerThatIsAlwaysDownIsAFailure(t *testing.T) {
	user := clitest.New(t)
	model := user.Serve(imitation.InOrder(imitation.Reply{Status: 503, Body: "down"}))
	user.Write(map[string]string{"fast.toml": "[openai-compatible]\nretry = { max_attempts = 2, first_wait = \"1ms\" }\n"})
	var failure failureJSON
	out := user.Run(askProgram(), "hello", "--json", "--config", "fast.toml").Exits(1)
	out.Decode(&failure)
	assert.Equal(t, "failed", failure.Status)
	assert.NotEmpty(t, failure.Code)
	assert.Len(t, model.Requests(), 2)
	assert.Contains(t, out.Stderr, "trying again")
	run, err := user.Runs().Load(t.Context(), failure.RunID)
	require.NoError(t, err)
	assert.Equal(t, runs.Failed, run.Status)
}

func TestWrongUsageCostsNothingAndLeavesNothing(t *testing.T) {
	user, model := withModel(t)
	require.NoError(t, os.Mkdir(filepath.Join(user.Dir, "dir.json"), 0o755))
	for want, args := range map[string][]string{
		"QUESTION is missing":        {},
		"unknown flag: --nope":       {"q", "--nope"},
		"--max-cost must be more":    {"q", "--max-cost", "0"},
		"cost must be more than 0":   {"q", "--max-cost", "NaN"},
		"--max-tokens must be more":  {"q", "--max-tokens", "-1"},
		"not both":                   {"q", "--cleanup", "--no-cleanup"},
		"--repo has an empty value":  {"q", "--repo="},
		"nowhere":                    {"q", "--repo", "nowhere"},
		"../x":                       {"q", "--run-id", "../x"},
		"need --resume":              {"q", "--rerun-from", "plan"},
		"has no graph":               {"--graph"},
		"one of .json .txt":          {"q", "--export", "out.pdf"},
		"out.json":                   {"q", "--export", "missing/out.json"},
		"not a regular file":         {"q", "--export", "dir.json"},
		"absent.toml":                {"q", "--config", "absent.toml"},
		"absent.env":                 {"q", "--env-file", "absent.env"},
		"nobody":                     {"q", "--provider", "nobody"},
		"no model is set up":         {"q", "--provider", "none"},
		"there is no run to resume":  {"--resume"},
		"there is no run gone":       {"--resume=gone"},
		"--resume=X, with the equal": {"--resume", "X"},
		`"other" is not one of ask`:  {"q", "--flow", "other"},
	} {
		out := user.Run(askProgram(), args...).Exits(2)
		assert.Contains(t, out.Stderr, want)
		assert.Empty(t, out.Stdout)

		var failure failureJSON
		user.Run(askProgram(), append(args, "--json")...).Exits(2).Decode(&failure)
		assert.Contains(t, failure.Error, want)
	}
	assert.Empty(t, model.Requests())
	assert.NoDirExists(t, filepath.Join(user.Dir, ".tenon"))
}

func TestAPanicStillGivesOneDocument(t *testing.T) {
	flow := job("job", func(context.Context, *cli.Env) (string, error) { panic("oops") })
	for _, flow.NoRun = range []bool{false, true} {
		var failure failureJSON
		clitest.New(t).Run(cli.New(flow), "--json").Exits(1).Decode(&failure)
		assert.Equal(t, "panic", failure.Code)
	}
}

func TestAResultThatIsNoJSONFails(t *testing.T) {
	flow := job("job", func(context.Context, *cli.Env) (func(), error) { return func() {}, nil })
	flow.NoRun = true
	var failure failureJSON
	clitest.New(t).Run(cli.New(flow), "--json").Exits(1).Decode(&failure)
	assert.Contains(t, failure.Error, "cannot be written as JSON")
}

type findings struct{ Count int }

func (f findings) Terminal() string         { return fmt.Sprint(f.Count, " findings") }
func (f findings) Markdown() string         { return "# Findings\r\n" }
func (f findings) Found() bool              { return f.Count > 0 }
func (f *findings) ExportFormats() []string { return []string{".csv"} }
func (f *findings) Export(w io.Writer, ext string) error {
	_, err := fmt.Fprint(w, ext, ",\x00", f.Count)
	return err
}

func TestAResultDefinesItsForms(t *testing.T) {
	for _, program := range []*cli.Program{giving(findings{2}, nil), giving(&findings{2}, nil)} {
		user := clitest.New(t)
		out := user.Run(program, "--export", "a.CSV", "--export", "a.md", "--export", "a.json", "--export", "a.txt").Exits(3)
		assert.Equal(t, "2 findings\n", out.Stdout)
		assert.Equal(t, ".csv,\x002", user.Read("a.CSV"))
		assert.Equal(t, "# Findings\r\n", user.Read("a.md"))
		assert.JSONEq(t, `{"Count": 2, "outcome": "failed"}`, user.Read("a.json"))
		assert.Equal(t, out.Stdout, user.Read("a.txt"))
	}
	clitest.New(t).Run(giving(findings{}, nil)).Exits(0)
	clitest.New(t).Run(giving((*findings)(nil), nil)).Exits(0)
	assert.Equal(t, "[]\n", clitest.New(t).Run(giving([]int(nil), nil), "--json").Exits(0).Stdout)
}

func TestAFailedRunLeavesExportsAlone(t *testing.T) {
	user := clitest.New(t)
	user.Write(map[string]string{"old.json": "old"})
	user.Run(giving(findings{1}, errors.New("broke")), "--export", "old.json", "--export", "new.json").Exits(1)
	assert.Equal(t, "old", user.Read("old.json"))
	assert.NoFileExists(t, filepath.Join(user.Dir, "new.json"))
}

func TestTextCannotSteerTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\x1b]0;title\a\u009b1m\rb\u202e\x7f\tü\n"
	program := cli.New(job("job", func(ctx context.Context, env *cli.Env) (string, error) {
		for _, kind := range []metrics.Kind{metrics.Warning, metrics.Progress, metrics.StepStart, metrics.ToolStart} {
			runs.Emit(ctx, metrics.Event{Kind: kind, Name: text, Text: text})
		}
		env.Print("first " + text)
		return text, errors.New(text)
	}))
	for _, args := range [][]string{{}, {"-v"}, {"--json"}} {
		out := clitest.New(t).Run(program, args...).Exits(1)
		assert.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]`, out.Stdout+out.Stderr, args)
		assert.Contains(t, out.Stdout, `a\u001b[2J`)
	}
	var same string
	clitest.New(t).Run(giving(text, nil), "--json").Exits(0).Decode(&same)
	assert.Equal(t, text, same)
}

func TestWhatWasPrintedEarlyIsNotRepeated(t *testing.T) {
	program := cli.New(job("job", func(_ context.Context, env *cli.Env) (string, error) {
		env.Print("one\n")
		return "one\ntwo\n", nil
	}))
	assert.Equal(t, "one\ntwo\n", clitest.New(t).Run(program).Exits(0).Stdout)
	assert.JSONEq(t, `"one\ntwo\n"`, clitest.New(t).Run(program, "--json").Exits(0).Stdout)
}
