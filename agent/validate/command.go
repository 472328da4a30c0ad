package validate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/shell"
)

// commandOutputBytes fits what a model is told of a rejected answer.
const commandOutputBytes = 6 << 10

// Command ignores the value. It wants cmd to exit with 0, whatever it prints:
//
//	validate.Command[string](ws.Executor(), shell.Command{Args: []string{"go", "test", "./..."}, Dir: ws.Dir()})
//
// Another exit code, or a timeout, is a failure that holds the head and tail of the output: 6 KiB unless
// cmd.MaxOutput is set. A command that cannot be started is no verdict, and its error is tool.Fatal.
// The command runs anew on each call, so it may have no Stdin, and must be safe to repeat.
func Command[T any](executor shell.Executor, cmd shell.Command) agent.Validator[T] {
	if cmd.MaxOutput == 0 {
		cmd.MaxOutput = commandOutputBytes
	}
	line := strings.Join(cmd.Args, " ")
	return func(ctx context.Context, _ T) error {
		if executor == nil || cmd.Stdin != nil {
			return tool.Fatal(fmt.Errorf("the check `%s` needs an executor, and can have no Stdin", line))
		}
		res, err := executor.Run(ctx, cmd)
		switch {
		case errors.Is(err, shell.ErrTimeout):
			return fmt.Errorf("`%s` must succeed: %w\n%s", line, err, res.Output)
		case agent.IsFatal(ctx, err):
			return err
		case err != nil:
			return tool.Fatal(fmt.Errorf("the check `%s` could not be run: %w", line, err))
		case res.ExitCode != 0:
			return fmt.Errorf("`%s` must succeed, and exited with %d:\n%s", line, res.ExitCode, res.Output)
		}
		return nil
	}
}
