package project_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

func ExampleDetect() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "shop")
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, fstest.MapFS{"api/go.mod": {Data: []byte("module shop")}, "api/cart/cart_test.go": {}}); err != nil {
		log.Panic(err)
	}
	ws, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer ws.Close()

	suite, _, err := project.Detect(ctx, ws, "api/cart/cart.go")
	if err != nil {
		log.Panic(err)
	}
	near, _, err := suite.Near(ctx, ws, "api/cart/cart.go")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(suite.From)
	fmt.Println(suite)
	fmt.Println(near)
	// Output:
	// api/go.mod
	// cd api && go test ./...
	// cd api && go test ./cart
}
