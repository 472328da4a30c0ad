package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestTheTargetDoesNotDependOnWhereAResumeStarts(t *testing.T) {
	var in request
	require.NoError(t, command().Input(&cli.Env{}, []string{"draft.md", "NOTES.md"}, &in))
	assert.True(t, filepath.IsAbs(in.Target))
}

func TestTheNotesAreWrittenOnlyOnceApproved(t *testing.T) {
	const notes = "## Changes\n\n- It is faster.\n"
	for answer, want := range map[string]struct {
		code int
		file string
	}{"yes": {cli.ExitDone, notes}, "no: too short": {cli.ExitFailed, ""}} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "changes.txt"), []byte("- Cache the index"), 0o600))
		model := providertest.Script(providertest.Say(notes))
		run := func(args ...string) (int, string) {
			flow := command()
			flow.Model, flow.Workflow = cli.Unused, func(env *cli.Env, in request) (cli.Workflow[request, string], error) {
				env.Provider = model
				return define(env, in)
			}
			var stdout strings.Builder
			code := cli.New(flow).Run(t.Context(), cli.Process{Args: append(args, "--json"), Dir: dir, Stdout: &stdout})
			return code, stdout.String()
		}

		code, output := run("changes.txt", "changes.txt")
		require.Equal(t, cli.ExitUsage, code, output)
		code, output = run("changes.txt", "NOTES.md")
		require.Equal(t, cli.ExitPaused, code, output)
		assert.NoFileExists(t, filepath.Join(dir, "NOTES.md"))
		var waiting struct{ Pauses []runs.Pause }
		require.NoError(t, json.Unmarshal([]byte(output), &waiting))
		require.Len(t, waiting.Pauses, 1)

		code, output = run("--resume", "--answer", waiting.Pauses[0].ID+"="+answer)
		require.Equal(t, want.code, code, output)
		written, _ := os.ReadFile(filepath.Join(dir, "NOTES.md"))
		assert.Equal(t, want.file, string(written))
		assert.Len(t, model.Requests(), 1)
	}
}
