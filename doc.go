// Package tenon is a library for agents that read and change code. It makes three promises: results are
// verified by code, finished work is never lost or paid for twice, and it is a good guest in a service.
//
// docs/getting-started.md builds a pull-request reviewer with it.
//
// This package only loads configuration. A program imports, and links, just the parts that it uses:
//
//   - [github.com/tenon-go/tenon/provider] is a model behind an endpoint, with the vendors in subpackages.
//   - [github.com/tenon-go/tenon/tool] makes a tool of a typed function. Its subpackages confine a
//     directory, and search, read and change the code in it.
//   - [github.com/tenon-go/tenon/agent] runs a model in a loop with tools, and gets typed, validated
//     answers. Its subpackages are middleware and ready-made agents.
//   - [github.com/tenon-go/tenon/workflow] joins steps in a graph that the compiler checks. Its
//     subpackages are prompt steps, a command line and ready-made workflows.
//   - [github.com/tenon-go/tenon/runs] journals every call, for resume, replay, pauses and hard budgets.
//   - [github.com/tenon-go/tenon/metrics] is what they all report in: tokens, cost and events.
//
// [Load] turns a TOML file and the environment into a provider, a run manager and a logger:
//
//	cfg, err := tenon.Load(ctx, tenon.Options{File: "tenon.toml"})
//	if err != nil {
//		return err
//	}
//	helper := &agent.Loop{Prompt: "Answer briefly.", Provider: cfg.Provider, MaxTurns: cfg.Settings.MaxTurns}
//	res, err := runs.Execute(ctx, cfg.Runs, runs.Options{Name: "helper"}, agent.Request{Prompt: question}, helper.Run)
//
// Load is optional: each of those values can be made directly, and nothing else reads the environment
// unless its name says so.
package tenon
