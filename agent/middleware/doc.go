// Package middleware holds the stock middleware of an agent.Loop.
//
//	loop := &agent.Loop{Prompt: "...", Provider: p, Middleware: []agent.Middleware{
//		middleware.Approval("shell"),
//		middleware.TodoList(),
//		middleware.Shell(ws, middleware.ShellOptions{}),
//		middleware.Summarization(middleware.SummarizationOptions{}),
//	}}
//
// [Summarization] and [ContextEditing] keep a long conversation inside the model's window. [TodoList],
// [FileSearch] and [Shell] add tools. [ToolSelector] offers only the tools that a request needs, [ToolRetry]
// repeats calls that failed, and [Approval] has a person decide on calls. [Conventions] and [Skills] show the
// model what a project has written for agents.
//
// [Config] is the same as switches and settings, as tenon.Load reads them, and [Config.For] puts the list
// in the right order. Each middleware serves any number of requests at once, and resumes and replays with
// its run. Options that cannot be used fail a request with agent.ErrInvalid.
package middleware
