// This must not compile: "count" gives an int, and "shout" takes a string.
package main

import (
	"context"

	"github.com/tenon-go/tenon/workflow"
)

func count(context.Context, string) (int, error)    { return 0, nil }
func shout(context.Context, string) (string, error) { return "", nil }

func main() {
	_, _ = workflow.Define("wrong", func(in workflow.Node[string]) workflow.Node[string] {
		return workflow.Then(workflow.Then(in, "count", count), "shout", shout)
	})
}
