// Package tool defines what a model can call.
//
// [New] makes a [Tool] of a typed function. It derives the JSON Schema from the function's input
// struct, and checks the model's arguments against it before the function runs:
//
//	type ownerArgs struct {
//		Path string `json:"path" jsonschema:"Relative to the repository's root."`
//	}
//
//	owner := tool.New(tool.Spec{Name: "owner", Description: "Finds who owns a path.", ReadOnly: true},
//		func(ctx context.Context, in ownerArgs) (string, error) { return lookUp(ctx, in.Path) })
//
// An error or a panic goes back to the model, which may try again, so write errors that say what
// to do next. [Fatal] ends the agent's run instead.
//
// The [Spec] also says what a call may change. That decides whether calls run in parallel, and
// whether one that a crash interrupted is made again.
//
// Code that runs tools itself calls [Check] once, then [Normalize] before each call.
package tool
