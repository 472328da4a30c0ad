package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/tenon-go/tenon/runs"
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

// This formats the Go files of the current directory, by way of a copy.
func ExampleWorkspace_Scratch() {
	ctx := context.Background()
	ws, err := workspace.Open(".", workspace.Options{Executor: shell.HostFromEnv()})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer scratch.Close()
	if _, err := scratch.Run(ctx, shell.Command{Args: []string{"gofmt", "-w", "."}}); err != nil {
		log.Fatal(err)
	}
	diff, err := scratch.Diff(ctx) // all that has changed since the copy was made
	if err != nil {
		log.Fatal(err)
	}
	_, err = ws.ApplyDiff(ctx, diff)
	fmt.Println(diff.Paths(), err)
}

func ExampleWorkspace_Join() {
	job := func(ctx context.Context, source string) (string, error) {
		ws, err := workspace.OpenOrClone(ctx, source, workspace.Options{})
		if err != nil {
			return "", err
		}
		defer ws.Close() // also closes its scratch copies
		if ctx, err = ws.Join(ctx); err != nil {
			return "", err
		}
		ref := ws.Ref()
		return runs.Do(ctx, runs.Call{Name: "read", Input: ref}, func(ctx context.Context) (string, error) {
			opened, err := ref.Open(ctx)
			if err != nil {
				return "", err
			}
			text, err := opened.ReadText("go.mod")
			return text.Content, err
		})
	}
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	text, err := runs.Execute(context.Background(), manager, runs.Options{Name: "read"}, "../..", job)
	fmt.Println(strings.Fields(text)[:2], err)
	// Output: [module github.com/tenon-go/tenon] <nil>
}
