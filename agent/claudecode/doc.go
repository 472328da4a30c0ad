// Package claudecode is an agent that drives the Claude Code command line, so that a subscriber needs no
// API key.
//
//	claude := &claudecode.Agent{Executor: shell.HostFromEnv(), Dir: ws.Dir(), Tools: code.Tools(ws, code.Options{})}
//	res, err := claude.Run(ctx, agent.Request{Prompt: "Where are retries scheduled?"})
//
// It works wherever an [agent.Agent] does: agent.Ask, a prompt step, explain. Each request is one run of the
// program in print mode. Go tools reach it over MCP on loopback, and still run in this process. It gets
// none of its own tools unless you list them, and reads no settings, hooks, MCP servers or CLAUDE.md.
//
// Under a budget its replies are bounded, and it is stopped before a call that may not fit. The program sends
// its own calls, so one can still get out first. A finished request is journaled and never paid for again, but
// one that was interrupted starts over.
package claudecode
