// Package mcpcmd defines the command line that `tenon mcp` and examples/mcp share.
package mcpcmd

import (
	"context"
	"slices"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/workflow/cli"
)

type input struct {
	Address string
	Hosts   []string
}

// Program returns the command line.
func Program() *cli.Program {
	return cli.New(&cli.Flow[input, string]{
		Name:  "mcp",
		Short: "Serve the tools that read, search and analyse a repository, over MCP.",
		Long:  "It speaks on standard input and output unless --http is given. Over HTTP, clients must send\nTENON_MCP_TOKEN as a bearer token if it is set. Any address but loopback needs it.",
		Model: cli.Unused,
		NoRun: true,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringVar(&in.Address, "http", "", "serve streamable HTTP at `[HOST]:PORT`; the host defaults to 127.0.0.1")
			flags.StringArrayVar(&in.Hosts, "host", nil, "with --http, also answer to this host `NAME`; may be repeated")
		},
		Run: serve,
	})
}

func serve(ctx context.Context, env *cli.Env, in input) (string, error) {
	token, _ := env.Process.LookupEnv("TENON_MCP_TOKEN")
	server := &mcp.Server{
		Instructions: "These tools read one repository, and change nothing. Paths are relative to its root.",
		Tools:        slices.Concat(code.Tools(env.Workspace, code.Options{}), code.AnalysisTools(env.Workspace)),
		Token:        runs.Secret(token),
		Hosts:        in.Hosts,
	}
	switch {
	case in.Address == "" && (in.Hosts != nil || env.JSON):
		return "", cli.Usagef("--host and --json go with --http")
	case in.Address == "":
		return "", server.ServeStdio(ctx, env.Process.Stdin, env.Process.Stdout)
	}
	listener, err := server.Listen(ctx, in.Address)
	if err != nil {
		return "", cli.Usagef("%v (see --http and TENON_MCP_TOKEN)", err)
	}
	env.Notef("serving %d tools at %s", len(server.Tools), listener.URL)
	if err := listener.Wait(); err != nil {
		return "", err
	}
	return "", ctx.Err()
}
