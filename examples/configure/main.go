// Configure keeps a repository's configuration files true to a spec.
//
//	go run ./examples/configure --spec examples/configure/spec.toml --repo DIR --check
package main

import (
	"github.com/tenon-go/tenon/examples/internal/configurecmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(configurecmd.Program()) }
