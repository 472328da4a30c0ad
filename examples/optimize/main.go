// Optimize looks for a patch that makes a repository faster, and keeps it only if timings prove that.
//
//	optimize --repo DIR
//	optimize --repo DIR --test 'make check' --bench './bench.sh' --apply
//	optimize --repo DIR --patch FILE
//	optimize --repo DIR --summarize
package main

import (
	"github.com/tenon-go/tenon/examples/internal/optimizecmd"
	"github.com/tenon-go/tenon/workflow/cli"
)

func main() { cli.Main(optimizecmd.Program()) }
