package code

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

type deleteArgs struct {
	Path string `json:"path"`
}

type renameArgs struct {
	Path string `json:"path"`
	To   string `json:"to" jsonschema:"the new path, with the file's name"`
}

// DeleteTool returns delete_file. A file that git does not track cannot be brought back, so it is refused
// with [ErrNotRead] unless reads has it in full. What the model wrote counts as read. reads may be nil.
func DeleteTool(ws *workspace.Workspace, reads *Reads) tool.Tool {
	spec := tool.Spec{Name: "delete_file", Description: "Deletes one file. If git does not track it, read it first.", Composite: true}
	return tool.New(spec, func(ctx context.Context, args deleteArgs) (tool.Result, error) {
		return remove(ctx, ws, reads, workspace.Operation{Type: workspace.OpDelete, File: literal(args.Path)})
	})
}

// RenameTool returns rename_file, which never overwrites. It refuses the same files as [DeleteTool].
func RenameTool(ws *workspace.Workspace, reads *Reads) tool.Tool {
	spec := tool.Spec{Name: "rename_file", Description: "Moves one file to a path that is free. If git does not track it, read it first.", Composite: true}
	return tool.New(spec, func(ctx context.Context, args renameArgs) (tool.Result, error) {
		return remove(ctx, ws, reads, workspace.Operation{Type: workspace.OpRename, File: literal(args.Path), To: literal(args.To)})
	})
}

// remove takes a file away from its path.
func remove(ctx context.Context, ws *workspace.Workspace, reads *Reads, op workspace.Operation) (tool.Result, error) {
	seen, err := runs.Do(ctx, runs.Call{Name: "look", Effect: runs.Idempotent}, func(ctx context.Context) (View, error) {
		return mayRemove(ctx, ws, reads, op.File)
	})
	if err != nil {
		return tool.Result{}, err
	}
	op.Hash = seen.Hash
	diff, err := applyIfSound(ctx, ws, op)
	if err != nil {
		return tool.Result{}, err
	}
	text, now := "Deleted "+printable(op.File)+".", View{}
	for _, change := range diff.Changes {
		if op.Type == workspace.OpDelete || change.After.Exists() {
			now = View{Path: change.Path, Hash: change.After.Hash, Whole: seen.Whole && seen.Hash == change.After.Hash}
		}
	}
	if op.Type == workspace.OpRename {
		text = "Renamed " + printable(op.File) + " to " + printable(now.Path) + "."
	}
	data, err := json.Marshal(written{&now})
	return tool.Result{Text: text + submoduleNote(diff), Data: data}, err
}

func mayRemove(ctx context.Context, ws *workspace.Workspace, reads *Reads, name string) (View, error) {
	standing, err := ws.Standing(ctx, name)
	if err != nil {
		return View{}, err
	}
	entry, err := ws.Stat(name)
	seen := reads.View(entry.Path)
	switch {
	case standing == workspace.Tracked: // The transaction reports what is wrong with the path.
		return seen, nil
	case err != nil:
		return View{}, err
	case entry.IsDir():
		return View{}, fmt.Errorf("%s: a directory, %w; name each file in it", printable(name), workspace.ErrNotRegular)
	case !seen.Whole:
		return View{}, fmt.Errorf("%s: %w; it is %s, so git could not bring it back", printable(name), ErrNotRead, standing)
	}
	return seen, nil
}
