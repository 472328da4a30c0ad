package edit

import (
	"context"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Apply checks and applies operations of your own, with no model. The Editor needs no Provider, and only its
// Check is run: the operations may change any test. The Result is never nil.
func (e *Editor) Apply(ctx context.Context, ws *workspace.Workspace, ops ...workspace.Operation) (*Result, error) {
	if err := e.prepare(ctx, ws, applying); err != nil {
		return newResult(), err
	}
	result, err := e.Preview(ctx, ws, ops...)
	if err != nil {
		return result, err
	}
	return result, result.apply(ctx, ws)
}

// Preview is [Editor.Apply] without the last step: the change is checked, and not applied.
func (e *Editor) Preview(ctx context.Context, ws *workspace.Workspace, ops ...workspace.Operation) (*Result, error) {
	result := newResult()
	result.Operations = append(result.Operations, ops...)
	err := e.validate()
	if err == nil {
		result.Diff, err = ws.Preview(ctx, ops...)
	}
	if err == nil {
		_, err = runs.Do(ctx, runs.Call{Name: "parse", Effect: runs.Idempotent, Optional: true},
			func(context.Context) (struct{}, error) { return struct{}{}, code.CheckSyntax(ws, result.Diff) })
	}
	if err != nil {
		return result, err
	}
	c := &checker{editor: e, ws: ws}
	if len(e.Check.Args) > 0 {
		c.Suite = new(project.Given(e.Check))
	}
	return result, c.verify(ctx, result, false)
}
