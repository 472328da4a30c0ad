// Package analysis describes a repository without a model, and without running any of its code.
//
//	env, err := analysis.DetectEnvironment(ctx, ws, analysis.EnvironmentOptions{})
//	parts, err := analysis.FindComponents(ctx, ws, analysis.ComponentsOptions{Path: "server"})
//	does, err := analysis.DescribeBehaviour(ctx, ws, analysis.BehaviourOptions{Path: "server/auth.go", Function: "Login"})
//
// Each result is plain data that survives JSON, and has a String for a prompt. The same files give
// the same result. code.AnalysisTools offers the three to a model.
//
// Go is checked by go/types. Its imports are read as source, from the workspace and, where the
// workspace's executor finds a go command, from GOROOT and the module cache; nothing is downloaded or
// compiled. Other languages are read through package outline. A [Basis] says which it was.
//
// The directories vendor, node_modules, third_party and testdata are passed over.
package analysis
