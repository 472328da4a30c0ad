// Search finds code in a repository, with no model.
//
//	go run ./examples/search "how are retries scheduled?"
//	go run ./examples/search --grep 'func \w+Tool\('
//	go run ./examples/search --map
package main

import (
	"github.com/tenon-go/tenon/examples/internal/searchcmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(searchcmd.Program()) }
