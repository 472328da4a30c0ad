package claudecli_test

import (
	"context"
	"fmt"
	"os"

	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/cli/claudecli"
)

func ExampleEnable() {
	program := claudecli.Enable(cli.New(&cli.Flow[struct{}, string]{
		Name: "who", Repo: cli.Unused, NoRun: true,
		Run: func(_ context.Context, env *cli.Env, _ struct{}) (string, error) {
			return fmt.Sprintf("%T", env.Agent), nil // Give it to a prompt.Step or an explain.Explainer.
		},
	}))
	program.Run(context.Background(), cli.Process{Args: []string{"--provider", "claude-code"}, Stdout: os.Stdout})
	// Output: *claudecode.Agent
}
