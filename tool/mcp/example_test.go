package mcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
)

func Example() {
	ctx := context.Background()
	type file struct {
		Path string `json:"path"`
	}
	owner := tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
		func(_ context.Context, in file) (string, error) { return in.Path + " belongs to team-a", nil })

	listener, err := (&mcp.Server{Tools: []tool.Tool{owner}}).Listen(ctx, "")
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()

	client, err := mcp.Dial(ctx, mcp.Endpoint{URL: listener.URL}, mcp.Options{Name: "people"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	remote := client.Tools()[0] // Give client.Tools() to an agent.
	result, err := remote.Call(ctx, []byte(`{"path":"auth.go"}`))
	fmt.Println(remote.Spec().Name, result, err)
	// Output: people__owner auth.go belongs to team-a <nil>
}

func ExampleStart() {
	ctx := context.Background()
	tracker, err := mcp.Start(ctx, shell.HostFromEnv("TRACKER_TOKEN"),
		shell.Command{Args: []string{"tracker-mcp"}}, mcp.Options{Name: "tracker"})
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	for _, t := range tracker.Tools() {
		fmt.Println(t.Spec().Name)
	}
}
