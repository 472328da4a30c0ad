package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow/cli"
)

func TestAMarkedFileNeverReachesTheModel(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"menu.txt": "Soup on Monday.", "pay.txt": "Confidential: salaries."} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	model := providertest.Always(providertest.Say("A menu."))
	flow := command()
	flow.Model, flow.Workflow = cli.Unused, func(env *cli.Env, in request) (cli.Workflow[request, summaries], error) {
		env.Provider = model
		return define(env, in)
	}
	var stdout, stderr strings.Builder
	code := cli.New(flow).Run(t.Context(), cli.Process{Args: []string{"menu.txt", "pay.txt"}, Dir: dir, Stdout: &stdout, Stderr: &stderr})
	require.Equal(t, cli.ExitFound, code, stderr.String())
	assert.Contains(t, stdout.String(), "## menu.txt\n\nA menu.\n\n## pay.txt\n\nNot summarised: it is marked CONFIDENTIAL")
	assert.Contains(t, stderr.String(), "hook: summarise[1] is done")
	assert.Contains(t, stderr.String(), "hook: summarise[2] stopped")
	require.Len(t, model.Requests(), 1)
	assert.NotContains(t, model.Requests()[0].Messages[0].Text(), "salaries")
}
