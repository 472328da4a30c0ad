package editcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

// load returns the result of an earlier run of edit, which flag has named.
func load(ctx context.Context, env *cli.Env, flag, id string) (out output, err error) {
	earlier, err := env.Runs.Load(ctx, id)
	switch {
	case err != nil:
		return out, fmt.Errorf("%w: %s %s: %w", runs.ErrInvalid, flag, id, err)
	case earlier.Name == thread.RunName || earlier.Name == recordName && flag != "--undo":
		return out, fmt.Errorf("%w: %s belongs to a conversation; go on with -i --thread %s, where /undo takes back a change",
			runs.ErrInvalid, id, cmp.Or(earlier.Labels["thread"], id))
	case earlier.Name != "edit" && earlier.Name != recordName || earlier.Status != runs.Done:
		return out, fmt.Errorf("%w: %s needs a finished run of edit, and %s is a run of %s that is %s", runs.ErrInvalid, flag, id, earlier.Name, earlier.Status)
	}
	if err = json.Unmarshal(earlier.Output, &out); err == nil && out.Guards == nil {
		err = json.Unmarshal(earlier.Input, &out.Guards)
	}
	return out, err
}

// conversation returns what a follow-up starts from. Its own flags replace the check, and add to the protections.
func conversation(ctx context.Context, env *cli.Env, in input) (edit.State, guards, error) {
	if in.Continue == "" {
		return edit.State{}, guards{in.Check, in.Protect, in.Include, in.NoCheck, in.CheckTimeout}, nil
	}
	type start struct {
		edit.State
		Guards guards `json:"guards"`
	}
	earlier, err := runs.Do(ctx, runs.Call{Name: "continue", Input: in.Continue, Effect: runs.Idempotent}, func(ctx context.Context) (start, error) {
		out, err := load(ctx, env, "--continue", in.Continue)
		return start{out.Conversation, *cmp.Or(out.Guards, &guards{})}, err
	})
	kept := earlier.Guards
	if in.Check != "" || in.NoCheck {
		kept.Check, kept.NoCheck = in.Check, in.NoCheck
	}
	kept.Protect, kept.Include = slices.Concat(kept.Protect, in.Protect), slices.Concat(kept.Include, in.Include)
	kept.CheckTimeout = cmp.Or(in.CheckTimeout, kept.CheckTimeout)
	return earlier.State, kept, err
}

func undo(ctx context.Context, env *cli.Env, in input) (*output, error) {
	made, err := runs.Do(ctx, runs.Call{Name: "load", Input: in.Undo, Effect: runs.Idempotent}, func(ctx context.Context) (workspace.Diff, error) {
		out, err := load(ctx, env, "--undo", in.Undo)
		if err == nil && out.Status != edit.Applied {
			err = fmt.Errorf("%w: %s changed nothing, so there is nothing to undo", runs.ErrInvalid, in.Undo)
		}
		return out.Diff, err
	})
	if err != nil {
		return nil, err
	}
	undone, err := env.Workspace.Undo(ctx, made)
	if err != nil {
		return nil, fmt.Errorf("nothing was undone: %w", err)
	}
	return &output{Result: undoResult("Undo the change of run "+in.Undo, undone)}, nil
}

func undoResult(summary string, undone workspace.Diff) edit.Result {
	return edit.Result{
		Status: edit.Applied, Outcome: runs.OutcomeNotChecked, Summary: summary, Diff: undone,
		Operations: []workspace.Operation{}, Questions: []string{},
	}
}
