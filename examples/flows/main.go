// Flows audits a repository, or runs one detector on it. Every finding's lines are checked by code.
//
//	go run ./examples/flows --list
//	go run ./examples/flows audit --repo DIR -s contracts --export report.md --export results.sarif
//	go run ./examples/flows review --since main --fail-on high
package main

import (
	"github.com/tenon-go/tenon/examples/internal/auditcmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(auditcmd.Program()) }
