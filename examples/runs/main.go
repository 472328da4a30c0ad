// Runs looks after the runs that the other examples leave.
//
//	go run ./examples/runs list
//	go run ./examples/runs show ID
//	go run ./examples/runs serve
//	go run ./examples/runs export ID > run.html
//	go run ./examples/runs approve ID [PAUSE]
//	go run ./examples/runs prune --older-than 30d
package main

import (
	"github.com/tenon-go/tenon/examples/internal/runscmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(runscmd.Program()) }
