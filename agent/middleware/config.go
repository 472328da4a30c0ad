package middleware

import (
	"context"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Config chooses middleware, as the [agents] table of a configuration file does. Its zero value chooses none.
type Config struct {
	EnableSummarization  bool `toml:"enable_summarization"`
	EnableTodoList       bool `toml:"enable_todo_list"`
	EnableToolSelector   bool `toml:"enable_llm_tool_selector"`
	EnableToolRetry      bool `toml:"enable_tool_retry"`
	EnableContextEditing bool `toml:"enable_context_editing"`
	EnableShell          bool `toml:"enable_shell_tool"`
	EnableFileSearch     bool `toml:"enable_file_search"`
	// ApproveTools is the argument of [Approval].
	ApproveTools []string `toml:"approve_tools"`

	Summarization  SummarizationOptions  `toml:"summarization"`
	ToolSelector   ToolSelectorOptions   `toml:"llm_tool_selector"`
	ToolRetry      ToolRetryOptions      `toml:"tool_retry"`
	ContextEditing ContextEditingOptions `toml:"context_editing"`
	Shell          ShellOptions          `toml:"shell_tool"`
}

// For returns the chosen middleware for an agent that works on ws. A call is approved once and then retried,
// and results are cleared before a summary is paid for. If ws is nil, those that need it give a warning.
func (c Config) For(ws *workspace.Workspace) []agent.Middleware {
	var list []agent.Middleware
	add := func(enabled bool, m agent.Middleware) {
		if enabled {
			list = append(list, m)
		}
	}
	inWorkspace := func(name string, m agent.Middleware) agent.Middleware {
		if ws != nil {
			return m
		}
		return func(ctx context.Context, _ *agent.Session) error {
			warn(ctx, name, "%s is enabled, but this agent has no workspace", name)
			return nil
		}
	}
	add(len(c.ApproveTools) > 0, Approval(c.ApproveTools...))
	add(c.EnableToolRetry, ToolRetry(c.ToolRetry))
	add(c.EnableToolSelector, ToolSelector(c.ToolSelector))
	add(c.EnableContextEditing, ContextEditing(c.ContextEditing))
	add(c.EnableSummarization, Summarization(c.Summarization))
	add(c.EnableTodoList, TodoList())
	add(c.EnableShell, inWorkspace(shellName, Shell(ws, c.Shell)))
	add(c.EnableFileSearch, inWorkspace(fileSearchName, FileSearch(ws)))
	return list
}
