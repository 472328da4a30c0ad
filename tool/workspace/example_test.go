package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	ws, err := workspace.OpenOrClone(context.Background(), ".", workspace.Options{Executor: shell.HostFromEnv()})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	text, err := ws.ReadText("example_test.go")
	fmt.Println(text.Lines()[0], err)
	_, err = ws.ReadText("../../go.mod")
	fmt.Println(errors.Is(err, workspace.ErrOutside))
	// Output:
	// package workspace_test <nil>
	// true
}

func ExampleWorkspace_Preview() {
	ws, err := workspace.Open(".", workspace.Options{Protect: []string{"*_test.go"}})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	ctx := context.Background()
	diff, err := ws.Preview(ctx, workspace.Operation{Type: workspace.OpCreate, File: "NOTES.md", Content: "Hello.\n"})
	fmt.Println(diff.Paths(), err)
	_, err = ws.Preview(ctx, workspace.Operation{Type: workspace.OpDelete, File: "example_test.go"})
	fmt.Println(err)
	// Output:
	// [NOTES.md] <nil>
	// operation 1 (delete example_test.go): example_test.go: protected against writing
}
