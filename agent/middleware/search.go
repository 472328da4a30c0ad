package middleware

import (
	"context"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

const fileSearchName = "file_search"

// FileSearch adds the tools glob and search_code on ws, unless the agent has tools of those names.
func FileSearch(ws *workspace.Workspace) agent.Middleware {
	return func(_ context.Context, s *agent.Session) error {
		if ws == nil {
			return invalid(fileSearchName, "it has no workspace")
		}
		for _, t := range []tool.Tool{code.GlobTool(ws), code.GrepTool(ws)} {
			if findTool(s, t.Spec().Name) == nil {
				s.Tools = append(s.Tools, t)
			}
		}
		return nil
	}
}
