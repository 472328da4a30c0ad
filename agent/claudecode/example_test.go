package claudecode_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/tool/shell"
)

func Example() {
	// This stands in for the program. Use shell.HostFromEnv() to run the real one.
	executor := shell.ExecutorFunc(func(_ context.Context, cmd shell.Command) (shell.Result, error) {
		_, err := fmt.Fprintln(cmd.Stdout, `{"type":"result","subtype":"success","structured_output":{"risk":"low"},"total_cost_usd":0.02}`)
		return shell.Result{}, err
	})
	claude := &claudecode.Agent{Executor: executor, Model: "sonnet", BuiltIn: []string{"Read", "Grep"}, MaxCost: 1}

	type review struct {
		Risk string `json:"risk" enum:"low,high"`
	}
	verdict, res, err := agent.Ask[review](context.Background(), claude, agent.Request{Prompt: "How risky is auth.go?"})
	fmt.Println(verdict.Risk, res.Summary.Cost, err)
	// Output: low $0.0200 <nil>
}
