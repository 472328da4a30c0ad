package scorers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A shell exits with these when it cannot run a program, which says nothing of the answer.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

func (t Tools) canRun(ctx context.Context) error {
	if runs.Replaying(ctx) {
		return nil
	}
	return t.inWorkspace(func(ws *workspace.Workspace) error {
		_, err := ws.Containment(ctx)
		return err
	})
}

func (t Tools) command(ctx context.Context, tr trial) (eval.Score, error) {
	cmd := shell.Command{Args: cmdline.Args(tr.want.Command), Stdin: strings.NewReader(tr.answer), Timeout: t.Timeout, MaxOutput: maxReasonBytes}
	var result shell.Result
	err := t.inWorkspace(func(ws *workspace.Workspace) error {
		scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Transient: true})
		if err != nil {
			return err
		}
		result, err = scratch.Run(ctx, cmd)
		return errors.Join(err, scratch.Close())
	})
	output := strings.TrimSpace(result.Output)
	switch {
	case errors.Is(err, shell.ErrTimeout): // The command may be running the answer's code.
		return eval.Score{Reason: strings.TrimSpace("the command timed out\n" + output)}, nil
	case err != nil:
		return eval.Score{}, err
	case result.ExitCode == exitNotExecutable, result.ExitCode == exitNotFound:
		return eval.Score{}, fmt.Errorf("the command cannot start: %s", output)
	case result.ExitCode != 0:
		return eval.Score{Reason: strings.TrimSpace(fmt.Sprintf("exit code %d\n%s", result.ExitCode, output))}, nil
	}
	return eval.Score{Value: 1, Reason: output}, nil
}

func (t Tools) inWorkspace(use func(*workspace.Workspace) error) error {
	if t.Workspace != nil {
		return use(t.Workspace)
	}
	dir, err := os.MkdirTemp("", "tenon-scorer-")
	if err != nil {
		return err
	}
	ws, err := workspace.Open(dir, workspace.Options{Executor: t.Executor})
	if err == nil {
		err = errors.Join(use(ws), ws.Close())
	}
	return errors.Join(err, os.RemoveAll(dir))
}
