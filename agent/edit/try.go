package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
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
	err := e.check()
	if err == nil {
		result.Diff, err = ws.Preview(ctx, ops...)
	}
	if err != nil {
		return result, err
	}
	return result, e.verify(ctx, ws, result, false)
}

// A verdict is how the check ended, and on which files.
type verdict struct {
	shell.Result
	State workspace.State `json:"state,omitempty"`
	// Applied says that the workspace already had the change, as it may on a resume.
	Applied bool `json:"applied,omitempty"`
}

// verify runs the check on the result's diff and, if that passes, sets its status. A resume checks again if
// the tree has changed. It keeps a failure that goes back for repair, since the model's next reply rests on it.
func (e *Editor) verify(ctx context.Context, ws *workspace.Workspace, result *Result, repairable bool) error {
	if len(e.Check.Args) > 0 {
		holds := func(ctx context.Context, v verdict) (bool, error) {
			if v.ExitCode != 0 && repairable && !v.Applied {
				return true, nil
			}
			return ws.Holds(ctx, v.State)
		}
		v, err := runs.Redo(ctx, runs.Call{Name: "check", Input: e.Check.Args}, holds,
			func(ctx context.Context) (verdict, error) { return e.judge(ctx, ws, result.Diff) })
		if err != nil {
			return fmt.Errorf("run the check: %w", err)
		}
		if result.Check = &v.Result; v.ExitCode != 0 {
			if v.Applied {
				result.Status = Applied
			}
			return fmt.Errorf("%w with exit code %d", ErrCheckFailed, v.ExitCode)
		}
	}
	if result.Status = Proposed; result.Empty() {
		result.Status = Unchanged
	}
	return nil
}

func (e *Editor) judge(ctx context.Context, ws *workspace.Workspace, diff workspace.Diff) (v verdict, err error) {
	if runs.ID(ctx) != "" { // Only a resume asks for it.
		if v.State, err = ws.State(ctx, slices.Concat(diff.Paths(), e.Include, []string{workspace.Tree})...); err != nil {
			return v, err
		}
	}
	if v.Applied, err = ws.Applied(ctx, diff); err != nil {
		return v, err
	}
	v.Result, err = e.runCheck(ctx, ws, diff, v.Applied)
	return v, err
}

func (e *Editor) runCheck(ctx context.Context, ws *workspace.Workspace, diff workspace.Diff, applied bool) (shell.Result, error) {
	scratch, err := ws.Scratch(ctx, workspace.ScratchOptions{Include: slices.Concat(e.Include, diff.Paths()), Transient: true})
	if err != nil {
		return shell.Result{}, err
	}
	defer scratch.Close()
	if !applied {
		if _, err := scratch.ApplyDiff(ctx, diff); err != nil {
			return shell.Result{}, err
		}
	}
	contained, err := scratch.Containment(ctx)
	if err != nil {
		return shell.Result{}, err
	}
	cmd := e.Check
	cmd.Timeout, cmd.MaxOutput = cmp.Or(cmd.Timeout, DefaultCheckTimeout), cmp.Or(cmd.MaxOutput, defaultCheckOutput)
	ended, err := scratch.Run(ctx, cmd)
	if errors.Is(err, shell.ErrTimeout) {
		ended.ExitCode, ended.Output, err = -1, fmt.Sprintf("%s\n[stopped after %v]", ended.Output, cmd.Timeout), nil
	}
	ended.Output = runs.Redact(ctx, relativeTo(contained.Dir, relativeTo(scratch.Dir(), ended.Output)))
	return ended, err
}

// relativeTo shortens the paths under dir in a command's output. A dir such as /src may also be a part of
// other paths, which stay.
func relativeTo(dir, output string) string {
	const name, colour = `\pL\pN_.-`, `\x1b\[[0-9;]*m`
	start := `(^|[^` + name + `]|` + colour + `)` + regexp.QuoteMeta(strings.ToValidUTF8(dir, "\uFFFD"))
	output = regexp.MustCompile(start+regexp.QuoteMeta(string(filepath.Separator))).ReplaceAllString(output, "$1")
	return regexp.MustCompile(start+`($|[^`+name+`])`).ReplaceAllString(output, "${1}.${2}")
}
