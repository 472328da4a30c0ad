package middleware_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing/fstest"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/workspace"
)

func ExampleWithConventions() {
	dir, _ := os.MkdirTemp("", "project")
	defer os.RemoveAll(dir)
	_ = os.CopyFS(dir, fstest.MapFS{"AGENTS.md": {Data: []byte("Use tabs.")}, "api/AGENTS.md": {Data: []byte("Never rename a field.")}})
	ws, _ := workspace.Open(dir, workspace.Options{})
	defer ws.Close()

	model := providertest.Script(providertest.Say("Done."))
	loop := &agent.Loop{Prompt: "Work.", Provider: model}
	guided := middleware.WithConventions(loop, ws, middleware.ConventionsOptions{Paths: []string{"api/user.go"}})
	if _, err := guided.Run(context.Background(), agent.Request{Prompt: "Add a field."}); err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(model.Requests()[0].System) {
		if strings.Contains(line, "for the folder \"") {
			fmt.Print(line)
		}
	}
	// Output:
	// "api/AGENTS.md", for the folder "api":
	// "AGENTS.md", for the folder ".":
}
