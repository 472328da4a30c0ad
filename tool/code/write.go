package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/internal/notebook"
	"github.com/tenon-go/tenon/tool/workspace"
)

// ErrNotRead is the error of write_file, delete_file and rename_file for a file that the model has not read in full.
var ErrNotRead = runs.NewError("not_read", "the file exists, and you have not read all of it")

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content" jsonschema:"the whole file"`
}

type editArgs struct {
	Path    string `json:"path"`
	Find    string `json:"find" jsonschema:"exact text that occurs once, without line numbers"`
	Replace string `json:"replace"`
	All     bool   `json:"all,omitempty" jsonschema:"replace every occurrence"`
}

// WriteTool returns write_file, which creates a file or replaces one that reads has in full and that has
// not changed since. With nil reads it only creates. In an agent, use edit.Tools, which keeps reads.
func WriteTool(ws *workspace.Workspace, reads *Reads) tool.Tool {
	spec := tool.Spec{Name: "write_file", Description: "Creates a file, or replaces one that you have read in full.", Composite: true}
	return tool.New(spec, func(ctx context.Context, args writeArgs) (tool.Result, error) {
		known, err := lookUp(ctx, ws, reads, args.Path)
		op := workspace.Operation{Type: workspace.OpWrite, File: literal(args.Path), Content: args.Content, Hash: known.Hash}
		switch {
		case err != nil:
			return tool.Result{}, err
		case !known.Exists:
			op.Type, op.Hash = workspace.OpCreate, ""
		case known.Outputs:
			return tool.Result{}, fmt.Errorf("%s: %w; the notebook's outputs would be lost, so use edit_file", args.Path, ErrNotRead)
		case !known.Whole:
			return tool.Result{}, fmt.Errorf("%s: %w; read the rest, or use edit_file", args.Path, ErrNotRead)
		}
		return write(ctx, ws, op, true)
	})
}

// EditTool returns edit_file, which replaces exact text. It refuses a file that has changed since reads
// saw it and, like write_file, a change that fails [CheckSyntax]. reads may be nil.
func EditTool(ws *workspace.Workspace, reads *Reads) tool.Tool {
	spec := tool.Spec{Name: "edit_file", Description: "Replaces exact text in a file.", Composite: true}
	return tool.New(spec, func(ctx context.Context, args editArgs) (tool.Result, error) {
		known, err := lookUp(ctx, ws, reads, args.Path)
		if err != nil {
			return tool.Result{}, err
		}
		return write(ctx, ws, workspace.Operation{
			Type: workspace.OpEdit, File: literal(args.Path), Find: args.Find, Replace: args.Replace, All: args.All, Hash: known.Hash,
		}, known.Whole)
	})
}

// knowledge is what the model knows of a file that it is about to change.
type knowledge struct {
	Exists bool   `json:"exists,omitempty"`
	Hash   string `json:"hash,omitempty"`
	Whole  bool   `json:"whole,omitempty"`
	// Outputs is set for a notebook that has some. read_file does not show them.
	Outputs bool `json:"outputs,omitempty"`
}

// lookUp is journaled, so that a resume makes the same transaction although the file has changed by then.
func lookUp(ctx context.Context, ws *workspace.Workspace, reads *Reads, name string) (knowledge, error) {
	return runs.Do(ctx, runs.Call{Name: "look", Effect: runs.Idempotent}, func(context.Context) (knowledge, error) {
		if err := ws.Writable(literal(name)); err != nil {
			return knowledge{}, err
		}
		text, err := ws.ReadText(literal(name))
		if errors.Is(err, fs.ErrNotExist) {
			return knowledge{}, nil
		} else if err != nil {
			return knowledge{}, err
		}
		seen, book := reads.View(text.Path), notebook.Open(text.Path, text.Content)
		return knowledge{Exists: true, Hash: seen.Hash, Whole: seen.Whole, Outputs: book != nil && book.HasOutputs()}, nil
	})
}

func write(ctx context.Context, ws *workspace.Workspace, op workspace.Operation, whole bool) (tool.Result, error) {
	diff, err := applyIfSound(ctx, ws, op)
	if err != nil {
		return tool.Result{}, err
	}
	if diff.Empty() {
		return tool.Result{Text: "Nothing changed: the file had that content already."}, nil
	}
	change, verb := diff.Changes[0], "Changed "
	if !change.Before.Exists() {
		verb = "Created "
	}
	data, err := json.Marshal(written{&View{Path: change.Path, Hash: change.After.Hash, Whole: whole}})
	return tool.Result{Text: verb + printable(change.Path) + "." + submoduleNote(diff), Data: data}, err
}

func applyIfSound(ctx context.Context, ws *workspace.Workspace, op workspace.Operation) (workspace.Diff, error) {
	return ws.ApplyIf(ctx, func(diff workspace.Diff) error { return CheckSyntax(ws, diff) }, op)
}

func submoduleNote(diff workspace.Diff) string {
	if len(diff.Submodules) == 0 {
		return ""
	}
	return " It is in the submodule " + printable(diff.Submodules[0]) + ", which needs a commit of its own."
}
