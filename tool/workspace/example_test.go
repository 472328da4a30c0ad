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
