package tool_test

import (
	"context"
	"fmt"

	"github.com/tenon-go/tenon/tool"
)

func ExampleNew() {
	type ownerArgs struct {
		Path string `json:"path" jsonschema:"Relative to the root."`
		Kind string `json:"kind,omitempty" enum:"person,team"`
	}
	owner := tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
		func(_ context.Context, in ownerArgs) (string, error) { return in.Path + ": @security", nil })
	fmt.Println(string(owner.Spec().Schema))

	result, _ := owner.Call(context.Background(), []byte(`{"path":"auth.go"}`))
	fmt.Println(result)

	_, err := owner.Call(context.Background(), []byte(`{"file":"auth.go"}`))
	fmt.Println(err)
	// Output:
	// {"type":"object","properties":{"path":{"type":"string","description":"Relative to the root."},"kind":{"type":"string","enum":["person","team"]}},"required":["path"],"additionalProperties":false}
	// auth.go: @security
	// invalid arguments: field "file" is unknown (allowed fields: path, kind); field "path" is required (a string)
}

func ExampleNormalize() {
	count := tool.New(tool.Spec{Name: "count"}, func(_ context.Context, in struct {
		Files []string `json:"files"`
	}) (int, error) {
		return len(in.Files), nil
	})
	fmt.Println(string(tool.Normalize(count, []byte(`{"files":"[\"a.go\"]"}`))))
	// Output: {"files":["a.go"]}
}
