// Explain answers questions about a repository, with citations that code has checked.
//
//	go run ./examples/explain "How does a tool call get its schema?"
//	go run ./examples/explain --repo https://github.com/spf13/pflag "How are flags parsed?" --then "And shorthands?"
package main

import (
	"github.com/tenon-go/tenon/examples/internal/explaincmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(explaincmd.Program()) }
