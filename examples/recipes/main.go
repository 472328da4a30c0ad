// Recipes searches a catalogue of OpenRewrite recipes, and serves it over MCP.
//
//	go run ./examples/recipes search rename a package
//	go run ./examples/recipes ingest rewrite-docs
//	go run ./examples/recipes serve
package main

import (
	"github.com/tenon-go/tenon/examples/internal/catalogcmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(catalogcmd.Program()) }
