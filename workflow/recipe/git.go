package recipe

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

// gitWith is ws.Git with an input and more variables. It returns the output without the space around it.
func gitWith(ctx context.Context, ws *workspace.Workspace, input []byte, env []string, args ...string) (string, error) {
	cmd, err := ws.GitCommand(ctx, args...)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	cmd.Args = slices.Insert(cmd.Args, 1, "-c", "core.splitIndex=false", "-c", "user.useConfigOnly=true")
	cmd.Stdin, cmd.Stdout, cmd.Env = bytes.NewReader(input), &output, append(cmd.Env, env...)
	result, err := ws.Host().Run(ctx, cmd)
	if err == nil && result.ExitCode != 0 {
		err = &workspace.GitError{ExitCode: result.ExitCode, Output: strings.TrimSpace(result.Output)}
	}
	return strings.TrimSpace(output.String()), err
}

func refusedByGit(err error) bool {
	_, refused := errors.AsType[*workspace.GitError](err)
	return refused
}
