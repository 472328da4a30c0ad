package project_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

type tree map[string]string

// open writes the files to a new directory. Its projects share one build cache with these tests.
func (files tree) open(t *testing.T, executor shell.Executor) *workspace.Workspace {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	ws, err := workspace.Open(dir, workspace.Options{Executor: executor})
	require.NoError(t, err)
	t.Cleanup(func() { ws.Close() })
	return ws
}

func onEachSandbox(t *testing.T, test func(t *testing.T, box *shell.Sandbox)) {
	for _, name := range []string{shell.Bubblewrap, shell.Landlock} {
		t.Run(name, func(t *testing.T) {
			box := &shell.Sandbox{Env: shell.HostFromEnv().Env, Backend: shell.Backend{Name: name}}
			if _, err := box.Probe(t.Context()); err != nil {
				testenv.Missing(t, err.Error())
			}
			test(t, box)
		})
	}
}

func detected(t *testing.T, ws *workspace.Workspace, paths ...string) project.Suite {
	t.Helper()
	suite, ok, err := project.Detect(t.Context(), ws, paths...)
	require.NoError(t, err)
	require.True(t, ok)
	return suite
}

func script(text string) project.Suite {
	return project.Given(shell.Command{Args: []string{"sh", "-c", text}})
}

func throughJSON[T any](t *testing.T, value T) (back T) {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &back))
	return back
}

// runInCopy also checks that no report is left in the copy, and that no path of the machine is shown.
func runInCopy(t *testing.T, ws *workspace.Workspace, suite project.Suite, ops ...workspace.Operation) project.Report {
	t.Helper()
	scratch, err := ws.Scratch(t.Context(), workspace.ScratchOptions{Transient: true})
	require.NoError(t, err)
	defer scratch.Close()
	if len(ops) > 0 {
		_, err = scratch.Apply(t.Context(), ops...)
		require.NoError(t, err)
	}
	report, err := throughJSON(t, suite).Run(t.Context(), scratch, project.RunOptions{Timeout: 5 * time.Minute})
	require.NoError(t, err)
	diff, err := scratch.Diff(t.Context())
	require.NoError(t, err)
	require.Len(t, diff.Paths(), len(ops), diff.Paths())
	require.NotContains(t, report.Output, scratch.Dir())
	require.Equal(t, report, throughJSON(t, report))
	return report
}

func removal(file string) workspace.Operation {
	return workspace.Operation{Type: workspace.OpDelete, File: file}
}

func statuses(report project.Report) map[string]string {
	all := map[string]string{}
	for _, test := range report.Tests {
		if all[test.ID] = string(test.Status); test.Broken {
			all[test.ID] = "broken"
		}
	}
	return all
}

func testNamed(t *testing.T, report project.Report, id string) project.Test {
	t.Helper()
	for _, test := range report.Tests {
		if test.ID == id {
			return test
		}
	}
	require.FailNow(t, "no test "+id, "%v\n%s", statuses(report), report.Output)
	return project.Test{}
}
