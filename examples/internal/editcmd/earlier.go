package editcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

// load returns the result of an earlier run of edit, which flag has named, or for --undo that of a conversation's turn.
func load(ctx context.Context, env *cli.Env, flag, id string) (out output, err error) {
	runID, _, isTurn := strings.Cut(id, ":")
	earlier, err := env.Runs.Load(ctx, runID)
	switch {
	case err != nil:
		return out, fmt.Errorf("%w: %s %s: %w", runs.ErrInvalid, flag, id, err)
	case earlier.Name == thread.RunName && isTurn && flag == "--undo":
		return loadTurn(ctx, &thread.Thread{Runs: env.Runs, ID: runID}, id)
	case earlier.Name == thread.RunName:
		return out, fmt.Errorf("%w: %s belongs to a conversation; go on with -i --thread %s, where /undo takes back a change", runs.ErrInvalid, id, runID)
	case isTurn:
		return out, fmt.Errorf("%w: %s %s: %s is a run, and has no turns", runs.ErrInvalid, flag, id, runID)
	case earlier.Name != "edit" || earlier.Status != runs.Done:
		return out, fmt.Errorf("%w: %s needs a finished run of edit, and %s is a run of %s that is %s", runs.ErrInvalid, flag, id, earlier.Name, earlier.Status)
	}
	if err = json.Unmarshal(earlier.Output, &out); err == nil && out.Guards == nil {
		err = json.Unmarshal(earlier.Input, &out.Guards)
	}
	return out, err
}

// loadTurn returns an empty result unless the turn has a record.
func loadTurn(ctx context.Context, conversation *thread.Thread, id string) (output, error) {
	transcript, err := conversation.Load(ctx)
	if err != nil {
		return output{}, err
	}
	records, err := recordsOf(transcript.Turns)
	if at := slices.IndexFunc(records, func(r record) bool { return r.ID == id }); at >= 0 {
		return output{Result: records[at].Result}, nil
	}
	return output{}, err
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
