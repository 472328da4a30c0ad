// Tune improves the prompt of the explain agent, and measures the gain on cases that the proposer never saw.
//
//	go run ./examples/tune --iterations 8 --out tuned.md --export report.md
//	go run ./examples/explain --prompt tuned.md "How are runs resumed?"
package main

import (
	"github.com/tenon-go/tenon/examples/internal/tunecmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(tunecmd.Program()) }
