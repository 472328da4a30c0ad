package auditcli_test

import (
	"context"
	"os"

	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/audit/auditcli"
	"github.com/tenon-go/tenon/workflow/cli"
)

func ExampleCommand() {
	retries := audit.Detector{Name: "retries", Description: "Find retries without a bound.", Task: "Look for retries without a last attempt."}
	program := cli.New(auditcli.Command(retries), auditcli.Command(audit.Review()))

	// A main function would call cli.Main(program).
	program.Run(context.Background(), cli.Process{Args: []string{"--list"}, Stdout: os.Stdout})
	// Output:
	// retries  Find retries without a bound.
	// review   Find ordinary bugs, in any language.
}
