package pretty_test

import (
	"context"

	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/cli/pretty"
)

func Example() {
	program := cli.New(&cli.Flow[struct{}, string]{
		Name: "notes", Model: cli.Unused, Repo: cli.Unused,
		Run: func(context.Context, *cli.Env, struct{}) (string, error) { return "# Notes", nil },
	})
	program.Style = pretty.Style{}
	cli.Main(program)
}
