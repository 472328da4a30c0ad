// Package mcp connects tools to the Model Context Protocol, in both directions.
//
// [Start] runs a server as a child process and [Dial] reaches one over streamable HTTP. Either way its
// tools become ordinary tools of an agent:
//
//	tracker, err := mcp.Start(ctx, shell.HostFromEnv(), shell.Command{Args: []string{"tracker-mcp"}}, mcp.Options{Name: "tracker"})
//	...
//	defer tracker.Close()
//	triager := &agent.Loop{Prompt: "You triage bugs.", Provider: p, Tools: tracker.Tools()}
//
// A [Server] offers any tools to other programs, and with agent.AsTool any agent:
//
//	server := &mcp.Server{Name: "owners", Tools: []tool.Tool{owner}}
//	err := server.ServeStdio(ctx, os.Stdin, os.Stdout)
//
// Only tools are covered: not resources, prompts, sampling or elicitation.
package mcp
