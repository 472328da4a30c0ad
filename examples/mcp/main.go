// Mcp serves the tools that read, search and analyse a repository to any MCP client.
//
//	go run ./examples/mcp --repo DIR
//	go run ./examples/mcp --repo DIR --http :8765
package main

import (
	"github.com/tenon-go/tenon/examples/internal/mcpcmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(mcpcmd.Program()) }
