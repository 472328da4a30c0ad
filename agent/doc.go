// Package agent runs a model in a loop with tools.
//
// An agent is declared as a value, and one value serves any number of runs at once:
//
//	reviewer := &agent.Loop{Name: "reviewer", Prompt: "You route code reviews.", Provider: p, Tools: []tool.Tool{owner}}
//	res, err := reviewer.Run(ctx, agent.Request{Prompt: "Who should review auth.go?"})
//
// [Ask] returns a typed answer that validators have passed, [Conversation] keeps a history between
// requests, and [AsTool] makes one agent the tool of another. [Middleware] wraps the model calls and
// the tool calls, as wrappers of an http.Handler do.
//
// Every model call and tool call goes through runs.Do. Inside runs.Execute an agent therefore resumes
// at the call that it had reached, and under runs.WithBudget it cannot overspend. Neither needs any
// change to the agent. Events go to the metrics.Observer of the context.
//
// A run that stops early returns what it has, with its cost, and an error for errors.Is: this
// package's, a provider's, runs.ErrBudget, runs.ErrPaused or the context's.
package agent
