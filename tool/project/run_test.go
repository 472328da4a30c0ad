package project_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestEnds(t *testing.T) {
	onEachSandbox(t, func(t *testing.T, box *shell.Sandbox) {
		ws := tree{"data.txt": ""}.open(t, box)
		for _, suite := range []project.Suite{
			{Args: []string{"no-such-program"}}, {Args: []string{"./no-such-file"}}, script("no-such-program"), script("exit 126"),
			script("echo 'write: No space left on device'; exit 1"), script("echo '/usr/bin/python3: No module named pytest'; exit 1"),
		} {
			report := runInCopy(t, ws, suite)
			assert.Equal(t, project.NotStarted, report.End, suite.String())
			assert.NotZero(t, report.ExitCode)
		}
		report := runInCopy(t, ws, script(`printf '\033[31m%s/data.txt\033[0m in %s\n' "$PWD" "$PWD"; exit 1`))
		assert.Equal(t, project.Report{Result: shell.Result{ExitCode: 1, Output: "data.txt in .\n"}, End: project.Finished, Duration: report.Duration}, report)

		report, err := script("sleep 600").Run(t.Context(), ws, project.RunOptions{Timeout: 50 * time.Millisecond})
		require.NoError(t, err)
		assert.Equal(t, project.TimedOut, report.End)
		assert.Equal(t, shell.Result{ExitCode: -1, Output: "\n[stopped after 50ms]"}, report.Result)
	})
}

func TestOnlyFreshJUnitFilesAreRead(t *testing.T) {
	const fresh = "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n" + `<testsuites><testsuite name="s">
<testcase classname="p.ATest" name="adds(int)[1]"><system-out>&lt;failure/></system-out></testcase>
<testcase classname="p.ATest" name="adds(int)[2]"><failure message="expected 2"/></testcase>
<testcase classname="p.ATest" name="later"><skipped/></testcase>
<testcase classname="p.BTest" name=""><error>no class</error></testcase></testsuite></testsuites>`
	ws := tree{"fresh.txt": fresh, "old.xml": `<testsuite><testcase name="stale"/></testsuite>`}.open(t, shell.Unsandboxed{})
	report := runInCopy(t, ws, script("cp fresh.txt report.xml; exit 1"))
	assert.Equal(t, map[string]string{
		"p.ATest.adds(int)[1]": "passed", "p.ATest.adds(int)[2]": "failed", "p.ATest.later": "skipped", "p.BTest": "broken",
	}, statuses(report))
	assert.Equal(t, project.Test{ID: "p.ATest.adds(int)[2]", Name: "p.ATest.adds", Status: project.Failed, Output: "expected 2", Selector: "p.ATest"}, report.Tests[1])
	assert.Empty(t, runInCopy(t, ws, script("true")).Tests)
}

// replaying answers every command but git with one result.
func replaying(result shell.Result, err error, seen *[]shell.Command) shell.Executor {
	return shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		if cmd.Args[0] == "git" {
			return shell.HostFromEnv().Run(ctx, cmd)
		}
		*seen = append(*seen, cmd)
		return result, err
	})
}

func TestOtherCommandsReachTheExecutorUnchanged(t *testing.T) {
	var seen []shell.Command
	ws := tree{"Makefile": "lint:\n\tgo vet ./...\n"}.open(t, replaying(shell.Result{Output: "fine"}, nil, &seen))
	for _, args := range [][]string{{"make", "lint"}, {"sh", "-c", "go vet ./... && echo pytest"}, {"check", "--all"}} {
		seen = nil
		assert.Empty(t, runInCopy(t, ws, project.Suite{Args: args}).Tests)
		require.Len(t, seen, 1)
		assert.Equal(t, args, seen[0].Args)
		assert.Empty(t, seen[0].Env)
	}
	down := errors.New("the container is down")
	_, err := script("true").Run(t.Context(), tree{}.open(t, replaying(shell.Result{}, down, &seen)), project.RunOptions{})
	assert.ErrorIs(t, err, down)
}

func TestSecretsThatJSONEscapedAreRedactedBeforeTheCut(t *testing.T) {
	events := `{"Action":"output","Package":"m","Test":"TestA","Output":"key hunter\u003c2\u003ehunter2 ` + strings.Repeat("x", 9000) + `\n"}
{"Action":"fail","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m"}
`
	ws := tree{}.open(t, replaying(shell.Result{ExitCode: 1, Output: events}, nil, new([]shell.Command)))
	report, err := script("go test").Run(runs.WithSecrets(t.Context(), "hunter<2>hunter2"), ws, project.RunOptions{MaxOutput: 24})
	require.NoError(t, err)
	assert.NotContains(t, report.Output+report.Tests[0].Output, "hunter")
	assert.Less(t, len(report.Output), 100)
	assert.Less(t, len(report.Tests[0].Output), 5000)
}

func TestRecordedBuildFailures(t *testing.T) {
	for name, c := range map[string]struct {
		manifest string
		end      project.End
		want     map[string]string
	}{
		"maven-compile": {"pom.xml", project.Finished, map[string]string{"demo": "broken"}},
		"maven-offline": {"pom.xml", project.NotStarted, nil},
		"go-offline":    {"go.mod", project.NotStarted, nil},
		"cargo-offline": {"Cargo.toml", project.NotStarted, nil},
	} {
		output, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		require.NoError(t, err)
		ws := tree{c.manifest: ""}.open(t, replaying(shell.Result{ExitCode: 1, Output: string(output)}, nil, new([]shell.Command)))
		report := runInCopy(t, ws, detected(t, ws))
		if assert.Equal(t, c.end, report.End, name); c.want != nil {
			assert.Equal(t, c.want, statuses(report), name)
		}
	}
}

func TestMavenFailsThoughItWasToldToGoOn(t *testing.T) {
	ws := tree{"pom.xml": ""}.open(t, replaying(shell.Result{Output: "[ERROR] There are test failures.\n"}, nil, new([]shell.Command)))
	report := runInCopy(t, ws, detected(t, ws))
	assert.Equal(t, 1, report.ExitCode)
	assert.Equal(t, map[string]string{"mvn": "broken"}, statuses(report))
}

func TestRunIsNotReplayed(t *testing.T) {
	var seen []shell.Command
	ws := tree{"a.txt": ""}.open(t, replaying(shell.Result{}, nil, &seen))
	manager, interrupted := &runs.Manager{Store: runs.NewMemoryStore()}, errors.New("interrupted")
	for range 2 {
		_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "check", ID: "x"}, "", func(ctx context.Context, _ string) (string, error) {
			scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Transient: true})
			require.NoError(t, err)
			defer scratch.Close()
			_, err = script("true").Run(ctx, scratch, project.RunOptions{})
			return "", errors.Join(err, interrupted)
		})
		require.ErrorIs(t, err, interrupted)
	}
	assert.Len(t, seen, 2)
}
