package edit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Shell says when the model may run commands in its copy.
type Shell int

// The choices for [Editor.Shell]. A command is fully contained if both its files and its network are confined.
// Giving the sandbox the network waives the second.
const (
	// ShellIfContained offers the shell where commands are fully contained, and leaves it out elsewhere.
	ShellIfContained Shell = iota
	// ShellOrApproval offers it elsewhere too, and then pauses the run before each command.
	ShellOrApproval
	// ShellAlways is for an executor of your own that confines commands itself.
	ShellAlways
	// ShellNever leaves it out.
	ShellNever
)

// shellAccess is how the shell is offered. It is journaled, since a resume may be on another machine.
type shellAccess struct {
	Offered  bool `json:"offered,omitempty"`
	Approval bool `json:"approval,omitempty"`
	// Unconfined says that there is no sandbox, and Repeatable that a command can change nothing but the copy.
	Unconfined bool `json:"unconfined,omitempty"`
	Repeatable bool `json:"repeatable,omitempty"`
}

func (e *Editor) shellAccess(ctx context.Context, ws *workspace.Workspace) (shellAccess, error) {
	return runs.Do(ctx, runs.Call{Name: "shell-access", Effect: runs.Idempotent}, func(ctx context.Context) (shellAccess, error) {
		if e.Shell == ShellNever {
			return shellAccess{}, nil
		}
		contained, err := ws.Containment(ctx)
		switch {
		case err != nil && !errors.Is(err, shell.ErrNoSandbox):
			return shellAccess{}, err
		case contained.Complete || e.Shell == ShellAlways && err == nil:
			return shellAccess{Offered: true, Repeatable: contained.Sealed}, nil
		case e.Shell == ShellOrApproval:
			return shellAccess{Offered: true, Approval: true, Unconfined: err != nil}, nil
		}
		runs.Warnf(ctx, "the model gets no shell, since its commands cannot be fully contained here")
		return shellAccess{}, nil
	})
}

// A workCopy is where the model works. Its changes stay there from turn to turn.
type workCopy struct {
	*workspace.Workspace
	original *workspace.Workspace
	access   shellAccess
	reads    *code.Reads
	// tree is the hash of the original's files when the copy was made, if there is a check.
	tree string
}

// openCopy returns nil for a directory that is too large for the journal to hold. The model then answers
// with operations alone.
func (x *exchange) openCopy(ctx context.Context, tree string) (*workCopy, error) {
	scratch, err := x.ws.Scratch(ctx, workspace.ScratchOptions{Include: slices.Concat(x.editor.Include, x.checker.files)})
	if errors.Is(err, workspace.ErrChangeTooLarge) {
		runs.Warnf(ctx, "the model cannot work in a copy, and can only answer with operations: %v", err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	access, err := x.editor.shellAccess(ctx, x.ws)
	return &workCopy{scratch, x.ws, access, x.reads, tree}, err
}

// renewCopy moves the model's change to a copy of the files as they are now, which are what the check sees.
func (x *exchange) renewCopy(ctx context.Context, tree string) error {
	fresh, err := x.openCopy(ctx, tree)
	if fresh == nil {
		return err
	}
	_ = x.copy.Close()
	x.copy, x.tools = fresh, fresh.readingTools()
	inCopy := workspace.Diff{Changes: slices.DeleteFunc(slices.Clone(x.result.Changes), func(c workspace.Change) bool { return slices.Contains(x.outside, c.Path) })}
	if err == nil {
		_, err = fresh.ApplyDiff(ctx, inCopy)
	}
	return err
}

// middleware gives the model the tools that change the copy. It is listed first, and so is set up last: a tool
// that the user's own middleware has added keeps its name.
func (c *workCopy) middleware(e *Editor) agent.Middleware {
	return func(ctx context.Context, s *agent.Session) error {
		offers := func(name string) bool {
			return slices.ContainsFunc(s.Tools, func(t tool.Tool) bool { return t.Spec().Name == name })
		}
		// Nobody else writes to the copy, so an edit need not ask whether the file has changed since it was read.
		for _, t := range []tool.Tool{code.EditTool(c.Workspace, nil), code.WriteTool(c.Workspace, c.reads), code.DeleteTool(c.Workspace, c.reads), code.RenameTool(c.Workspace, c.reads)} {
			if !offers(t.Spec().Name) {
				s.Tools = append(slices.Clip(s.Tools), t)
			}
		}
		if !c.access.Offered || offers(shell.ToolName) {
			return nil
		}
		options := middleware.ShellOptions{Timeout: e.checkTimeout(), MaxOutput: shellOutput, Unconfined: c.access.Unconfined, Repeatable: c.access.Repeatable}
		if err := middleware.Shell(c.Workspace, options)(ctx, s); err != nil || !c.access.Approval {
			return err
		}
		return middleware.Approval(shell.ToolName)(ctx, s)
	}
}

// shellOutput is less than a shell's default, since every later turn pays for it again.
const shellOutput = 16 << 10

// readingTools read the copy. It lacks what git ignores, such as a dependency's source, so that is read from the original.
func (c *workCopy) readingTools() []tool.Tool {
	tools, originals := code.Tools(c.Workspace, code.Options{}), code.Tools(c.original, code.Options{})
	for i := range tools {
		tools[i] = readingTool{tools[i], originals[i], c}
	}
	return tools
}

type readingTool struct {
	tool.Tool
	inOriginal tool.Tool
	copy       *workCopy
}

func (t readingTool) Call(ctx context.Context, args json.RawMessage) (tool.Result, error) {
	var named struct{ Path string }
	if json.Unmarshal(args, &named) == nil && named.Path != "" && t.copy.lacks(ctx, named.Path) {
		return t.inOriginal.Call(ctx, args)
	}
	return t.Tool.Call(ctx, args)
}

// lacks reports whether a path of the original was left out of the copy.
func (c *workCopy) lacks(ctx context.Context, name string) bool {
	if _, err := c.original.Stat(name); err != nil {
		return false
	}
	standing, err := c.original.Standing(ctx, name)
	if err != nil || standing != workspace.Ignored {
		return false
	}
	entry, err := c.Stat(name)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, workspace.ErrOutside) || entry.IsDir() // A folder may be only a mount point.
}

// restore puts the unfinished work of an earlier request into the copy, and tells the model of it.
func (x *exchange) restore(ctx context.Context, patch string) (news string, err error) {
	x.lastAnswer, err = x.copy.ApplyPatch(ctx, patch)
	switch {
	case err == nil:
		x.pending = patch // It outlasts a request that fails before its first answer.
		return "Your last changes were not applied to the user's files. They are in your copy, so go on from there.", nil
	case agent.IsFatal(ctx, err):
		return "", err
	}
	return fmt.Sprintf("Your last changes were not applied, and no longer fit the files, so your copy does not have them. They were:\n%s", patch), nil
}
