package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// defaultCheckOutput is what a model is shown of a check that failed.
const defaultCheckOutput = 6 << 10

// Apply checks and applies operations that came from elsewhere, as [Session.Execute] does a model's.
// It calls no model, and the Editor needs no Provider. The Result is never nil.
func (e *Editor) Apply(ctx context.Context, ws *workspace.Workspace, ops ...workspace.Operation) (*Result, error) {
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
	err := e.check()
	if err == nil {
		result.Diff, err = ws.Preview(ctx, ops...)
	}
	if err != nil {
		return result, err
	}
	return result, e.verify(ctx, ws, result)
}

// verify runs the check on the result's diff and, if that passes, sets its status.
func (e *Editor) verify(ctx context.Context, ws *workspace.Workspace, result *Result) error {
	if len(e.Check.Args) > 0 {
		call := runs.Call{Name: "check", Input: e.Check.Args, Effect: runs.Idempotent}
		ended, err := runs.Do(ctx, call, func(ctx context.Context) (shell.Result, error) { return e.runCheck(ctx, ws, result.Diff) })
		if err != nil {
			return fmt.Errorf("run the check: %w", err)
		}
		if result.Check = &ended; ended.ExitCode != 0 {
			return fmt.Errorf("%w with exit code %d", ErrCheckFailed, ended.ExitCode)
		}
	}
	if result.Status = Proposed; result.Empty() {
		result.Status = Unchanged
	}
	return nil
}

func (e *Editor) runCheck(ctx context.Context, ws *workspace.Workspace, diff workspace.Diff) (shell.Result, error) {
	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Include: slices.Concat(e.Include, diff.Paths()), Transient: true})
	if err != nil {
		return shell.Result{}, err
	}
	defer scratch.Close()
	if _, err := scratch.ApplyDiff(ctx, diff); err != nil {
		return shell.Result{}, err
	}
	cmd := e.Check
	cmd.Timeout, cmd.MaxOutput = cmp.Or(cmd.Timeout, DefaultCheckTimeout), cmp.Or(cmd.MaxOutput, defaultCheckOutput)
	ended, err := scratch.Run(ctx, cmd)
	if errors.Is(err, shell.ErrTimeout) {
		ended.ExitCode, ended.Output, err = -1, fmt.Sprintf("%s\n[stopped after %v]", ended.Output, cmd.Timeout), nil
	}
	relative := strings.NewReplacer(scratch.Dir()+string(filepath.Separator), "", scratch.Dir(), ".")
	ended.Output = runs.Redact(ctx, relative.Replace(ended.Output))
	return ended, err
}
