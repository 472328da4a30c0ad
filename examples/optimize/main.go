// Optimize judges whether a patch makes a repository faster.
//
//	optimize --repo DIR --patch FILE
package main

import (
	"context"
	"errors"
	"os"

	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

type input struct {
	Verifier  verify.Verifier
	PatchFile string
	Patch     workspace.Bytes
}

func main() { cli.Main(program()) }

func program() *cli.Program {
	return cli.New(&cli.Flow[input, *verify.Result]{
		Name: "optimize", Short: "Judge whether a patch is faster", Model: cli.Unused,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringVar(&in.PatchFile, "patch", "", "judge the unified diff in this `file`, with no model")
			flags.StringVar(&in.Verifier.Test, "test", "", "a shell `command` that runs the tests")
			flags.StringVar(&in.Verifier.Bench, "bench", "", "a shell `command` that is timed as a whole")
		},
		Input: func(env *cli.Env, _ []string, in *input) (err error) {
			if in.PatchFile == "" {
				return errors.New("give --patch FILE")
			}
			in.Patch, err = os.ReadFile(env.Path(in.PatchFile))
			return err
		},
		Run: func(ctx context.Context, env *cli.Env, in input) (*verify.Result, error) {
			return in.Verifier.Verify(ctx, env.Workspace, string(in.Patch))
		},
	})
}
