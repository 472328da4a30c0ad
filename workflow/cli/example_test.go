package cli_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tenon-go/tenon/workflow/cli"
)

func Example() {
	type input struct {
		Word  string
		Times int
	}
	program := cli.New(&cli.Flow[input, string]{
		Name: "repeat", Args: "WORD", Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *input) { flags.IntVar(&in.Times, "times", 1, "how often") },
		Input: func(_ *cli.Env, args []string, in *input) error { in.Word = args[0]; return nil },
		Run: func(_ context.Context, _ *cli.Env, in input) (string, error) {
			return strings.Repeat(in.Word, max(in.Times, 0)), nil
		},
	})

	// A main function calls cli.Main(program) instead.
	code := program.Run(context.Background(), cli.Process{Args: []string{"ha", "--times", "3", "--json"}, Stdout: os.Stdout})
	fmt.Println("exit", code)
	// Output:
	// "hahaha"
	// exit 0
}
