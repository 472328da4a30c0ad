package optimize_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

func ExampleJob_Run() {
	var model provider.Provider // Any provider.
	ws, err := workspace.Open("../shop", workspace.Options{Executor: shell.HostFromEnv()})
	if err != nil {
		panic(err)
	}
	defer ws.Close()
	job := optimize.Job{
		Agents:  optimize.Agents{Provider: model},
		Options: optimize.Options{Verifier: verify.Verifier{Test: "make check", Bench: "./bench.sh"}},
	}
	report, err := job.Run(context.Background(), ws)
	if err != nil {
		panic(err)
	}
	if report.Outcome == optimize.Faster {
		fmt.Print(report.Patch)
	}
}
