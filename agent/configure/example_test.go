package configure_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	dir, _ := os.MkdirTemp("", "configure")
	defer os.RemoveAll(dir)
	_ = os.WriteFile(filepath.Join(dir, "app.yaml"), []byte("server:\n  port: 80 # public\n  debug: false\n"), 0o600)
	ws, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	configurer := &configure.Configurer{Spec: configure.Spec{
		Vars:  map[string]any{"port": 8080},
		Files: []configure.File{{Path: "app.yaml", Template: "server:\n  port: {{ port }}\n"}},
	}}
	report, err := configurer.Ensure(context.Background(), ws)
	if err != nil {
		log.Fatal(err)
	}
	content, _ := ws.ReadFile("app.yaml")
	fmt.Print(report, string(content))
	// Output:
	// updated    app.yaml
	//   differs  server.port
	// server:
	//   port: 8080 # public
	//   debug: false
}
