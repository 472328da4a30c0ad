package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/workflow/cli"
)

func run(ctx context.Context, flow cli.Command, dir string, args ...string) (int, string) {
	var output strings.Builder
	code := cli.New(flow).Run(ctx, cli.Process{Args: args, Dir: dir, Stdout: &output, Stderr: &output})
	return code, output.String()
}

func TestTheGuideHasOnlyPartsThatExist(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\n"), 0o600))
	model := providertest.Script(providertest.Say(`[{"name":"Server","path":"invented"}]`),
		providertest.Say(`[{"name":"Entry","path":"main.go"}]`), providertest.Say("It starts here."))
	flow := command()
	flow.Model, flow.Workflow = cli.Unused, func(env *cli.Env, in request) (cli.Workflow[request, guide], error) {
		env.Provider = model
		return define(env, in)
	}
	code, output := run(t.Context(), flow, dir, "--no-progress")
	require.Equal(t, cli.ExitDone, code, output)
	assert.Contains(t, output, "## Entry (`main.go`)\n\nIt starts here.")
	assert.NotContains(t, output, "## Server")
}

func TestTheGraphNeedsNoModel(t *testing.T) {
	code, output := run(t.Context(), command(), t.TempDir(), "--graph")
	require.Equal(t, cli.ExitDone, code, output)
	assert.Contains(t, output, `[["describe (each)"]]`)
}
