package edit

import (
	"context"
	"slices"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Tools is middleware that lets any agent.Loop change ws as it goes, with write_file and edit_file. It
// adds read_file if the agent lacks it. What the model has read is rebuilt from the conversation, so it
// holds across requests and resumes.
func Tools(ws *workspace.Workspace) agent.Middleware {
	return func(ctx context.Context, s *agent.Session) error {
		if _, err := ws.Join(ctx); err != nil {
			return err
		}
		if err := ws.Recover(ctx); err != nil {
			return err
		}
		reads := &code.Reads{}
		for result := range toolResults(s.History()) {
			reads.Add(result)
		}
		added := []tool.Tool{code.WriteTool(ws, reads), code.EditTool(ws, reads)}
		if !slices.ContainsFunc(s.Tools, func(t tool.Tool) bool { return t.Spec().Name == "read_file" }) {
			added = append(added, code.ReadTool(ws))
		}
		s.Tools = slices.Concat(s.Tools, added)
		next := s.Tool
		s.Tool = func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			result, err := next(ctx, call)
			reads.Add(result)
			return result, err
		}
		return nil
	}
}
