package edit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	ws, err := workspace.Open(".", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	// A script stands in for the model.
	model := providertest.Script(providertest.Say(`{"operations": [{"type": "create", "file": "NOTES.md", "content": "Hello.\n"}]}`))
	editor := &edit.Editor{Provider: model}
	result, err := editor.Open(ws).Propose(context.Background(), "Add a file of notes.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Status, result.Paths())
	// Output: proposed [NOTES.md]
}
